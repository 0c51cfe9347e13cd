"""Finds what is missing from a recording of the simulated graph, one file at a time."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader

from pace_bringup.taps import IMAGE_TOPICS, RECORDED_TOPICS, stamp_ns
from pace_core.rig import CAMERA_NAMES, CONTROL_RATE_HZ
from pace_msgs.msg import Episode, PolicyStatus
from pace_ros import topics
from pace_ros.stamps import period_index, period_start_ns
from pace_sim.simulator import PHYSICS_RATE_HZ
from pace_sim_bridge.drivers import CAMERA_RATE_HZ

_SAMPLES = (topics.WRENCH, topics.JOINT_STATES)
_CAMERAS = (*IMAGE_TOPICS, *map(topics.camera_info, CAMERA_NAMES))
_LOCKSTEP_RATES_HZ = (
    dict.fromkeys(_SAMPLES, PHYSICS_RATE_HZ)
    | dict.fromkeys(_CAMERAS, CAMERA_RATE_HZ)
    | dict.fromkeys((topics.FEATURES, topics.STATUS), CONTROL_RATE_HZ)
)
# topic: those whose every stamp it must have too
_WITNESSES = (
    dict.fromkeys(_SAMPLES, _SAMPLES)
    | dict.fromkeys(_CAMERAS, _CAMERAS)
    | {topics.FEATURES: (topics.STATUS,), topics.TARGET_POSE: (topics.INCREMENT,)}
)


class Ledger:
    def __init__(self, lockstep: bool) -> None:
        self.recorded: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.faults = 0
        self._lockstep = lockstep
        self._stamps_ns: defaultdict[str, set[int]] = defaultdict(set)
        self._commanded = 0

    def read(self, path: Path) -> None:
        with Reader(path) as reader:
            for connection, _, data in reader.messages():
                self.add(connection.topic, data)

    def add(self, topic: str, data: bytes) -> None:
        self.recorded[topic] += 1
        self._stamps_ns[topic].add(stamp_ns(data))
        if topic == topics.STATUS:
            self._commanded += deserialize_message(data, PolicyStatus).commanded
        elif topic == topics.EPISODE and (episode := deserialize_message(data, Episode)).outcome:
            self.outcomes[episode.outcome] += 1
            self.faults += episode.fault

    def lost(self, published: Mapping[str, int]) -> dict[str, int]:
        """By topic, the larger of the shortfall against its senders' counts and the holes among its stamps."""
        sent = {**published, topics.INCREMENT: self._commanded, topics.TARGET_POSE: self._commanded}
        return {
            name: max(sent.get(name, 0) - self.recorded[name], len(self._holes(name))) for name, _, _ in RECORDED_TOPICS
        }

    def _holes(self, topic: str) -> set[int]:
        """Between the first episode's beginning and the last one's end, when every node was running."""
        if not (episodes_ns := self._stamps_ns[topics.EPISODE]):
            return set()
        first_ns, last_ns = min(episodes_ns), max(episodes_ns)
        expected = set[int]().union(*(self._stamps_ns[witness] for witness in _WITNESSES.get(topic, ())))
        # On the wall clock there is no grid to hold to: a bridge that falls behind skips time.
        if self._lockstep and (rate_hz := _LOCKSTEP_RATES_HZ.get(topic)):
            periods = range(period_index(first_ns, rate_hz), period_index(last_ns, rate_hz) + 1)
            expected.update(period_start_ns(period, rate_hz) for period in periods)
        return {time_ns for time_ns in expected - self._stamps_ns[topic] if first_ns <= time_ns <= last_ns}
