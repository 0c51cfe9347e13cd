"""Sensor topics, read in bulk when a node wants them.

rclpy's executor rebuilds its wait set for each message, which is too dear at a sensor's kilohertz. These subscriptions
stay out of the executor: messages queue in the middleware until `read` takes them.
"""

from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image, JointState

from pace_core.histories import NS_PER_S, JointHistory, WrenchHistory
from pace_core.kinematics import JOINT_NAMES
from pace_core.site import Site
from pace_ros import topics
from pace_ros.geometry import wrench_row
from pace_ros.stamps import to_ns

_LONGEST_DELAY_NS = 60 * NS_PER_S
"""A stamp that is older still comes from another clock."""
_SIMULATED_LEAD_NS = 5 * NS_PER_S  # Readings are published before the /clock that covers them.


class _NeverExecuted(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Stream:
    """One subscribed topic and its newest message. Where a sender's clock is wrong, time of arrival stands in."""

    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile) -> None:
        self._subscription = node.create_subscription(
            message_type, topic, lambda _: None, qos, callback_group=_NeverExecuted()
        )
        self._clock = node.get_clock()
        self._lead_ns = _SIMULATED_LEAD_NS if node.get_parameter("use_sim_time").value else 0
        self.topic: str = self._subscription.topic_name
        self.newest: Any = None
        self.stamp_ns: int | None = None
        """When the newest message was made, on this node's clock."""
        self.skew_ns = 0

    def read(self) -> None:
        """Take what has arrived, without waiting."""
        messages = list(self._arrived())
        now_ns = self._clock.now().nanoseconds
        if not messages or not now_ns:  # Simulated time has not begun.
            return
        gaps_ns = [to_ns(message.header.stamp) - now_ns for message in messages]
        self.skew_ns = 0 if -_LONGEST_DELAY_NS <= gaps_ns[-1] <= self._lead_ns else gaps_ns[-1]
        for message, gap_ns in zip(messages, gaps_ns, strict=True):
            # Those from before a jump of the sender's clock have no known time.
            if -_LONGEST_DELAY_NS <= gap_ns - self.skew_ns <= self._lead_ns and self._take(
                message, now_ns + gap_ns - self.skew_ns
            ):
                self.newest, self.stamp_ns = message, now_ns + gap_ns - self.skew_ns

    def describe(self, now_ns: int) -> str:
        """For diagnostics."""
        if self.stamp_ns is None:
            return "silent"
        skew = f", stamped {self.skew_ns / NS_PER_S:+.3f} s from this clock" if self.skew_ns else ""
        return f"{(now_ns - self.stamp_ns) / 1e6:.0f} ms old{skew}"

    def _take(self, message: Any, time_ns: int) -> bool:
        """Whether the message counts as a reading."""
        return True

    def _arrived(self) -> Iterator[Any]:
        handle = self._subscription.handle
        with handle:
            while taken := handle.take_message(self._subscription.msg_type, False):
                yield taken[0]


class ImageStream(Stream):
    """A live camera's noise never repeats, so the same pixels under a new stamp are no new image."""

    def __init__(self, node: Node, camera: str) -> None:
        super().__init__(node, Image, topics.image(camera), topics.NEWEST)

    def _take(self, message: Image, time_ns: int) -> bool:
        return self.newest is None or message.data != self.newest.data


class WrenchStream(Stream):
    def __init__(self, node: Node, site: Site | None) -> None:
        super().__init__(node, WrenchStamped, topics.WRENCH, topics.SAMPLES)
        self.history = WrenchHistory(site.force_sensor if site else None)

    def _take(self, message: WrenchStamped, time_ns: int) -> bool:
        self.history.add(time_ns, wrench_row(message))
        return True


class JointStream(Stream):
    """The arm's joints are found by name. A message that lacks one of them does not count as a reading."""

    def __init__(self, node: Node) -> None:
        super().__init__(node, JointState, topics.JOINT_STATES, topics.SAMPLES)
        self.history = JointHistory()

    def _take(self, message: JointState, time_ns: int) -> bool:
        positions = dict(zip(message.name, message.position, strict=False))
        try:
            self.history.add(time_ns, [positions[name] for name in JOINT_NAMES])
        except KeyError:
            return False
        return True
