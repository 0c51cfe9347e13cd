"""The recorder as a real process, fed over DDS by the test."""

import array
import contextlib
import json
import resource
import shutil
import signal
import time
from collections import defaultdict

import pytest
import yaml
from ament_index_python import get_package_share_path
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from rosbags.highlevel import AnyReader
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState

from pace_bringup import bag as bag_module
from pace_bringup.bag import Bag, Message, known_losses
from pace_bringup.graph import NodeDescription
from pace_bringup.network import LOOPBACK_ENVIRONMENT
from pace_bringup.processes import started
from pace_bringup.taps import IMAGE_TOPICS, RECORDED_TOPICS, Tap, stamp_ns
from pace_cli.soak_ledger import Ledger
from pace_core.bundle import find_bundle
from pace_core.errors import PaceError
from pace_msgs.msg import Episode, Features, PolicyStatus, PoseIncrement
from pace_ros import topics
from pace_ros.stamps import NS_PER_S, header, period_start_ns, to_stamp

SITE = """\
# Zelle für "Zahnräder" \\ ⚙
force_sensor: {rating_n: 200, rating_nm: 10}
payload: {mass_kg: 0.9, centre_m: [0, 0, -0.05]}
"""
DEADLINE_S = 60.0
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
PUBLISHERS = {
    "/clock": (Clock, 10),
    topics.WRENCH: (WrenchStamped, BEST_EFFORT),
    topics.JOINT_STATES: (JointState, 10),
    **dict.fromkeys(IMAGE_TOPICS, (Image, 10)),
    topics.FEATURES: (Features, 100),
    topics.TARE: (WrenchStamped, topics.LATCHED),
    topics.TARGET_POSE: (PoseStamped, topics.NEWEST),
    topics.EPISODE: (Episode, topics.EVENTS),
}
VGA = {"height": 480, "width": 640, "encoding": "rgb8", "step": 1920, "data": array.array("B", range(256)) * 3600}


