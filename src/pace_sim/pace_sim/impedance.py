"""The law of crisp_controllers' Cartesian impedance controller, batched, for any engine. Torques exclude gravity."""

import numpy as np

from pace_core.frames import POSITION, Array, pose_difference, pose_to_matrix, rotate
from pace_core.kinematics import JOINT_LOWER_RAD, JOINT_UPPER_RAD, frame_error, tool_frame_and_jacobian
from pace_core.rig import Rig

_TICK_S = 0.001
_TORQUE_RATE_NM_S = 500.0
_SECONDARY_TORQUE_NM = 5.0
_REPULSION_RANGE_RAD = 0.1


def posture_torque(q: Array, dq: Array, posture: Array, jacobian: Array, rig: Rig) -> Array:
    """The law's null-space spring and its repulsion from the joint limits."""
    wish = rig.gains.nullspace_stiffness * (posture - q) - rig.gains.nullspace_damping * dq
    transposed = jacobian.swapaxes(-1, -2)
    seen_at_tool = transposed @ np.linalg.solve(jacobian @ transposed, jacobian @ wish[..., None])
    near_lower, near_upper = (
        (1 - room / _REPULSION_RANGE_RAD).clip(0, 1) for room in (q - JOINT_LOWER_RAD, JOINT_UPPER_RAD - q)
    )
    nullspace = (wish - seen_at_tool[..., 0]).clip(-_SECONDARY_TORQUE_NM, _SECONDARY_TORQUE_NM)
    return nullspace + _SECONDARY_TORQUE_NM * (near_lower - near_upper)


class ExactLaw:
    """With the filters and the torque-rate limit, whose time constants hold at any `step_s`."""

    def __init__(self, rig: Rig, error_clips: Array, count: int, step_s: float) -> None:
        self._rig, self._error_clips, self._step_s = rig, error_clips, step_s
        self._q, self._dq, self._posture, self._torque = np.zeros((4, count, 7))
        self._target, self._stiffness, self._damping = np.zeros((3, count, 6))

    def activate(self, ids: Array, q: Array, pose: Array, stiffness: Array, damping: Array) -> None:
        self._q[ids] = self._posture[ids] = q
        self._dq[ids] = self._torque[ids] = 0
        self._target[ids], self._stiffness[ids], self._damping[ids] = pose, stiffness, damping

    def torque(self, ids: Array, q: Array, dq: Array, target: Array) -> Array:
        """One step of the law for the arms `ids`."""
        half, most = 1 - np.array([0.5, 0.1]) ** (self._step_s / _TICK_S)
        self._q[ids] += half * (q - self._q[ids])
        self._dq[ids] += half * (dq - self._dq[ids])
        self._target[ids] += most * pose_difference(target, self._target[ids])
        q, dq, target = self._q[ids], self._dq[ids], self._target[ids]
        position, rotation, jacobian = tool_frame_and_jacobian(q, self._rig)
        error = frame_error(target[:, POSITION], pose_to_matrix(target), position, rotation)
        wrench = self._stiffness[ids] * error.clip(-self._error_clips, self._error_clips)
        wrench -= self._damping[ids] * rotate(jacobian, dq)
        torque = rotate(jacobian.swapaxes(-1, -2), wrench) + posture_torque(
            q, dq, self._posture[ids], jacobian, self._rig
        )
        # A step of several ticks may change the torque by as much as they would together.
        most_change = _TORQUE_RATE_NM_S * max(_TICK_S, 0.5 * self._step_s / half)
        self._torque[ids] += half * (torque - self._torque[ids]).clip(-most_change, most_change)
        return self._torque[ids]
