"""From both views' patch tokens to one visual feature: attention pooling, then cross-view fusion."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pace_core.architecture import Architecture
from pace_core.networks.layers import SkipMlp

_VALUES_PER_HEAD = 8


class Pooled(NamedTuple):
    """For B pairs of views. A point is (right, down, depth): the view spans -1 to 1, and depth is a log ratio."""

    attention: Tensor
    """(B, 2, patches, heads)."""
    votes: Tensor
    """(B, 2, patches, heads, 3) where each patch thinks that each head's point is."""
    points: Tensor
    """(B, 2, heads, 3)."""
    values: Tensor
    """(B, 2, heads, values)."""


class _Mixing(nn.Module):
    """A residual 3x3 convolution over (B, patches, width). Its kernel is kept as a matrix, which Muon needs."""

    def __init__(self, width: int, grid: int) -> None:
        super().__init__()
        self._grid = grid
        self.spread, self.blend = nn.Linear(9 * width, width), nn.Linear(width, width)

    def forward(self, cells: Tensor) -> Tensor:
        image = cells.unflatten(1, (self._grid, self._grid)).permute(0, 3, 1, 2)
        kernel = self.spread.weight.unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2)
        image = nn.functional.conv2d(image, kernel, self.spread.bias, padding=1)
        return cells + self.blend(image.permute(0, 2, 3, 1).flatten(1, 2).relu())


class AttentionPooling(nn.Module):
    """Each head takes a weighted mean of the patches' values and votes, so it can place a point between pixels."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        backbone, width = architecture.backbone, architecture.token_width
        self._grid, self._heads = backbone.grid, architecture.pooling_heads
        self.token_mean = nn.Buffer(torch.zeros(backbone.grid**2, backbone.width))
        self.token_scale = nn.Buffer(torch.ones(backbone.width))
        middles = (torch.arange(backbone.grid) + 0.5) * 2 / backbone.grid - 1
        down, right = torch.meshgrid(middles, middles, indexing="ij")
        self.centres = nn.Buffer(torch.stack([right, down, 0 * down], -1).reshape(-1, 1, 3), persistent=False)
        self.embed = nn.Sequential(nn.Linear(backbone.width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.place = nn.Parameter(torch.zeros(backbone.grid**2, width))
        self.mix = nn.Sequential(*(_Mixing(width, backbone.grid) for _ in range(architecture.mixing_layers)))
        self.read = nn.Linear(width, self._heads * (4 + _VALUES_PER_HEAD))

    def standardise(self, tokens: Tensor) -> Tensor:
        return (tokens - self.token_mean) / self.token_scale

    def forward(self, standard_tokens: Tensor) -> Pooled:
        """From (B, 2, patches, width)."""
        cells = self.embed(standard_tokens.flatten(0, 1))
        cells = self.mix(cells + self.place.to(cells.dtype))
        with torch.autocast(cells.device.type, enabled=False):  # Half precision is too coarse for the points.
            read = self.read(cells.float()).reshape(-1, 2, self._grid**2, self._heads, 4 + _VALUES_PER_HEAD)
            logits, reach, values = read.split([1, 3, _VALUES_PER_HEAD], dim=-1)
            attention = logits.softmax(dim=2)
            votes = self.centres + reach * 0.25
            return Pooled(attention[..., 0], votes, (attention * votes).sum(2), (attention * values).sum(2))


class CrossViewFusion(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        inputs = 2 * (architecture.pooling_heads * (3 + _VALUES_PER_HEAD) + 3)
        self.fuse = SkipMlp(inputs, 2 * architecture.visual_width, architecture.visual_width)

    def forward(self, pooled: Pooled) -> Tensor:
        # The gap between the first two heads' points hardly changes when a camera moves.
        gap = pooled.points[:, :, 1] - pooled.points[:, :, 0]
        return self.fuse(
            torch.cat([4 * gap.flatten(1), 2 * pooled.points.flatten(1), pooled.values.flatten(1) / 4], -1)
        )
