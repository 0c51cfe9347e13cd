"""The last stage before the controller: it bounds every target, and names the reason to stop."""

import enum
import math

import numpy as np
from pydantic import PositiveFloat

from pace_core.description import Description, Vector3
from pace_core.frames import POSITION, TILT, YAW, Array, limit_norm, pose_difference, pose_to_matrix, rotate
from pace_core.kinematics import tool_pose
from pace_core.observation import Samples, tool_wrench
from pace_core.rig import CONTROL_RATE_HZ, Gains, Rig

FORCE_MEAN_S = 0.02
_GAIN_ERROR = 1.25  # The arm may be this much stiffer than its gains say.
_WORKSPACE_MARGIN_M = 0.01  # The arm may overshoot a target at the edge.
_SPEED_WINDOW_S = 0.05
_TRACKING_S, _HEADWAY_M = 1.0, 0.002
_UNEXPLAINED_SHARE = (
    0.55  # Of the push: 11 N as usual, since the joints' friction explains 8 N and soft gains some more.
)


class Limits(Description):
    force_n: PositiveFloat = 30.0
    torque_nm: PositiveFloat = 4.0
    """About the tool point."""
    push_n: PositiveFloat = 20.0
    """The most that a target left behind may push with."""
    angle_lead_rad: PositiveFloat = 0.05
    target_speed_m_s: PositiveFloat = 0.15
    target_turn_rad_s: PositiveFloat = 1.2
    tool_speed_m_s: PositiveFloat = 0.25
    """Measured."""
    workspace_low_m: Vector3 = (-0.06, -0.06, -0.085)
    workspace_high_m: Vector3 = (0.06, 0.06, 0.04)
    """A box around the start pose, so that it tells the policy nothing of the fixture."""
    workspace_yaw_rad: PositiveFloat = 1.2
    workspace_tilt_rad: PositiveFloat = 0.1
    sensor_age_s: PositiveFloat = 0.05
    feature_age_s: PositiveFloat = 0.25

    def lowered(self, force_n: float = math.inf, torque_nm: float = math.inf) -> "Limits":
        """With limits of at most these. What a target left behind may exert falls in proportion."""
        force_share, torque_share = min(force_n / self.force_n, 1), min(torque_nm / self.torque_nm, 1)
        forces = {name: getattr(self, name) * force_share for name in ("force_n", "push_n")}
        torques = {name: getattr(self, name) * torque_share for name in ("torque_nm", "angle_lead_rad")}
        return self.model_copy(update=forces | torques)

    def lead_m(self, gains: Gains) -> float:
        return self.push_n / (_GAIN_ERROR * max(gains.stiffness[:3]))

    def error_clips(self, gains: Gains) -> Array:
        """The controller's six error clips, in metres and radians."""
        return np.repeat([self.lead_m(gains), self.angle_lead_rad], 3)


class Fault(enum.IntEnum):
    NONE = 0
    FORCE = 1
    TORQUE = 2
    WORKSPACE = 3
    STALE_FORCE = 4
    STALE_JOINTS = 5
    STALE_FEATURES = 6
    NOT_FINITE = 7
    SPEED = 8
    TRACKING = 9
    FROZEN_FORCE = 10
    FROZEN_JOINTS = 11
    ABSURD_FORCE = 12
    ABSURD_JOINTS = 13
    OVERLOAD = 14

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Fault.FORCE: "the force passed its limit: look for a collision or a wedged part",
    Fault.TORQUE: "the torque passed its limit: look for a collision, or a driver that gives N mm",
    Fault.WORKSPACE: "the tool left the box around its start: start nearer to the mouth",
    Fault.STALE_FORCE: "the force is late or silent: look at the sensor's driver and cable",
    Fault.STALE_JOINTS: "the joints are late or silent: after a reflex or a user stop, run `pace robot recover`",
    Fault.STALE_FEATURES: "the features or their images are late, frozen or silent: see the encoder in /diagnostics",
    Fault.NOT_FINITE: "a reading is NaN or infinite: look at the drivers",
    Fault.SPEED: "the tool moved too fast: something else is moving the arm",
    Fault.TRACKING: "the arm does not follow its target: check the payload, the force's sign and the controller",
    Fault.FROZEN_FORCE: "the force repeats one reading under new stamps: restart the sensor's driver",
    Fault.FROZEN_JOINTS: "the joints repeat one reading under new stamps: they must come from the arm's own driver",
    Fault.ABSURD_FORCE: "the force is far beyond the sensor's rating: the driver must give N and Nm, not counts",
    Fault.ABSURD_JOINTS: "the joints jumped or left their limits: they must come from the arm's own driver",
    Fault.OVERLOAD: "the force sensor is near the end of its rating: check its offset, the payload and the rating",
}


