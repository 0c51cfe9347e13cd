"""Physical quantities as inputs of about unit size, fine near zero. The expert and the `fast` actor share them."""

import math

import torch
from torch import Tensor

from pace_core.task import Task

GOAL_FEATURES = 13
WRENCH_FEATURES = 18
_WRENCH_SCALE = (3.0, 3.0, 3.0, 0.15, 0.15, 0.1)


def goal_features(offset_m: Tensor, yaw_phase: Tensor, task: Task) -> Tensor:
    """From the (N, 3) offset to the seat and the (N, 1) yaw error, scaled so that a period is a full turn."""
    planar, to_seat = offset_m[:, :2], offset_m[:, 2:]
    to_mouth = to_seat + task.travel_m
    yaw_phase = yaw_phase * float(task.yaw_is_seen)
    features = [
        planar / 0.01,
        torch.tanh(planar / 0.005),
        torch.tanh(planar / 0.0015),
        torch.tanh(planar.norm(dim=-1, keepdim=True) / 0.003) * 2 - 1,
        to_mouth / 0.015,
        torch.tanh(to_mouth / 0.004),
        torch.tanh(to_mouth / 0.0015),
        torch.tanh(to_seat / 0.005) + 1,
        yaw_phase * 2 / math.pi,
        torch.tanh(yaw_phase / 0.3),
    ]
    return torch.cat(features, dim=-1)


def scale_wrench(window: Tensor) -> Tensor:
    scaled = window / window.new_tensor(_WRENCH_SCALE)
    return 4 * torch.tanh(scaled / 4)


def wrench_features(window: Tensor) -> Tensor:
    """The newest 33 ms of the (N, bins, 6) window, and its changes since the two stretches before."""
    scaled = scale_wrench(window)
    newest, middle, oldest = scaled[:, -2:].mean(1), scaled[:, -6:-2].mean(1), scaled[:, :-6].mean(1)
    return torch.cat([newest, 2 * (newest - middle), 2 * (middle - oldest)], dim=-1)
