"""The actor, and beside it the network that says when the part is seated."""

from torch import Tensor, nn

from pace_core.action import ACTION_SIZE, MOTION_SIZE
from pace_core.architecture import Architecture
from pace_core.networks.layers import mlp
from pace_core.networks.readouts import GOAL_FEATURES, WRENCH_FEATURES
from pace_core.observation import PROPRIO_SIZE


def input_size(architecture: Architecture) -> int:
    readouts = (GOAL_FEATURES + WRENCH_FEATURES) * architecture.readouts
    return MOTION_SIZE + readouts + architecture.visual_width + architecture.force_width + PROPRIO_SIZE


class Actor(nn.Module):
    """Its inputs are the commander's motion, then `Features.for_actor`."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.act = mlp(input_size(architecture), *architecture.actor_widths, ACTION_SIZE)
        self.seat = mlp(input_size(architecture), 64, 64, 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The action, and the probability that the part is seated."""
        return self.act(inputs).clamp(-1, 1), self.seat(inputs)[:, 0].sigmoid()
