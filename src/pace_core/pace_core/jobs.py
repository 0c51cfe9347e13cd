"""One goal from its first check to its release, with no ROS. The policy node only carries messages to and from it."""

import math
from dataclasses import dataclass

import numpy as np

from pace_core.bundle import Bundle
from pace_core.frames import POSITION, TILT, YAW, Array, limit_norm, pose_difference
from pace_core.guard import Fault, Guard, peak_loads
from pace_core.histories import NS_PER_S, JointHistory, WrenchHistory
from pace_core.kinematics import tool_pose
from pace_core.perception import Features
from pace_core.policy import Policy
from pace_core.rig import CONTROL_RATE_HZ
from pace_core.start import start_problem

SETTLE_S = 0.35
"""From the first target until the tare: long enough for a push that was left behind to be out of the history."""
MOVE_SPEED_M_S, MOVE_REACH_M, MOVE_TILT_RAD = 0.05, 0.5, 0.35
_MOVE_TURN_RAD_S = 0.3
_MOVE_GAIN = 0.2
_MOVE_MARGIN_M = 0.02
_MOVE_SPARE_S = 6.0
_ARRIVED_M, _ARRIVED_RAD = 0.001, 0.01


class End(Exception):
    """A goal is over, with one of the Assemble action's outcomes."""

    def __init__(self, outcome: str | Fault, message: str = "") -> None:
        self.outcome = outcome.name.lower() if isinstance(outcome, Fault) else outcome
        self.message = message or (outcome.advice if isinstance(outcome, Fault) else "")


@dataclass(frozen=True)
class Cell:
    """What every job works with."""

    bundle: Bundle
    wrench: WrenchHistory
    joints: JointHistory
    real: bool
    """A real sensor needs a tare. A simulation zeroes its own, and keeps the protocol's bias."""
    dry_run: bool = False

    @property
    def pose(self) -> Array:
        return tool_pose(self.joints.last_sound, self.bundle.rig)


@dataclass(frozen=True)
class Sight:
    """The encoder's newest word."""

    features: Features | None
    """Only once, when they are new."""
    age_s: float
    tare_ns: int = 0


class Job:
    """Call `update` often. It gives a (1, 6) target when there is a new one, and raises `End` at the end."""

    def __init__(self, cell: Cell, guard: Guard) -> None:
        self.target: Array | None = None
        self.force_n = self.peak_force_n = 0.0
        self._cell, self._guard = cell, guard
        self._begun_ns: int | None = None
        self._first_step_ns: int | None = None
        self._settled = not cell.real

    @property
    def _last_target(self) -> Array:
        return self._cell.pose if self.target is None else self.target

    def time_s(self, now_ns: int) -> float:
        return 0.0 if self._first_step_ns is None else (now_ns - self._first_step_ns) / NS_PER_S

    def release(self) -> Array | None:
        """The target that stops the push, if there has been any."""
        return None if self.target is None else self._cell.pose

    def update(self, now_ns: int, sight: Sight) -> Array | None:
        cell = self._cell
        if self._begun_ns is None:
            self._begun_ns = now_ns
            self._begin(now_ns, sight)
            if cell.real:
                self.target = cell.pose
                return self.target
        self._watch(now_ns, sight)
        if not self._settled:
            if now_ns >= self._begun_ns + SETTLE_S * NS_PER_S:
                self._settled = True
                cell.wrench.take_tare(now_ns)
            return None
        if not self._is_due(now_ns, sight):
            return None
        if self._first_step_ns is None:
            self._first_step_ns = now_ns
            self._start()
        elif not cell.dry_run and self._guard.is_astray(self._last_target, cell.wrench.samples(now_ns), cell.pose)[0]:
            raise End(Fault.TRACKING)
        self.target = self._step(now_ns, sight)
        return self.target

    def _begin(self, now_ns: int, sight: Sight) -> None:
        cell = self._cell
        cell.joints.trust_again()
        self._check_inputs(now_ns)
        if cell.real:  # For the guard until the real one, or the payload's weight would count as force.
            cell.wrench.take_tare(now_ns)
        if np.isfinite(cell.joints.last_sound).all():
            self._guard.start(cell.pose)
        self._watch(now_ns, sight)
        if problem := self._start_problem():
            raise End("bad_start", problem)

    def _check_inputs(self, now_ns: int) -> None:
        if fault := self._cell.joints.fault(now_ns) or self._cell.wrench.fault(now_ns):
            raise End(fault)

    def _watch(self, now_ns: int, sight: Sight) -> None:
        self._check_inputs(now_ns)
        wrench, joints = self._cell.wrench.samples(now_ns), self._cell.joints.samples(now_ns)
        self.force_n = float(peak_loads(wrench, self._cell.bundle.rig, since_s=-1 / CONTROL_RATE_HZ)[0, 0])
        if self._first_step_ns is not None:
            self.peak_force_n = max(self.peak_force_n, self.force_n)
        if fault := Fault(self._guard.check(wrench, joints, self._sight_age_s(now_ns, sight))[0]):
            raise End(fault)

    def _sight_age_s(self, now_ns: int, sight: Sight) -> float:
        return 0.0

    def _start_problem(self) -> str:
        raise NotImplementedError

    def _is_due(self, now_ns: int, sight: Sight) -> bool:
        raise NotImplementedError

    def _start(self) -> None:
        """Just before the first step."""

    def _step(self, now_ns: int, sight: Sight) -> Array:
        raise NotImplementedError


