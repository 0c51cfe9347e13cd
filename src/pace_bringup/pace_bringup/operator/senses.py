"""The drivers' topics as a tool watches them: over a stretch of time, and whatever is wrong with them."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image, JointState

from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.histories import NS_PER_S
from pace_core.kinematics import JOINT_NAMES
from pace_core.observation import Frames
from pace_core.rig import CAMERA_NAMES
from pace_ros import topics
from pace_ros.geometry import wrench_row
from pace_ros.images import UnusableImage, to_frames
from pace_ros.neighbours import is_stand_in
from pace_ros.node import DISCOVERY_S, PaceNode
from pace_ros.streams import Stream

FIRST_MESSAGE_S = 5.0
NO_GRAPH = "no driver is publishing: start `pace up real policy:=false` with this site file and ROS_DOMAIN_ID"
_NO_CLOCK = "/clock stands still: start the stand-in robot again"
_CLOCK_DEADLINE_S = 60.0
_POLL_S = 0.005
_FRAMES_KEPT, _SAMPLES_KEPT = 30, 4000  # So that a pause of this process is not taken for a slow driver.


@dataclass
class Record:
    """One topic over a stretch of time."""

    messages: deque[Any] = field(default_factory=deque)
    """The newest ones."""
    times_ns: list[int] = field(default_factory=list)
    ages_s: list[float] = field(default_factory=list)
    """Of the newest message, each time that it was looked at."""
    skews_s: list[float] = field(default_factory=list)


class Tap(Stream):
    def __init__(self, node: PaceNode, message_type: type, topic: str, like: QoSProfile, depth: int) -> None:
        super().__init__(node, message_type, topic, QoSProfile(depth=depth, reliability=like.reliability))
        self.record = Record(deque(maxlen=depth))

    def look(self, now_ns: int) -> None:
        self.read()
        if self.stamp_ns is not None:
            self.record.ages_s.append(max(now_ns - self.stamp_ns, 0) / NS_PER_S)
            self.record.skews_s.append(self.skew_ns / NS_PER_S)

    def start_anew(self) -> None:
        self.read()
        self.record = Record(deque(maxlen=self.record.messages.maxlen))

    def _take(self, message: Any, time_ns: int) -> bool:
        self.record.messages.append(message)
        self.record.times_ns.append(time_ns)
        return True


class Senses:
    """Subscribes as the encoder does. Raises PaceError if no driver is there."""

    def __init__(self, node: PaceNode) -> None:
        self._node = node
        sources = [topics.JOINT_STATES, topics.WRENCH, *map(topics.image, CAMERA_NAMES)]
        if not node.spin_until(lambda: any(map(node.count_publishers, sources)), FIRST_MESSAGE_S):
            raise PaceError(NO_GRAPH)
        self.is_simulated = node.spin_until(lambda: is_stand_in(node), 2 * DISCOVERY_S)
        if self.is_simulated:
            node.set_parameters([Parameter("use_sim_time", value=True)])
            if not node.spin_until(node.now_ns, _CLOCK_DEADLINE_S):
                raise PaceError(_NO_CLOCK)
        self.images, self.infos = (
            [Tap(node, kind, topic(name), topics.NEWEST, _FRAMES_KEPT) for name in CAMERA_NAMES]
            for kind, topic in ((Image, topics.image), (CameraInfo, topics.camera_info))
        )
        self.wrench = Tap(node, WrenchStamped, topics.WRENCH, topics.SAMPLES, _SAMPLES_KEPT)
        self.joints = Tap(node, JointState, topics.JOINT_STATES, topics.SAMPLES, _SAMPLES_KEPT)
        self.taps = [*self.images, *self.infos, self.wrench, self.joints]
        self.await_message(*self.taps)

    def await_message(self, *taps: Tap) -> None:
        """Give a new subscription time to connect. One that stays silent is the caller's to report."""

        def all_have_spoken() -> bool:
            for tap in taps:
                tap.start_anew()
            return all(tap.newest is not None for tap in taps)

        self._node.spin_until(all_have_spoken, FIRST_MESSAGE_S)

    def watch(self, seconds: float, *others: Tap) -> None:
        """Fill each tap's record with what comes from now on, for so long by the drivers' clock."""
        end_ns = self._catch_up() + round(seconds * NS_PER_S)
        deadline = time.monotonic() + _CLOCK_DEADLINE_S * max(seconds, 1)
        while True:
            self._node.spin_once(_POLL_S)
            now_ns = self._node.now_ns()
            for tap in (*self.taps, *others):
                tap.look(now_ns)
            if now_ns >= end_ns:
                return
            if time.monotonic() > deadline:
                raise PaceError(_NO_CLOCK)

    def frames(self, side: int) -> Frames:
        """A camera's newest image. Raises UnusableImage."""
        images = self.images[side].record.messages
        if len(images) > 1 and images[0].data == images[-1].data:  # A live camera's noise never repeats.
            raise UnusableImage("it repeats one image under new stamps")
        return to_frames(self.images[side].newest, self.infos[side].newest)

    def wrenches(self) -> Array:
        """(N, 6) as the driver gave them."""
        return np.array([wrench_row(message) for message in self.wrench.record.messages])

    def angles_rad(self) -> Array:
        """(N, 7), with NaN for a joint that a message lacks."""
        named = (dict(zip(each.name, each.position, strict=False)) for each in self.joints.record.messages)
        return np.array([[angles.get(name, np.nan) for name in JOINT_NAMES] for angles in named])

    def _catch_up(self) -> int:
        """Empty the queues and the records, and return the time (ns). Simulated readings come before their /clock."""
        for tap in self.taps:
            tap.start_anew()
        return max(self._node.now_ns(), *(tap.stamp_ns or 0 for tap in self.taps))
