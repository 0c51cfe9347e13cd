"""The recorded topics, taken in bulk as serialized bytes and merged into one sequence with the bag's times."""

import struct
import time
from operator import attrgetter
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState

from pace_bringup.bag import Message
from pace_bringup.bag_writers import Topic
from pace_core.rig import CAMERA_NAMES
from pace_msgs.msg import Episode, Features, PolicyStatus, PoseIncrement
from pace_ros import topics
from pace_ros.stamps import NS_PER_S
from pace_ros.streams import Stream

CLOCK = "/clock"
IMAGE_TOPICS = tuple(topics.image(name) for name in CAMERA_NAMES)

# Each queue holds 2 s or more, to ride out a slow disk. A full one drops its oldest message, so no publisher waits.
# Best effort matches every driver, and asks no acknowledgements of a 1 kHz control loop.
# Fast DDS holds at most 5000 messages, whatever the depth.
_SAMPLES = QoSProfile(depth=4800, reliability=ReliabilityPolicy.BEST_EFFORT)
_IMAGES = QoSProfile(depth=128, reliability=ReliabilityPolicy.RELIABLE)
_EVENTS = QoSProfile(depth=1024, reliability=ReliabilityPolicy.RELIABLE)
_LATCHED = QoSProfile(depth=128, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# Every type here starts with a header. The episodes come last: the simulator takes that subscription to mean "ready".
_RECORDED: list[tuple[str, type, QoSProfile]] = [
    *((topic, Image, _IMAGES) for topic in IMAGE_TOPICS),
    *((topics.camera_info(name), CameraInfo, _EVENTS) for name in CAMERA_NAMES),
    (topics.WRENCH, WrenchStamped, _SAMPLES),
    (topics.JOINT_STATES, JointState, _SAMPLES),
    (topics.CURRENT_POSE, PoseStamped, _SAMPLES),
    (topics.FEATURES, Features, _EVENTS),
    (topics.TARE, WrenchStamped, _LATCHED),
    (topics.INCREMENT, PoseIncrement, _EVENTS),
    (topics.TARGET_POSE, PoseStamped, _EVENTS),
    (topics.STATUS, PolicyStatus, _EVENTS),
    (topics.DIAGNOSTICS, DiagnosticArray, _EVENTS),
    (topics.EPISODE, Episode, _LATCHED),
]
RECORDED_TOPICS = [
    Topic(name, f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}", qos is _LATCHED)
    for name, kind, qos in _RECORDED
]

# A tick's readings come before its /clock, so a good stamp can be ahead of the clock.
STAMP_TOLERANCE_NS = NS_PER_S // 10


def stamp_ns(data: bytes) -> int:
    """The time that a serialized message starts with. CDR's second byte gives the byte order."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return seconds * NS_PER_S + nanoseconds


class _Arrival(NamedTuple):
    topic: str
    wall_ns: int
    data: bytes


class Tap(Stream):
    """Every message of one topic, and a count of those that never came."""

    def __init__(self, node: Node, topic: str, message_type: type, qos: QoSProfile) -> None:
        # Episodes that were latched before now belong to no recording of ours.
        self._sent_after_ns = time.time_ns() if topic == topics.EPISODE else 0
        super().__init__(node, message_type, topic, qos)
        self.received = self.lost = 0
        self._number: int | None = None

    def describe(self, now_ns: int) -> str:
        return f"{self.received} received, {self.lost} lost"

    def publishers(self) -> int:
        return self._subscription.get_publisher_count()

    def take(self) -> list[_Arrival]:
        # A publisher numbers its messages, but rclpy does not say which publisher sent one.
        countable = self.topic != topics.DIAGNOSTICS and self.publishers() <= 1
        if not countable:
            self._number = None
        arrivals = []
        with (handle := self._subscription.handle):
            while taken := handle.take_message(self._subscription.msg_type, True):
                data, info = taken
                if countable:
                    self._count_gap(info["publication_sequence_number"])
                if info["source_timestamp"] >= self._sent_after_ns:
                    arrivals.append(_Arrival(self.topic, info["received_timestamp"], data))
        self.received += len(arrivals)
        return arrivals

    def _count_gap(self, number: int | None) -> None:
        if number is not None and self._number is not None:
            self.lost += max(number - self._number - 1, 0)
        self._number = number


class Timeline:
    """Gives each message its time in the bag: that of its arrival, or in simulated time its stamp."""

    def __init__(self, node: Node, simulated_time: bool) -> None:
        self._clock = Tap(node, CLOCK, Clock, _SAMPLES) if simulated_time else None
        self.taps = {name: Tap(node, name, kind, qos) for name, kind, qos in _RECORDED}
        self.time_ns = 0
        """Of the newest message."""
        self._clock_ns: int | None = None
        self._held: list[_Arrival] = []

    @property
    def awaits_clock(self) -> bool:
        return self._clock is not None and self._clock_ns is None

    def lost(self) -> dict[str, int]:
        return {name: tap.lost for name, tap in self.taps.items() if tap.lost}

    def take(self) -> list[Message]:
        """What has arrived, in order. Whatever arrives during the call is kept for the next."""
        began_ns = time.time_ns()
        arrivals = self._clock.take() if self._clock else []
        if self.awaits_clock:
            if not arrivals:
                return []
            self._clock_ns = stamp_ns(arrivals[0].data)
        for tap in self.taps.values():
            arrivals += tap.take()
        due = self._held + [arrival for arrival in arrivals if arrival.wall_ns <= began_ns]
        self._held = [arrival for arrival in arrivals if arrival.wall_ns > began_ns]
        messages = []
        for arrival in sorted(due, key=attrgetter("wall_ns")):
            if arrival.topic == CLOCK:
                self._clock_ns = stamp_ns(arrival.data)
            else:
                messages.append(Message(arrival.topic, self._advance(arrival), arrival.data))
        return messages

    def _advance(self, arrival: _Arrival) -> int:
        time_ns = arrival.wall_ns
        if self._clock_ns is not None:
            time_ns = stamp_ns(arrival.data)
            if time_ns < 0 or abs(time_ns - self._clock_ns) > STAMP_TOLERANCE_NS:
                time_ns = self._clock_ns
        # Readers expect no step back between files, so only a clock that was set back makes one.
        if not 0 < self.time_ns - time_ns < NS_PER_S:
            self.time_ns = time_ns
        return self.time_ns
