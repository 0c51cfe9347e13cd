"""Small building blocks."""

import itertools

from torch import Tensor, nn


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with an activation between each two."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


class SkipMlp(nn.Module):
    """An MLP beside a linear path, which carries positions through without losing precision."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.direct = nn.Linear(inputs, outputs)
        self.deep = mlp(inputs, hidden, hidden, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.direct(inputs) + self.deep(inputs)
