"""Sensor topics, read in bulk when a node wants them.

rclpy's executor rebuilds its wait set for each message, which is too dear at a sensor's kilohertz. These subscriptions
stay out of the executor: messages queue in the middleware until `read` takes them.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState

from pace_core.kinematics import JOINT_NAMES
from pace_core.observation import HISTORY_S, Samples
from pace_ros import topics
from pace_ros.stamps import NS_PER_S, to_ns

# A little more than the history, so that resampling has a reading on both sides of its oldest point.
WINDOW_NS = round(1.1 * HISTORY_S * NS_PER_S)
SILENT_AGE_S = 1e3


class _NeverExecuted(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Stream:
    """One subscribed topic and its newest message."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile) -> None:
        self._subscription = node.create_subscription(
            message_type, topic, lambda _: None, qos, callback_group=_NeverExecuted()
        )
        self.topic: str = self._subscription.topic_name
        self.newest: Any = None

    @property
    def stamp_ns(self) -> int | None:
        return None if self.newest is None else to_ns(self.newest.header.stamp)

    def read(self) -> None:
        """Take what has arrived, without waiting."""
        for message in self._arrived():
            self.newest = message

    def describe(self, now_ns: int) -> str:
        """The age of the newest message, for diagnostics. It is negative when the sender's clock runs ahead."""
        return "silent" if self.stamp_ns is None else f"{(now_ns - self.stamp_ns) / 1e6:.0f} ms old"

    def _arrived(self) -> Iterator[Any]:
        handle = self._subscription.handle
        with handle:
            while taken := handle.take_message(self._subscription.msg_type, False):
                yield taken[0]


class SampleStream(Stream):
    """A topic of numbers, with its recent history."""

    channels: int

    def __init__(self, node: Node, message_type: type, topic: str) -> None:
        super().__init__(node, message_type, topic, topics.SAMPLES)
        self._stamps_ns: deque[int] = deque()
        self._rows: deque[list[float]] = deque()
        self.last_finite = np.full((1, self.channels), np.nan)
        """The newest reading with no NaN or infinity; all NaN until there has been one."""

    def read(self) -> None:
        for message in self._arrived():
            row = self._row(message)
            if row is not None:
                self.newest = message
                self._append(to_ns(message.header.stamp), row)
                if math.isfinite(sum(row)):
                    self.last_finite = np.array([row])

    def samples(self, now_ns: int) -> Samples:
        """The history up to `now_ns`. With none, or with stamps from the future alone, one very old reading."""
        times_s = (np.array(self._stamps_ns, dtype=np.int64) - now_ns) / NS_PER_S
        past = times_s <= 0
        if not past.any():
            return Samples(np.array([-SILENT_AGE_S]), np.zeros((1, 1, self.channels)))
        return Samples(times_s[past], np.array(self._rows)[None, past])

    def _append(self, stamp_ns: int, row: list[float]) -> None:
        # A stamp that steps back replaces what it overtakes, which keeps the history in order.
        while self._stamps_ns and self._stamps_ns[-1] >= stamp_ns:
            self._stamps_ns.pop()
            self._rows.pop()
        self._stamps_ns.append(stamp_ns)
        self._rows.append(row)
        while self._stamps_ns[0] < stamp_ns - WINDOW_NS:
            self._stamps_ns.popleft()
            self._rows.popleft()

    def _row(self, message: Any) -> list[float] | None:
        raise NotImplementedError


class WrenchStream(SampleStream):
    """Force (N) then torque (Nm) in the sensor's frame, as its driver gives them."""

    channels = 6

    def __init__(self, node: Node) -> None:
        super().__init__(node, WrenchStamped, topics.WRENCH)

    def _row(self, message: WrenchStamped) -> list[float]:
        force, torque = message.wrench.force, message.wrench.torque
        return [force.x, force.y, force.z, torque.x, torque.y, torque.z]


class JointStream(SampleStream):
    """The arm's joint angles (rad), found by name. A message that lacks one of them does not count as a reading."""

    channels = len(JOINT_NAMES)

    def __init__(self, node: Node) -> None:
        super().__init__(node, JointState, topics.JOINT_STATES)

    def _row(self, message: JointState) -> list[float] | None:
        positions = dict(zip(message.name, message.position, strict=False))
        try:
            return [positions[name] for name in JOINT_NAMES]
        except KeyError:
            return None
