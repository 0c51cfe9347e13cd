"""The operator's steps with a running robot. Poses are the tool's, as `pace_core.frames` defines them."""

import functools

import numpy as np
from std_srvs.srv import Trigger

from pace_bringup.arm import Arm
from pace_bringup.operator.console import Console, DryRun
from pace_bringup.operator.floating import floating
from pace_bringup.operator.taught import Place, TaughtPoses
from pace_core.errors import PaceError
from pace_core.frames import POSITION, TILT, YAW, Array, pose_to_matrix, wrap
from pace_core.jobs import MOVE_SPEED_M_S
from pace_core.kinematics import tool_pose
from pace_core.site import FIXTURE_TOLERANCE_M
from pace_core.task import START_ABOVE_M, START_ASIDE_M, START_TURN_DEG
from pace_msgs.action import Assemble, Move
from pace_ros import topics
from pace_ros.geometry import pose_message
from pace_ros.streams import JointStream

Result = Assemble.Result
LEVEL_DEG = 0.5
FREE_FORCE_N, RETRACT_FORCE_N, RETRACT_SPEED_M_S = 6.0, 8.0, 0.02
_CLEAR_M = 0.015  # Above the mouth.
_NEST_LIFT_M = 0.06
_FINGER_ROOM_M, _WIDEST_M = 0.02, 0.08
_JOINTS_DEADLINE_S = 5.0


class Operator:
    def __init__(self, console: Console) -> None:
        assert console.site is not None and console.site_path is not None
        self.console, self._site = console, console.site
        self._joints = JointStream(console)
        self.bundle, self._dry_run = console.launched()
        self.taught = TaughtPoses(console.site_path, self.bundle.task.name)

    @functools.cached_property
    def _arm(self) -> Arm:
        self._refuse_dry_run()
        return Arm(self.console, self._site)

    def pose(self) -> Array:
        joints = self._joints
        joints.read()
        old = joints.newest

        def has_news() -> bool:
            joints.read()
            return joints.newest is not old

        if not self.console.spin_until(has_news, _JOINTS_DEADLINE_S) or joints.stamp_ns is None:
            raise PaceError(f"{joints.topic} is silent: after a reflex or a user stop, run `pace robot recover`")
        return tool_pose(joints.history.samples(joints.stamp_ns).values[:, -1], self.bundle.rig)[0]

    def tip_m(self, pose: Array) -> Array:
        return pose[POSITION] + pose_to_matrix(pose) @ (0, 0, self.bundle.task.tip_offset_m)

    def seat(self) -> Array:
        if (seat := self.taught.get("seat")) is None:
            raise PaceError(f"no seat has been taught for {self.bundle.task.name}: run `pace robot teach` first")
        return seat

    def teach(self, place: Place) -> list[str]:
        """Store a pose, and return warnings about it."""
        with floating(self.console):
            self.console.ask(f"Guide the held part home into the {place}, ease off, and press Enter")
            pose = self.pose()
        self.taught.put(place, pose)
        warnings = []
        if (lean_deg := np.degrees(np.linalg.norm(pose[TILT]))) > LEVEL_DEG:
            warnings.append(
                f"the {place} leans by {lean_deg:.1f} degrees: shim it level within {LEVEL_DEG}, or grasp again"
            )
        away_m = self.tip_m(pose) - self.bundle.rig.fixture_m
        if place == "seat" and (np.abs(away_m) > np.add(FIXTURE_TOLERANCE_M, 0.005)).any():
            warnings.append(
                f"the seat is {np.round(away_m * 1000).astype(int).tolist()} mm from the middle of the trained region: "
                "move the fixture, or put its position in the site file and run `pace train --site`"
            )
        return warnings

    def grasp(self) -> None:
        """From the nest if one has been taught, and otherwise from the operator's hand."""
        arm, width_m, nest = self._arm, self.bundle.task.grip_width_m, self.taught.get("nest")
        self.console.ask("The gripper will open. Take hold of any part in it, and press Enter")
        arm.open_gripper(min(width_m + _FINGER_ROOM_M, _WIDEST_M))
        if nest is None:
            self.console.ask("Hold a part straight between the finger pads, clear of your fingers, and press Enter")
            arm.grasp(width_m)
            return
        self.console.ask("Put a part in the nest, stand clear, and press Enter")
        above = _at_height(nest, nest[2] + _NEST_LIFT_M)
        self._travel(above)
        self._go(nest, RETRACT_SPEED_M_S)
        arm.grasp(width_m)
        self._rise(above[2])

    def start(self, rng: np.random.Generator) -> Array:
        """Go to a start drawn as the evaluation protocol draws it."""
        task, goal = self.bundle.task, self.seat()
        rise_m = task.travel_m + task.start_lift_m + rng.uniform(*START_ABOVE_M)
        goal[POSITION] += np.r_[rng.uniform(-1, 1, 2) * START_ASIDE_M, rise_m]
        fit_rad = wrap(goal[YAW], task.yaw_period_rad) if task.yaw_symmetry else 0.0
        goal[TILT], goal[YAW] = 0, fit_rad + np.radians(rng.uniform(-1, 1) * START_TURN_DEG)
        self._travel(goal)
        return goal

    def retract(self) -> None:
        """Straight up, until the part is clear of the mouth."""
        seat, task = self.taught.get("seat"), self.bundle.task
        self._rise((self.pose() if seat is None else seat)[2] + task.travel_m + task.start_lift_m + _CLEAR_M)

    def assemble(self) -> Assemble.Result:
        return self.console.caller.act(Assemble, topics.ASSEMBLE, Assemble.Goal())[1]

    def recover(self) -> None:
        self._arm.recover()
        self._arm.hold(self.bundle)
        self.console.caller.call(Trigger, topics.RESET_FAULT)

    def move(self, goal: Array, speed_m_s: float, force_limit_n: float) -> Move.Result:
        self._refuse_dry_run()
        request = Move.Goal(goal=pose_message(goal), speed_m_s=speed_m_s, force_limit_n=force_limit_n)
        return self.console.caller.act(Move, topics.MOVE, request)[1]

    def _travel(self, goal: Array) -> None:
        """Up out of anything first, and down only once over the goal."""
        if self.taught.get("seat") is not None:
            self.retract()
        if np.linalg.norm((goal - self.pose())[:2]) > 3 * START_ASIDE_M:
            self._rise(goal[2])
            self._go(_at_height(goal, max(goal[2], self.pose()[2])))
        self._go(goal)

    def _rise(self, height_m: float) -> None:
        if (pose := self.pose())[2] < height_m:
            self._go(_at_height(pose, height_m), RETRACT_SPEED_M_S, RETRACT_FORCE_N)

    def _go(self, goal: Array, speed_m_s: float = MOVE_SPEED_M_S, force_limit_n: float = FREE_FORCE_N) -> None:
        result = self.move(goal, speed_m_s, force_limit_n)
        if result.outcome != Result.DONE:
            raise stopped(result)

    def _refuse_dry_run(self) -> None:
        if self._dry_run:
            raise DryRun


def stopped(result: Assemble.Result | Move.Result) -> PaceError:
    """An outcome that needs the operator."""
    mends = {
        Result.JAMMED: "; free it with `pace robot guide`",
        Result.TIMEOUT: "; look for what holds it back",
        Result.BAD_START: "",
    }
    mend = mends.get(result.outcome, "; once that is mended, run `pace robot recover`")
    return PaceError(f"the arm stopped ({result.outcome}): {result.message}{mend}")


def _at_height(pose: Array, height_m: float) -> Array:
    return np.r_[pose[:2], height_m, pose[3:]]