class Sources:
    """Stands for the drivers and the other nodes."""

    def __init__(self, context, folder, stack):
        self.node = Node("sources", context=context)
        stack.callback(self.node.destroy_node)
        self.bag, self.faults = folder / "bag", folder / "state" / "pace" / "faults"
        self.publishers = {
            name: self.node.create_publisher(kind, name, qos) for name, (kind, qos) in PUBLISHERS.items()
        }
        self.sent = defaultdict(list)
        self.status = None
        self._folder, self._stack = folder, stack
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self.node.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, self._keep_status, 10)

    def start_recorder(self, record=True, simulated_ns=None):
        """Returns once the recorder has heard from every volatile publisher."""
        (site := self._folder / "site.yaml").write_text(SITE, encoding="utf-8")
        parameters = {"site": str(site), "record": str(self.bag) * record, "use_sim_time": simulated_ns is not None}
        node = NodeDescription("pace_bringup", "recorder", parameters, LOOPBACK_ENVIRONMENT, "pace_bringup.recorder")
        environment = {
            "ROS_DOMAIN_ID": str(self.node.context.get_domain_id()),
            "XDG_STATE_HOME": str(self._folder / "state"),
        }
        self.recorder = self._stack.enter_context(started([node], environment))["recorder"]
        volatile = PUBLISHERS.keys() - {"/clock", topics.TARE, topics.EPISODE}

        def heard():
            time_ns = simulated_ns or time.time_ns()
            self.set_clock(time_ns)
            for topic in volatile:
                self.send(topic, time_ns)
            return all(map(self.received, volatile)) and self.publishers[topics.EPISODE].get_subscription_count()

        self.wait(heard)
        self.sent.clear()

    def set_clock(self, time_ns):
        self.publishers["/clock"].publish(Clock(clock=to_stamp(time_ns)))

    def send(self, topic, time_ns, **fields):
        self.publishers[topic].publish(PUBLISHERS[topic][0](header=header(time_ns), **fields))
        self.sent[topic].append(time_ns)

    def simulate(self, start_s, end_s):
        """Force at 100 Hz and one small camera at 20 Hz, much faster than real time."""
        for step in range(100 * start_s, 100 * end_s):
            time_ns = period_start_ns(step, 100)
            self.send(topics.WRENCH, time_ns)
            if step % 5 == 0:
                self.send(IMAGE_TOPICS[0], time_ns)
                self.set_clock(time_ns)
                time.sleep(0.001)

    def received(self, topic):
        values = {value.key: value.value for value in self.status.values} if self.status else {}
        return int(values.get(topic, "0").split()[0])

    def wait(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not (result := condition()):
            assert time.monotonic() < deadline and self.recorder.poll() is None
            self._executor.spin_once(0.1)
        return result

    def committed(self, topic):
        return read(self.bag)[topic] if (self.bag / "metadata.yaml").exists() else []

    def fault_bag(self, outcome):
        return self.wait(lambda: next(self.faults.glob(f"*-{outcome}/metadata.yaml"), None)).parent

    def _keep_status(self, message):
        (self.status,) = message.status


@pytest.fixture
def sources(new_context, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Sources(new_context(), tmp_path, stack)


def read(folder):
    """By topic, (time in the bag, message), decoded with nothing but the definitions in the bag."""
    found, times_ns = defaultdict(list), []
    with AnyReader([folder]) as reader:
        for connection, time_ns, data in reader.messages():
            found[connection.topic].append((time_ns, reader.deserialize(data, connection.msgtype)))
            times_ns.append(time_ns)
        assert {each.topic: each.msgcount for each in reader.connections if each.msgcount} == {
            topic: len(messages) for topic, messages in found.items()
        }
        assert (reader.start_time, reader.end_time) == (times_ns[0], times_ns[-1] + 1)
    assert times_ns == sorted(times_ns)
    return found


def stamps(messages):
    return [message.header.stamp.sec * NS_PER_S + message.header.stamp.nanosec for _, message in messages]


def outcomes(found):
    return [message.outcome for _, message in found[topics.EPISODE]]


def metadata(folder):
    return yaml.safe_load((folder / "metadata.yaml").read_text(encoding="utf-8"))["rosbag2_bagfile_information"]


def test_a_recording_is_whole_after_ctrl_c(sources):
    sources.send(topics.EPISODE, 1, outcome="force", fault=True)
    sources.start_recorder()
    began_ns = time.time_ns()
    sources.send(topics.EPISODE, began_ns)
    for step in range(4000):
        time.sleep(max(began_ns + period_start_ns(step, 2000) - time.time_ns(), 0) / NS_PER_S)
        sources.send(topics.WRENCH, began_ns + step)
        sources.send(topics.JOINT_STATES, began_ns + step)
        for topic in IMAGE_TOPICS * (step % 66 == 0):
            sources.send(topic, began_ns + step, **VGA)
    sources.recorder.send_signal(signal.SIGINT)
    time.sleep(0.2)
    sources.send(topics.TARGET_POSE, began_ns)
    sources.send(topics.EPISODE, began_ns, outcome="shutdown")
    assert sources.recorder.wait(DEADLINE_S) == 0

    found = read(sources.bag)
    for topic, sent in sources.sent.items():
        assert [time_ns for time_ns in stamps(found[topic]) if time_ns >= began_ns] == sent, topic
    assert found[IMAGE_TOPICS[1]][-1][1].data.tobytes() == VGA["data"].tobytes()
    assert outcomes(found) == ["", "shutdown"]
    assert began_ns < found[topics.EPISODE][0][0] < found[topics.EPISODE][1][0] < time.time_ns()
    assert {path.suffix for path in sources.bag.iterdir()} == {".mcap", ".yaml"}

    custom = metadata(sources.bag)["custom_data"]
    assert (custom["pace_format"], custom["pace_site"]) == ("1", SITE)
    assert custom["pace_bundle_id"] == find_bundle("PegInsert", None).id
    assert known_losses(sources.bag) == {}
    for entry in metadata(sources.bag)["topics_with_message_count"]:
        package, _, name = entry["topic_metadata"]["type"].split("/")
        installed = json.loads((get_package_share_path(package) / "msg" / f"{name}.json").read_text())
        assert entry["topic_metadata"]["type_description_hash"] == installed["type_hashes"][0]["hash_string"]

    (saved,) = sources.faults.iterdir()
    assert saved.name.endswith("-shutdown")
    assert outcomes(read(saved)) == ["", "shutdown"]


def test_a_recording_in_simulated_time_is_readable_after_kill(sources):
    sources.start_recorder(simulated_ns=NS_PER_S)
    sources.simulate(2, 4)
    sources.send(topics.JOINT_STATES, 2 * 10**18)
    sources.wait(lambda: 2 * 10**18 in stamps(sources.committed(topics.JOINT_STATES)))
    sources.wait((sources.bag / ".unfinished" / "piece").exists)
    sources.recorder.kill()
    sources.recorder.wait()

    found = read(sources.bag)
    assert stamps(found[topics.WRENCH])[-200:] == sources.sent[topics.WRENCH]
    assert [time_ns for time_ns, _ in found[topics.WRENCH][-190:]] == sources.sent[topics.WRENCH][-190:]
    assert stamps(found[topics.JOINT_STATES])[-1] == 2 * 10**18
    assert metadata(sources.bag)["duration"]["nanoseconds"] < 3 * NS_PER_S


def test_a_write_error_ends_the_recording_and_not_the_node(sources):
    sources.start_recorder()
    sources.wait(lambda: sources.committed(topics.WRENCH))
    resource.prlimit(sources.recorder.pid, resource.RLIMIT_FSIZE, (500_000, 500_000))
    sources.send(IMAGE_TOPICS[0], time.time_ns(), **VGA)
    sources.wait(lambda: sources.status.level == DiagnosticStatus.ERROR)
    assert "recording stopped" in sources.status.message and "File too large" in sources.status.message

    sources.send(topics.EPISODE, time.time_ns(), outcome="force", fault=True)
    sources.wait(lambda: sources.received(topics.EPISODE))
    sources.recorder.terminate()
    assert sources.recorder.wait(DEADLINE_S) == 0
    assert read(sources.bag)[topics.WRENCH]


def test_the_last_seconds_are_saved_when_an_episode_ends_badly(sources):
    sources.start_recorder(record=False, simulated_ns=NS_PER_S)
    sources.send(topics.EPISODE, NS_PER_S, outcome="timeout")
    sources.send(topics.TARE, NS_PER_S)
    sources.send(topics.EPISODE, NS_PER_S)
    sources.simulate(1, 10)
    sources.send(topics.EPISODE, 10 * NS_PER_S, outcome="force", fault=True)
    sources.send(topics.TARGET_POSE, 10 * NS_PER_S)
    found = read(sources.fault_bag("force"))
    assert stamps(found[topics.WRENCH]) == sources.sent[topics.WRENCH][-500:]
    assert len(found[IMAGE_TOPICS[0]]) == 25
    assert outcomes(found) == ["", "force"]
    assert len(found[topics.TARE]) == len(found[topics.TARGET_POSE]) == 1

    # A killed policy node stays in the graph for a while, and only its silence tells.
    sources.send(topics.EPISODE, 10 * NS_PER_S)
    for _ in range(20):
        sources.send(topics.FEATURES, 10 * NS_PER_S)
    shutil.rmtree(sources.fault_bag("policy_lost"))

    sources.send(topics.EPISODE, 10 * NS_PER_S)
    sources.wait(lambda: sources.received(topics.EPISODE) == 5)
    sources.node.destroy_publisher(sources.publishers[topics.EPISODE])
    sources.fault_bag("policy_lost")

    sources.publishers[topics.EPISODE] = sources.node.create_publisher(Episode, topics.EPISODE, topics.EVENTS)
    sources.send(topics.EPISODE, 10 * NS_PER_S)
    sources.wait(lambda: sources.received(topics.EPISODE) == 6)
    sources.recorder.terminate()
    assert sources.recorder.wait(DEADLINE_S) == 0
    saved = sorted(path.name.rpartition("-")[2] for path in sources.faults.iterdir())
    assert saved == ["force", "policy_lost", "recorder_stopped"]
    assert not sources.bag.exists()


def test_a_bag_never_overwrites_and_leaves_room_on_the_disk(tmp_path, monkeypatch):
    bag = Bag(tmp_path, RECORDED_TOPICS, {})
    with pytest.raises(PaceError, match="never overwrites"):
        Bag(tmp_path, RECORDED_TOPICS, {})
    bag.write([Message(topics.WRENCH, 5, serialize_message(WrenchStamped()))])
    bag.commit({topics.WRENCH: 3})
    with pytest.raises(PaceError, match="cannot write"):
        Bag(tmp_path / "metadata.yaml", RECORDED_TOPICS, {})
    monkeypatch.setattr(bag_module, "RESERVE_BYTES", shutil.disk_usage(tmp_path).total + 1)
    with pytest.raises(PaceError, match="GB free"):
        bag.require_room()
    assert len(read(tmp_path)[topics.WRENCH]) == 1
    assert known_losses(tmp_path) == {topics.WRENCH: 3}


def test_messages_that_overflow_a_queue_are_counted(sources):
    tap = Tap(sources.node, topics.JOINT_STATES, JointState, QoSProfile(depth=3))
    deadline = time.monotonic() + DEADLINE_S
    while not tap.take() and time.monotonic() < deadline:
        sources.send(topics.JOINT_STATES, 0)
    for index in range(1, 11):
        sources.send(topics.JOINT_STATES, index)
    assert sources.publishers[topics.JOINT_STATES].wait_for_all_acked()
    assert [stamp_ns(arrival.data) for arrival in tap.take()] == [8, 9, 10]
    assert tap.lost == 7


@pytest.mark.parametrize("lockstep", [True, False])
def test_the_soak_finds_what_is_missing(lockstep):
    ledger = Ledger(lockstep)

    def add(topic, kind, rate_hz, without, **fields):
        for period in sorted(set(range(rate_hz + 1)) - without):
            ledger.add(topic, serialize_message(kind(header=header(period_start_ns(period, rate_hz)), **fields)))

    add(topics.EPISODE, Episode, 1, set())
    add(topics.WRENCH, WrenchStamped, 300, {7, 8, 9})
    add(topics.JOINT_STATES, JointState, 300, {7})
    add(topics.FEATURES, Features, 15, {3})
    add(topics.STATUS, PolicyStatus, 15, set(), commanded=True)
    add(topics.INCREMENT, PoseIncrement, 15, {4})
    add(topics.TARGET_POSE, PoseStamped, 15, {5})
    lost = ledger.lost({topics.CURRENT_POSE: 4})
    assert lost[topics.WRENCH] == 2 + lockstep and lost[topics.JOINT_STATES] == lockstep
    assert [lost[topic] for topic in (topics.FEATURES, topics.INCREMENT, topics.TARGET_POSE)] == [1, 1, 1]
    assert (lost[topics.STATUS], lost[topics.CURRENT_POSE]) == (0, 4)
