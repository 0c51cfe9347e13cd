"""What only a simulator knows. It scores episodes and teaches; no deployed code can import it."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from pace_core.frames import YAW, Array, pose_from_matrix, rotate, turn, wrap
from pace_core.kinematics import tool_frame
from pace_core.results import SEATED_WITHIN_M
from pace_core.rig import Rig
from pace_core.task import Task

_ENGAGED_DEPTH_M = 0.001
_ENGAGED_RADIUS_M = 0.003


@dataclass(frozen=True)
class Fit:
    """Where the held parts are, relative to their seats."""

    tip_m: Array
    """(N, 3) in the base frame."""
    offset_m: Array
    """(N, 3) from the tip to the seat, in the tool's heading frame."""
    yaw_error_rad: Array
    """The shortest turn to a yaw that fits."""
    engaged: Array
    play_m: Array = field(default_factory=lambda: np.zeros(1), kw_only=True)
    """How far a seated part can lie to one side."""

    @property
    def distance_m(self) -> Array:
        """To the nearest seated place."""
        return np.hypot(np.maximum(np.hypot(*self.offset_m[:, :2].T) - self.play_m, 0), self.offset_m[:, 2])

    @property
    def seated(self) -> Array:
        return self.distance_m <= SEATED_WITHIN_M


@dataclass(frozen=True)
class Truth(Fit):
    force_n: Array
    """The largest 20 ms mean of the contact force during the last advance."""
    peak_force_n: Array
    """The largest since the reset."""


def tip_in_tool(task: Task, grasp: Array, give: Array) -> Array:
    """(N, 3) from the grasp's error (shift, rotation vector) and its give (shift, xyzw)."""
    tip = give[:, :3] + Rotation.from_quat(give[:, 3:]).apply([0, 0, task.tip_offset_m])
    return grasp[:, :3] + Rotation.from_rotvec(grasp[:, 3:]).apply(tip)


def measure_fit(task: Task, rig: Rig, configuration: Array, grasp: Array, seat: Array) -> Fit:
    """`seat` is the (N, 6) pose that the held part has when seated."""
    position, rotation = tool_frame(configuration[:, :7], rig)
    tip = position + rotate(rotation, tip_in_tool(task, grasp, configuration[:, 7:]))
    yaw = pose_from_matrix(position, rotation)[:, YAW]
    offset = turn(seat[:, :3] - tip, -yaw)
    held_yaw = yaw - 2 * np.arctan2(configuration[:, 12], configuration[:, 13])  # The tool's z points down.
    yaw_error = wrap(seat[:, YAW] - held_yaw, task.yaw_period_rad) if task.yaw_symmetry else np.zeros(len(yaw))
    engaged = (-offset[:, 2] < task.travel_m - _ENGAGED_DEPTH_M) & (np.hypot(*offset[:, :2].T) < _ENGAGED_RADIUS_M)
    return Fit(tip, offset, yaw_error, engaged, play_m=np.full(len(yaw), task.play_m))
