"""From an action to a guarded pose target. Experts, policies, the simulator and the robot all go through here."""

import numpy as np
from pydantic import PositiveFloat

from pace_core.description import Description
from pace_core.frames import POSITION, TILT, YAW, Array, pose_difference, pose_from_matrix, rotate, turn
from pace_core.guard import Guard, Limits
from pace_core.kinematics import tool_frame_and_jacobian, tool_pose
from pace_core.rig import CONTROL_RATE_HZ, Rig
from pace_core.task import Task

ACTION_SIZE = 4
MOTION_SIZE = 24
_LEAD_SCALE = np.array([0.008, 0.008, 0.008, 0.02, 0.02, 0.025])
_SPEED_SCALE = np.array([0.015, 0.015, 0.015, 0.05, 0.05, 0.15])
_TILT_SCALE_RAD = 0.01
_CLOCKS_HZ = np.array([1.0, 0.35])
_SEARCH_TIME_S = 3.0


class ActionRule(Description):
    """An action is four numbers in [-1, 1]: a share of the largest step in x, y, z and yaw, in the heading frame.

    Steps add up in the target. Added to the measured pose they would never overcome the joints' friction.
    """

    planar_step_m: PositiveFloat = 0.006
    vertical_step_m: PositiveFloat = 0.004
    yaw_step_rad: float = 0.06
    downward_lead_m: PositiveFloat = 0.013
    upright_gain: float = 0.3
    """Share of the measured tilt taken off the target each step: friction tilts the tool, and that wedges a part."""

    @classmethod
    def for_task(cls, task: Task) -> "ActionRule":
        """A step must not skip the yaw at which a fine pattern fits; a round part needs no turning."""
        return cls(yaw_step_rad=min(cls().yaw_step_rad, task.yaw_period_rad / 6))

    @property
    def steps(self) -> Array:
        return np.array([self.planar_step_m, self.planar_step_m, self.vertical_step_m, self.yaw_step_rad])


class Commander:
    """Keeps the pose targets of `count` arms."""

    def __init__(self, rule: ActionRule, limits: Limits, rig: Rig, count: int = 1, speed: float = 1.0) -> None:
        """`speed` scales every step, and the actor's clocks with them."""
        self.guard, self.speed = Guard(limits, rig, count), speed
        self.target = np.zeros((count, 6))
        self.ticks = np.zeros(count, int)
        self._rule = rule
        self._rig = rig
        self._last_action = np.zeros((count, ACTION_SIZE))

    def start(self, q: Array, ids: Array | slice = slice(None)) -> None:
        """Begin episodes at the measured pose. `q` has one row for each of `ids`."""
        self.guard.start(self.release(q, ids), ids)
        self.ticks[ids] = 0
        self._last_action[ids] = 0

    def release(self, q: Array, ids: Array | slice = slice(None)) -> Array:
        """Stop pushing: the target becomes the measured pose."""
        self.target[ids] = tool_pose(q, self._rig)
        return self.target[ids].copy()

    def motion(self, proprio: Array) -> Array:
        """(N, MOTION_SIZE) what an actor knows of its own motion, in the heading frame and of about unit size."""
        position, rotation, jacobian = tool_frame_and_jacobian(proprio[:, :7], self._rig)
        pose = pose_from_matrix(position, rotation)
        yaw = pose[:, YAW, None]
        lead, twist = pose_difference(self.target, pose), rotate(jacobian, proprio[:, 7:])
        lead, twist = (turn(value.reshape(-1, 2, 3), -yaw).reshape(-1, 6) for value in (lead, twist))
        # The clocks let an actor without memory search in a pattern, and more widely as time passes.
        time_s = self.speed * self.ticks[:, None] / CONTROL_RATE_HZ
        angles = 2 * np.pi * _CLOCKS_HZ * time_s
        parts = [
            lead / _LEAD_SCALE,
            np.arcsinh(twist / _SPEED_SCALE),
            turn(pose[:, TILT], -yaw[:, 0]) / _TILT_SCALE_RAD,
            self._last_action,
            yaw,
            np.sin(angles),
            np.tanh(time_s / _SEARCH_TIME_S) * 2 - 1,
            np.cos(angles),
        ]
        return np.hstack(parts).astype(np.float32)

    def command(self, action: Array, q: Array) -> Array:
        """Move `target` by one action, and return the (N, 4) increment asked for, in the base frame."""
        measured = tool_pose(q, self._rig)
        action = action.clip(-1, 1)
        increment = turn(action * self._rule.steps * self.speed, measured[:, YAW])
        proposed = self.target.copy()
        proposed[:, POSITION] += increment[:, :3]
        proposed[:, 2] = np.maximum(proposed[:, 2], measured[:, 2] - self._rule.downward_lead_m)
        proposed[:, TILT] -= self._rule.upright_gain * measured[:, TILT]
        proposed[:, YAW] += increment[:, 3]
        self.target = self.guard.bound(proposed, self.target, measured)
        self._last_action = np.nan_to_num(action) * (self._rule.steps > 0)
        self.ticks += 1
        return increment
