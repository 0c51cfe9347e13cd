"""The PACE encoder: a visual and a force stream, each with a zero-sum temporal kernel and a latent."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pace_core.architecture import Architecture
from pace_core.networks.layers import SkipMlp, mlp
from pace_core.networks.readouts import goal_features, scale_wrench, wrench_features
from pace_core.networks.vision import AttentionPooling, CrossViewFusion, Pooled
from pace_core.observation import PROPRIO_SIZE, WRENCH_BINS
from pace_core.task import Task

MOTION_CODE_SIZE = 16
_OFFSET_UNIT_M = 0.01


class ZeroSumKernel(nn.Module):
    """One temporal kernel for each feature. It sums to zero, so it cannot see a constant offset."""

    def __init__(self, width: int, history: int) -> None:
        super().__init__()
        free = 0.01 * torch.randn(history + 1, width)
        free[-2:] += torch.tensor([[-1.0], [1.0]])
        self.free = nn.Parameter(free)

    @property
    def weights(self) -> Tensor:
        return self.free - self.free.mean(0)

    def forward(self, windows: Tensor) -> Tensor:
        """(B, history + 1, width), oldest first, to (B, width)."""
        return (windows * self.weights).sum(-2)


class Stream(nn.Module):
    """What follows a sensor's feature."""

    def __init__(self, width: int, history: int) -> None:
        super().__init__()
        self.kernel = ZeroSumKernel(width, history)
        self.motion = mlp(width, width, MOTION_CODE_SIZE)
        self.latent = SkipMlp(width + MOTION_CODE_SIZE + PROPRIO_SIZE, 2 * width, width)

    def motion_code(self, windows: Tensor, *, backward: bool = False) -> Tensor:
        change = self.kernel(windows)
        return self.motion(-change if backward else change)

    def forward(self, windows: Tensor, state: Tensor) -> Tensor:
        return self.latent(torch.cat([windows[:, -1], self.motion_code(windows), state], dim=-1))


class Estimates(NamedTuple):
    offset_m: Tensor
    """(B, 3) from the tip to the seat, in the heading frame."""
    direction: Tensor
    """(B, 2) towards the seat in the plane, of any length."""
    yaw: Tensor
    """(B, 2) cosine and sine of the yaw error, scaled so that a period is a full turn."""
    engagement: Tensor
    """(B,) logit."""


class Encoder(nn.Module):
    def __init__(self, architecture: Architecture, task: Task) -> None:
        super().__init__()
        self.architecture, self.task = architecture, task
        visual, force = architecture.visual_width, architecture.force_width
        self.proprio_mean = nn.Buffer(torch.zeros(PROPRIO_SIZE))
        self.proprio_scale = nn.Buffer(torch.ones(PROPRIO_SIZE))
        self.pooling = AttentionPooling(architecture)
        self.fusion = CrossViewFusion(architecture)
        self.force_feature = mlp(WRENCH_BINS * 6, 2 * force, force)
        self.visual_stream = Stream(visual, architecture.history)
        self.force_stream = Stream(force, architecture.history)
        self.offset_head = nn.Linear(visual, 3)
        self.align_head = mlp(visual, visual, 4)
        self.engage_head = mlp(visual + force, visual, 1)

    def state(self, proprio: Tensor) -> Tensor:
        return (proprio - self.proprio_mean) / self.proprio_scale

    def features(self, pooled: Pooled, wrench: Tensor) -> Tensor:
        """One tick's visual feature, then its force feature."""
        return torch.cat([self.fusion(pooled), self.force_feature(scale_wrench(wrench).flatten(1))], dim=-1)

    def split(self, features: Tensor) -> list[Tensor]:
        return features.split([self.architecture.visual_width, self.architecture.force_width], dim=-1)

    def latents(self, windows: Tensor, proprio: Tensor) -> tuple[Tensor, Tensor, Estimates]:
        """The visual and the force latent of (B, K + 1, both features), and what the heads read from them."""
        (seen, felt), state = self.split(windows), self.state(proprio)
        visual, force = self.visual_stream(seen, state), self.force_stream(felt, state)
        from_mouth_m = self.offset_head(visual) * _OFFSET_UNIT_M
        offset_m = from_mouth_m - from_mouth_m.new_tensor([0, 0, self.task.travel_m])
        direction, yaw = self.align_head(visual).split(2, dim=-1)
        engagement = self.engage_head(torch.cat([visual, force], dim=-1))[:, 0]
        return visual, force, Estimates(offset_m, direction, yaw, engagement)

    def with_readouts(
        self, visual: Tensor, force: Tensor, estimates: Estimates, wrench: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The latents as the actor gets them."""
        if not self.architecture.readouts:
            return visual, force
        goal = goal_features(estimates.offset_m, torch.atan2(estimates.yaw[:, 1:], estimates.yaw[:, :1]), self.task)
        return torch.cat([goal, visual], dim=-1), torch.cat([wrench_features(wrench), force], dim=-1)

    def forward(
        self, tokens: Tensor, wrench: Tensor, proprio: Tensor, history: Tensor, fresh: Tensor
    ) -> tuple[Tensor, ...]:
        """One tick, as deployed. `history` is (B, K, both features); where `fresh`, it is taken to be the present.

        Returns both latents, the offset, the probability of engagement, the attention, and the next history.
        """
        pooled = self.pooling(self.pooling.standardise(tokens))
        present = self.features(pooled, wrench)[:, None]
        windows = torch.cat([torch.where(fresh[:, None, None], present, history), present], dim=1)
        visual, force, estimates = self.latents(windows, proprio)
        visual, force = self.with_readouts(visual, force, estimates, wrench)
        return visual, force, estimates.offset_m, estimates.engagement.sigmoid(), pooled.attention, windows[:, 1:]
