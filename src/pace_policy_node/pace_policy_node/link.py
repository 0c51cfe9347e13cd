"""The policy node's one way to the controller, and what it checks of the other end."""

import numpy as np
from geometry_msgs.msg import PoseStamped

from pace_core.errors import PaceError
from pace_core.frames import POSITION, Array, pose_difference
from pace_core.jobs import Cell, End
from pace_core.kinematics import tool_pose
from pace_msgs.action import Assemble
from pace_ros import topics
from pace_ros.geometry import pose_message, to_pose
from pace_ros.neighbours import second_publisher, sign_of_real_robot
from pace_ros.node import PaceNode
from pace_ros.stamps import NS_PER_S, header
from pace_ros.streams import Stream

Result = Assemble.Result
AGREEMENT_M, AGREEMENT_RAD = 0.0005, 0.005
POSE_AGE_S = 0.1


class Link:
    streams: tuple[Stream, ...] = ()

    def __init__(self, node: PaceNode, *, silent: bool = False) -> None:
        self._node = node
        self._targets = None if silent else node.create_publisher(PoseStamped, topics.TARGET_POSE, topics.NEWEST)

    def check(self, now_ns: int) -> None:
        """Raise `End` if a goal cannot go on."""

    def send(self, target: Array, now_ns: int) -> None:
        if self._targets:
            self._targets.publish(PoseStamped(header=header(now_ns, topics.BASE_FRAME), pose=pose_message(target[0])))

    def release(self, target: Array, now_ns: int) -> None:
        """Stop the push, since the controller would hold its last target for ever."""
        self.send(target, now_ns)

    def begin(self) -> None:
        """A new goal has come."""


class SimulatedLink(Link):
    """Sends nothing, not even a release, while a real arm might hear it."""

    def __init__(self, node: PaceNode) -> None:
        node.refuse_real_robot()
        super().__init__(node)

    def send(self, target: Array, now_ns: int) -> None:
        if sign := sign_of_real_robot(self._node):
            raise End(Result.REAL_ROBOT_PRESENT, f"{sign}: give the simulation a ROS_DOMAIN_ID of its own")
        super().send(target, now_ns)

    def release(self, target: Array, now_ns: int) -> None:
        if not sign_of_real_robot(self._node):
            super().send(target, now_ns)


class RealLink(Link):
    def __init__(self, node: PaceNode, cell: Cell) -> None:
        try:
            from controller_manager_msgs.srv import SwitchController
        except ImportError as error:
            raise PaceError("controller_manager_msgs is not installed: source the workspace of the drivers") from error
        super().__init__(node, silent=cell.dry_run)
        self._cell, self._agreed, self._sent = cell, False, False
        self._pose = Stream(node, PoseStamped, topics.CURRENT_POSE, topics.NEWEST_SAMPLE)
        self.streams = (self._pose,)
        self._switch = node.create_client(SwitchController, f"{topics.MANAGER}/switch_controller")
        both = [topics.IMPEDANCE_CONTROLLER]
        self._restart = SwitchController.Request(
            activate_controllers=both, deactivate_controllers=both, strictness=SwitchController.Request.STRICT
        )

    def begin(self) -> None:
        self._agreed = self._sent = False

    def check(self, now_ns: int) -> None:
        if other := second_publisher(self._node):
            raise End(Result.SECOND_PUBLISHER, f"{other}: stop the one that does not belong")
        if self._pose.stamp_ns is None or now_ns - self._pose.stamp_ns > POSE_AGE_S * NS_PER_S:
            raise End(Result.NO_CONTROLLER, "the impedance controller is not active: run `pace robot recover`")
        if not self._agreed:
            self._compare_poses(self._pose.stamp_ns)
            self._agreed = True

    def send(self, target: Array, now_ns: int) -> None:
        super().send(target, now_ns)
        self._sent = self._targets is not None

    def release(self, target: Array, now_ns: int) -> None:
        if not self._sent:
            return
        self.send(target, now_ns)
        # The controller drops every target while it sees two publishers. Starting it again makes it hold its pose.
        if self._node.count_publishers(topics.TARGET_POSE) > 1:
            self._switch.call_async(self._restart)

    def _compare_poses(self, stamp_ns: int) -> None:
        ours = tool_pose(self._cell.joints.samples(stamp_ns).values[:, -1], self._cell.bundle.rig)[0]
        theirs = to_pose(self._pose.newest.pose)
        gap = np.full(6, np.inf) if theirs is None else pose_difference(ours, theirs)
        gap_m, gap_rad = np.linalg.norm(gap[POSITION]), np.linalg.norm(gap[3:])
        if gap_m > AGREEMENT_M or gap_rad > AGREEMENT_RAD:
            raise End(
                Result.KINEMATICS_MISMATCH,
                f"the controller puts the tool {gap_m * 1000:.1f} mm and {np.degrees(gap_rad):.1f} degrees from where "
                f"we do: its URDF needs the site's tool as {topics.TOOL_FRAME}, and the arm's base as its root",
            )
