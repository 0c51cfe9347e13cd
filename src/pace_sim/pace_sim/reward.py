"""The reward of a control tick, for every learner and back end."""

import numpy as np

from pace_core.frames import Array
from pace_core.task import Task
from pace_sim.truth import Fit, Truth

HOME_M = 0.0005
"""Training asks for half the protocol's distance from the seat."""
_GENTLE_N = 10.0
_TIME_COST, _FORCE_COST, _JERK_COST, _FAULT_COST, _SUCCESS_REWARD = 0.03, 0.06, 0.01, 3.0, 2.0


def reward(progress_made: Array, truth: Truth, action_change: Array, faulted: Array, succeeded: Array) -> Array:
    return (
        progress_made
        - _TIME_COST
        - _FORCE_COST * np.maximum(truth.force_n - _GENTLE_N, 0)
        - _JERK_COST * np.square(action_change).sum(axis=-1)
        - _FAULT_COST * faulted
        + _SUCCESS_REWARD * succeeded
    )


def progress(fit: Fit, task: Task) -> Array:
    """A potential that rises to zero at the seat, along the way in: over the mouth, turned to fit, then down."""
    planar_m, height_m = np.hypot(*fit.offset_m[:, :2].T), -fit.offset_m[:, 2]
    beside_mouth_m = np.where(fit.engaged, 0, np.maximum(task.travel_m - 0.001 - height_m, 0))
    cost = 0.6 * np.log1p(planar_m / 0.001) + planar_m / 0.03 + (height_m + 2 * beside_mouth_m) / 0.015
    if task.yaw_is_seen:
        cost += 0.6 * np.log1p(np.abs(fit.yaw_error_rad) / 0.04)
    return -cost