class Assembly(Job):
    """The policy takes one step for each new set of features."""

    def __init__(self, cell: Cell, policy: Policy, time_limit_s: float = 0.0) -> None:
        super().__init__(cell, policy.guard)
        self.increment = np.zeros(4)
        self.done = False
        """The last target was the release."""
        self._policy = policy
        self._time_limit_s = time_limit_s or cell.bundle.task.time_limit_s / policy.commander.speed

    def _sight_age_s(self, now_ns: int, sight: Sight) -> float:
        tare_ns = self._cell.wrench.tare_ns
        awaits_tare = self._settled and sight.tare_ns != tare_ns
        return max(sight.age_s, (now_ns - tare_ns) / NS_PER_S * awaits_tare)

    def _start_problem(self) -> str:
        return start_problem(self._cell.bundle, self._cell.joints.last_sound) if self._cell.real else ""

    def _is_due(self, now_ns: int, sight: Sight) -> bool:
        return sight.features is not None and sight.tare_ns == self._cell.wrench.tare_ns

    def _start(self) -> None:
        self._policy.start(self._cell.joints.last_sound)

    def _step(self, now_ns: int, sight: Sight) -> Array:
        assert sight.features is not None
        if not all(np.isfinite(values).all() for values in vars(sight.features).values()):
            raise End(Fault.NOT_FINITE, "the features hold NaN or infinity")
        decision = self._policy.step(sight.features, self._cell.joints.last_sound)
        self.increment, self.done = decision.increment[0], bool(decision.done[0])
        if not np.isfinite(self.increment).all():
            raise End(Fault.NOT_FINITE, "the policy's action is NaN")
        if not self.done and self.time_s(now_ns) >= self._time_limit_s:
            raise End("timeout", "the time ran out before the part was seated")
        return decision.target


class Move(Job):
    """In a straight line. The error adds up in the target, or friction would leave the tool millimetres short."""

    def __init__(self, cell: Cell, goal: Array, speed_m_s: float, force_limit_n: float) -> None:
        super().__init__(cell, Guard(cell.bundle.limits, cell.bundle.rig))
        self._goal, self._speed_m_s, self._force_limit_n = goal[None], speed_m_s, force_limit_n
        self._way = np.zeros(6)
        self._next_step_ns = 0

    def _start_problem(self) -> str:
        if (distance_m := np.linalg.norm((self._goal - self._cell.pose)[0, POSITION])) > MOVE_REACH_M:
            return f"the goal is {distance_m:.2f} m away: guide the arm to within {MOVE_REACH_M} m of it"
        if max(np.linalg.norm(pose[0, TILT]) for pose in (self._goal, self._cell.pose)) > MOVE_TILT_RAD:
            return f"the tool must point down within {math.degrees(MOVE_TILT_RAD):.0f} degrees: guide it upright"
        return ""

    def _is_due(self, now_ns: int, sight: Sight) -> bool:
        if now_ns < self._next_step_ns:
            return False
        period_ns = NS_PER_S // CONTROL_RATE_HZ
        self._next_step_ns = now_ns + period_ns - min(now_ns - self._next_step_ns, period_ns // 4)
        return True

    def _start(self) -> None:
        """The workspace becomes a box around the line."""
        pose, limits = self._cell.pose, self._cell.bundle.limits
        self._way = way = pose_difference(self._goal, pose)[0]
        box = {
            "workspace_low_m": tuple(np.minimum(way[POSITION], 0) - _MOVE_MARGIN_M),
            "workspace_high_m": tuple(np.maximum(way[POSITION], 0) + _MOVE_MARGIN_M),
            "workspace_tilt_rad": np.linalg.norm(way[TILT]) + limits.angle_lead_rad,
            "workspace_yaw_rad": abs(way[YAW]) + limits.angle_lead_rad,
        }
        self._guard = Guard(limits.model_copy(update=box), self._cell.bundle.rig)
        self._guard.start(pose)

    def _watch(self, now_ns: int, sight: Sight) -> None:
        super()._watch(now_ns, sight)
        if self._first_step_ns is not None and self.force_n > self._force_limit_n:
            raise End("jammed", f"the tool met {self.force_n:.1f} N, over this move's {self._force_limit_n:g} N")

    def _step(self, now_ns: int, sight: Sight) -> Array:
        pose = self._cell.pose
        error = pose_difference(self._goal, pose)[0]
        if np.linalg.norm(error[POSITION]) < _ARRIVED_M and np.linalg.norm(error[3:]) < _ARRIVED_RAD:
            raise End("done", "the tool has arrived")
        length_m, turn_rad = np.linalg.norm(self._way[POSITION]), np.linalg.norm(self._way[3:])
        if self.time_s(now_ns) > _MOVE_SPARE_S + 2 * max(length_m / self._speed_m_s, turn_rad / _MOVE_TURN_RAD_S):
            raise End("timeout", f"the tool stopped {np.linalg.norm(error[POSITION]) * 1000:.0f} mm from its goal")
        # Only the part of the error that lies along the line is slowed, so the tool keeps to the line.
        heading = self._way[POSITION] / np.maximum(length_m, _ARRIVED_M)
        step = _MOVE_GAIN * error
        along = heading * (step[POSITION] @ heading)
        step[POSITION] += limit_norm(along, self._speed_m_s / CONTROL_RATE_HZ) - along
        step[3:] = limit_norm(step[3:], _MOVE_TURN_RAD_S / CONTROL_RATE_HZ)
        return self._guard.bound(self._last_target + step, self._last_target, pose)