class Guard:
    """Guards `count` arms. It is no certified safety function."""

    def __init__(self, limits: Limits, rig: Rig, count: int = 1) -> None:
        self.limits = limits
        self._rig = rig
        self._start = np.zeros((count, 6))
        self._unexplained_n, self._path_m = np.zeros((2, count, round(_TRACKING_S * CONTROL_RATE_HZ), 3))

    def start(self, pose: Array, ids: Array | slice = slice(None)) -> None:
        """Centre the workspace on `pose`."""
        self._start[ids] = pose
        self._unexplained_n[ids], self._path_m[ids] = 0, pose[:, None, POSITION]

    def is_astray(self, target: Array, wrench: Samples, pose: Array) -> Array:
        """(N,) whether the controller's pull has for a while met no contact and moved nothing. Call once a tick."""
        felt = wrench.means(np.array([-1 / CONTROL_RATE_HZ]), np.zeros(1))[:, 0]
        contact_n = rotate(pose_to_matrix(pose), tool_wrench(felt, self._rig)[:, :3])
        self._unexplained_n, self._path_m = (np.roll(each, 1, axis=1) for each in (self._unexplained_n, self._path_m))
        self._unexplained_n[:, 0] = self._rig.gains.stiffness[:3] * (target - pose)[:, POSITION] + contact_n
        self._path_m[:, 0] = pose[:, POSITION]
        pull_n = self._unexplained_n.mean(axis=1)
        size_n = np.linalg.norm(pull_n, axis=-1)
        work_j = (pull_n * (self._path_m[:, 0] - self._path_m[:, -1])).sum(axis=-1)
        return (size_n > _UNEXPLAINED_SHARE * self.limits.push_n) & (work_j < size_n * _HEADWAY_M)

    def bound(self, proposed: Array, previous: Array, measured: Array) -> Array:
        """The target nearest to `proposed` that is allowed. Where limits conflict, the lead's holds."""
        limits = self.limits
        # A wild proposal is clipped before any sum can overflow; one that is not a number releases the push.
        sound = np.isfinite(proposed).all(axis=-1, keepdims=True)
        away = pose_difference(np.where(sound, proposed, measured).clip(-10, 10), self._start)
        away[:, POSITION] = away[:, POSITION].clip(limits.workspace_low_m, limits.workspace_high_m)
        away[:, TILT] = limit_norm(away[:, TILT], limits.workspace_tilt_rad)
        away[:, YAW] = away[:, YAW].clip(-limits.workspace_yaw_rad, limits.workspace_yaw_rad)
        step_m, step_rad = limits.target_speed_m_s / CONTROL_RATE_HZ, limits.target_turn_rad_s / CONTROL_RATE_HZ
        target = _within(self._start + away, previous, step_m, step_rad)
        return np.where(
            sound, _within(target, measured, limits.lead_m(self._rig.gains), limits.angle_lead_rad), measured
        )

    def check(self, wrench: Samples, joints: Samples, feature_age_s: float = 0.0) -> Array:
        """(N,) the `Fault` of each arm, from every 20 ms mean in the samples."""
        limits, count = self.limits, len(self._start)
        for samples, fault in ((wrench, Fault.STALE_FORCE), (joints, Fault.STALE_JOINTS)):
            if not len(samples.times_s) or not -samples.times_s[-1] <= limits.sensor_age_s:
                return np.full(count, fault)
        finite = np.isfinite(wrench.values).all(axis=(1, 2)) & np.isfinite(joints.values).all(axis=(1, 2))
        with np.errstate(invalid="ignore", over="ignore"):
            force, torque = peak_loads(wrench, self._rig).T
            before = np.searchsorted(joints.times_s, joints.times_s[-1] - _SPEED_WINDOW_S, side="right") - 1
            poses = tool_pose(joints.values[:, [max(before, 0), -1]].reshape(-1, 7), self._rig).reshape(count, 2, 6)
            elapsed_s = max(joints.times_s[-1] - joints.times_s[max(before, 0)], _SPEED_WINDOW_S)
            speed = np.linalg.norm(poses[:, 1, POSITION] - poses[:, 0, POSITION], axis=-1) / elapsed_s
            away = (poses[:, 1] - self._start)[:, POSITION]
            outside = np.abs(away - away.clip(limits.workspace_low_m, limits.workspace_high_m)).max(axis=-1)
        faults = {
            Fault.NOT_FINITE: ~finite,
            Fault.FORCE: ~(force <= limits.force_n),
            Fault.TORQUE: ~(torque <= limits.torque_nm),
            Fault.WORKSPACE: outside > _WORKSPACE_MARGIN_M,
            Fault.SPEED: speed > limits.tool_speed_m_s,
            Fault.STALE_FEATURES: np.full(count, not feature_age_s <= limits.feature_age_s),
        }
        return np.select(list(faults.values()), list(faults), Fault.NONE)


def moving_means(samples: Samples, since_s: float = -math.inf) -> Array:
    """(N, windows, channels) every 20 ms mean that ends at `since_s` or later, and at least the newest."""
    times_s = samples.times_s
    ends_s = times_s[times_s >= min(max(times_s[0] + FORCE_MEAN_S, since_s), times_s[-1])]
    return samples.means(ends_s - FORCE_MEAN_S, ends_s)


def peak_loads(wrench: Samples, rig: Rig, since_s: float = -math.inf) -> Array:
    """(N, 2) the largest norms of the force, and of the torque about the tool point, among `moving_means`."""
    loads = tool_wrench(moving_means(wrench, since_s), rig)
    return np.linalg.norm(loads.reshape(len(loads), -1, 2, 3), axis=-1).max(axis=1)


def _within(pose: Array, centre: Array, distance_m: float, angle_rad: float) -> Array:
    offset = pose_difference(pose, centre)
    offset[:, POSITION] = limit_norm(offset[:, POSITION], distance_m)
    offset[:, TILT] = limit_norm(offset[:, TILT], angle_rad)
    offset[:, YAW] = offset[:, YAW].clip(-angle_rad, angle_rad)
    return centre + offset
