"""The robot's graph. The drivers are scripts in a scratch workspace, and every address is on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from xml.dom.minidom import parseString
from xml.etree import ElementTree

import ament_index_python.resources
import numpy as np
import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions
from ruamel.yaml import YAML
from scipy.spatial.transform import Rotation

from pace_bringup import cores, drivers, network, preflight, view
from pace_bringup.arguments import RealArguments, SimArguments, StandInArguments
from pace_bringup.controllers import impedance_parameters
from pace_bringup.graph import real_graph, sim_graph, stand_in_graph
from pace_bringup.network import LOOPBACK_ENVIRONMENT, private_domain, site_environment
from pace_bringup.nodes import NodeDescription
from pace_bringup.processes import run_graph, started
from pace_core.bundle import find_bundle
from pace_core.errors import PaceError
from pace_core.kinematics import JOINT_NAMES, tool_frame
from pace_core.rig import CAMERA_NAMES, HAND_LENGTH_M
from pace_core.site import load_site
from pace_ros import topics

OURS = ["policy_node", "encoder_node", "arm_setup", "recorder"]
ARM = ["ros2_control_node", "franka_gripper", "robot_state_publisher"]
SENSORS = ["netft_node", "wrist_left", "wrist_right"]
EXECUTABLES = {
    "controller_manager": "ros2_control_node",
    "franka_gripper": "franka_gripper_node",
    "robot_state_publisher": "robot_state_publisher",
    "realsense2_camera": "realsense2_camera_node",
    "netft_driver": "netft_node",
    "other_sensor": "its_node",
    "rviz2": "rviz2",
}
SENSOR = {"rating_n": 145, "rating_nm": 5}
SITE = {
    "robot": {"address": "127.0.0.11"},
    "force_sensor": SENSOR | {"address": "127.0.0.12"},
    "cameras": {"wrist_left": {"serial": "012345678901", "exposure_us": 7000}, "wrist_right": {"serial": "23456789"}},
    "payload": {"mass_kg": 1.1, "centre_m": [0, 0, -0.065]},
}
OTHER_DRIVER = {"package": "other_sensor", "executable": "its_node", "topic": "ft", "arguments": ["--rate", "500"]}
TWO_MACHINES = {"main_pc": "127.0.0.2", "robot_pc": "127.0.0.3"}
SKEWED_TOOL = {"position_m": [0.01, -0.02, 0.17], "xyzw": [0.1, -0.2, 0.4, 0.888819]}
# The joints of Franka's description that PACE touches, and a xacro that only fills in arguments.
DESCRIPTION = """<robot name="fr3" ip="$(arg robot_ip)">
  <link name="base"/><link name="fr3_link8"/><link name="fr3_hand"/><link name="fr3_leftfinger"/>
  <joint name="arm" type="fixed"><parent link="base"/><child link="fr3_link8"/><origin xyz="0 0 0" rpy="0 0 0"/></joint>
  <joint name="fr3_hand_joint" type="fixed">
    <parent link="fr3_link8"/><child link="fr3_hand"/><origin xyz="$(arg xyz_ee)" rpy="$(arg rpy_ee)"/>
  </joint>
  <joint name="finger" type="prismatic"><parent link="fr3_hand"/><child link="fr3_leftfinger"/><limit/></joint>
</robot>"""


class Xacro:
    @staticmethod
    def process_file(path, mappings):
        text = Path(path).read_text()
        for name, value in mappings.items():
            text = text.replace(f"$(arg {name})", value)
        return parseString(text)


class Workspace:
    def __init__(self, root):
        self.root = root
        self.index = root / "share/ament_index/resource_index/packages"
        self.description = root / "share/franka_bringup/urdf/franka_arm.urdf.xacro"
        for folder in (self.index, self.description.parent):
            folder.mkdir(parents=True)
        self.description.write_text(DESCRIPTION)
        for package in (*drivers.ARM_PACKAGES, *EXECUTABLES, "franka_msgs", "controller_manager_msgs"):
            (self.index / package).touch()
        for package, executable in EXECUTABLES.items():
            self.script(package, executable, "exit 1")

    def script(self, package, executable, body):
        path = self.root / "lib" / package / executable
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\ncd '{self.root}'\n{body}\n")
        path.chmod(0o755)

    def node(self, name, body, **options):
        self.script("other_sensor", name, body)
        return NodeDescription("other_sensor", name, {}, third_party=True, **options)

    def site(self, **changes):
        (path := self.root / "site.yaml").write_text(json.dumps(SITE | changes))
        return path

    def graph(self, changes=None, **options):
        """What a launcher would start, by label, once its checks have passed."""
        arguments = RealArguments(site=str(self.site(**changes or {})), **options)
        preflight.preflight(arguments, nodes := real_graph(arguments))
        return {node.label: node for node in nodes}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(ament_index_python.resources, "get_search_paths", lambda: [str(tmp_path)])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "xacro", Xacro)
    monkeypatch.setattr(preflight, "prepare", lambda bundle: (tmp_path / "prepared").touch())
    return Workspace(tmp_path)


@pytest.fixture
def eight_cpus(tmp_path, monkeypatch):
    """Four cores, whose second threads are 4 to 7."""
    for cpu in range(8):
        (folder := tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (folder / "thread_siblings_list").write_text(f"{cpu % 4},{cpu % 4 + 4}\n")
    monkeypatch.setattr(cores, "TOPOLOGY", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)))


def link_frame(urdf, link, angles=()):
    """Position and rotation of a link in the root's frame."""
    joint = ElementTree.fromstring(urdf).find(f"joint/child[@link='{link}']/..")
    if joint is None:
        return np.zeros(3), Rotation.identity()
    position, rotation = link_frame(urdf, joint.find("parent").get("link"), angles)
    xyz, rpy = (np.array(joint.find("origin").get(key).split(), float) for key in ("xyz", "rpy"))
    turn = Rotation.from_euler("z", dict(angles).get(joint.get("name"), 0))
    return position + rotation.apply(xyz), rotation * Rotation.from_euler("xyz", rpy) * turn


@pytest.mark.parametrize(
    ("changes", "options", "labels"),
    [
        ({}, {}, OURS + ARM + SENSORS),
        ({}, {"policy": False}, ["arm_setup", *ARM, *SENSORS]),
        ({}, {"rviz": True}, [*OURS, *ARM, *SENSORS, "rviz2"]),
        ({"robot": {}, "cameras": {}}, {"drivers": False}, OURS),
        ({"robot": {}, "network": TWO_MACHINES}, {}, OURS + SENSORS),
        ({"cameras": {}, "network": TWO_MACHINES}, {"robot_pc": True}, ARM),
    ],
)
@pytest.mark.usefixtures("eight_cpus")
def test_what_starts_and_the_order_in_which_it_stops(workspace, changes, options, labels):
    assert list(workspace.graph(changes, **options)) == labels
    assert (workspace.root / "prepared").exists() == ("policy_node" in labels)


@pytest.mark.parametrize(
    ("changes", "options", "reason"),
    [
        ({"robot": {}, "force_sensor": SENSOR}, {}, "fill in robot.address, force_sensor.address in"),
        ({"cameras": {"wrist_left": {"serial": "123456"}}}, {}, "fill in cameras.wrist_right.serial in"),
        ({"tool": SKEWED_TOOL}, {}, "trained for another rig"),
        ({"payload": {"mass_kg": 0.2, "centre_m": [0, 0, 0]}}, {}, "must include the hand"),
        ({"force_sensor": SENSOR | {"driver": OTHER_DRIVER | {"executable": "typo"}}}, {}, "no executable named typo"),
        ({"force_sensor": SENSOR | {"driver": OTHER_DRIVER | {"package": "../x"}}}, {}, r"missing \(../x\)"),
        ({"force_sensor": SENSOR | {"driver": OTHER_DRIVER | {"topic": "a:=b"}}}, {}, "must be a ROS topic's name"),
        ({"cpus": [7, 8]}, {}, r"names \[8\]"),
        ({"cpus": list(range(8))}, {}, "no CPU is left"),
        ({"network": TWO_MACHINES | {"main_pc": "0.0.0.0"}}, {}, "two machines' own addresses"),
        ({"network": TWO_MACHINES | {"main_pc": "127.0.0.3"}}, {}, "two machines' own addresses"),
        ({}, {"robot_pc": True}, "name both under `network`"),
        ({"network": TWO_MACHINES}, {"robot_pc": True, "dry_run": True}, "to the main PC's launch"),
        ({}, {"use_sim_time": True}, "needs drivers:=false"),
        ({}, {"record": "bag", "policy": False}, "only with the policy"),
    ],
)
@pytest.mark.usefixtures("eight_cpus")
def test_a_mistake_is_refused_before_anything_starts(workspace, changes, options, reason):
    with pytest.raises(PaceError, match=reason):
        workspace.graph(changes, **options)


def test_an_install_that_is_not_as_expected_is_refused(workspace):
    workspace.description.write_text(DESCRIPTION.replace('"base"', '"world"'))
    with pytest.raises(PaceError, match="does not lead from `base`"):
        workspace.graph()
    workspace.description.unlink()
    with pytest.raises(PaceError, match=r"franka_ros2 3\.4\.0 or later"):
        workspace.graph()
    for package in ("crisp_controllers", "netft_driver"):
        (workspace.index / package).unlink()
    with pytest.raises(PaceError, match=r"missing \(crisp_controllers, netft_driver\)"):
        workspace.graph()


def test_a_recording_never_replaces_anything(workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace.root))
    (folder := workspace.root / "bag").mkdir()
    assert workspace.graph(record="~/bag")["recorder"].parameters["record"] == str(folder)
    (folder / "earlier").touch()
    for taken in (folder, folder / "earlier"):
        with pytest.raises(PaceError, match="not an empty folder"):
            workspace.graph(record=str(taken))
        with pytest.raises(PaceError, match="not an empty folder"):
            preflight.preflight(SimArguments(record=str(taken)), [])


def test_pace_up_real_refuses_in_one_line_and_needs_no_simulator(tmp_path):
    script = (
        "import sys; from pace_cli.main import main; status = main();"
        "print(*{'pace_sim', 'pace_training', 'mujoco', 'torch'} & set(sys.modules), end=''); sys.exit(status)"
    )
    command = [sys.executable, "-c", script, "up", "real", f"site:={tmp_path / 'none.yaml'}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "pace robot init" in result.stderr


def test_ros_reads_the_words_as_they_were_meant(workspace):
    nodes = workspace.graph({"force_sensor": SENSOR | {"driver": OTHER_DRIVER}}, record=str(workspace.root / "1e5 'é'"))
    with private_domain() as domain:

        def as_read(label, topic="unused", name=""):
            context = rclpy.Context()
            words = ["executable", *nodes[label].words()]
            rclpy.init(args=words, context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
            node = rclpy.create_node(
                name or label, context=context, automatically_declare_parameters_from_overrides=True
            )
            values = {key: each.value for key, each in node.get_parameters_by_prefix("").items()}
            assert values.items() >= nodes[label].parameters.items()
            found = node.get_fully_qualified_name(), node.resolve_topic_name(topic), values
            node.destroy_node()
            context.shutdown()
            return found

        name, image, camera = as_read("wrist_left", "~/color/image_rect_raw", "camera")
        assert (name, image) == ("/camera/wrist_left", topics.image("wrist_left"))
        assert (camera["serial_no"], camera["depth_module.exposure"]) == ("_012345678901", 7000)
        assert as_read("its_node", "ft")[1] == topics.WRENCH
        assert as_read("robot_state_publisher", "joint_states")[1] == topics.JOINT_STATES
        assert as_read("franka_gripper", "~/grasp", "franka_gripper_node")[1] == "/franka_gripper/grasp"
        assert as_read("recorder")[2]["record"].endswith("1e5 'é'")
        name, _, manager = as_read("ros2_control_node", name="controller_manager")
        impedance = as_read("ros2_control_node", name=topics.IMPEDANCE_CONTROLLER)[2]
        broadcaster = as_read("ros2_control_node", name=topics.POSE_BROADCASTER)[2]
    assert name == topics.MANAGER
    assert {key.removesuffix(".type") for key in manager if key.endswith(".type")} == {
        *topics.STATE_BROADCASTERS,
        topics.POSE_BROADCASTER,
        topics.IMPEDANCE_CONTROLLER,
        topics.GUIDING_CONTROLLER,
    }
    assert manager["joint_state_broadcaster.node_options_args"][-1] == f"joint_states:={topics.JOINT_STATES}"
    for controller in (impedance, broadcaster):
        assert (controller["end_effector_frame"], controller["joints"]) == (topics.TOOL_FRAME, list(JOINT_NAMES))
    # Until the bundle's values replace them, each is positive, of the same type, and pushes less.
    trained = impedance_parameters(find_bundle("PegInsert"))
    assert all(isinstance(impedance[key], float) and impedance[key] > 0 for key in trained)
    for gain, clip in (("task.k_pos_z", "task.error_clip.z"), ("task.k_rot_x", "task.error_clip.rx")):
        assert impedance[gain] * impedance[clip] < trained[gain] * trained[clip]


def test_the_controllers_tool_and_the_hand_are_where_the_site_says(workspace):
    urdf = workspace.graph({"tool": SKEWED_TOOL}, policy=False)["robot_state_publisher"].parameters["robot_description"]
    (tool_m, tool), (hand_m, hand) = link_frame(urdf, topics.TOOL_FRAME), link_frame(urdf, "fr3_hand")
    assert tool_m == pytest.approx(SKEWED_TOOL["position_m"], abs=1e-8)
    assert hand_m + hand.apply([0, 0, HAND_LENGTH_M]) == pytest.approx(tool_m, abs=1e-8)
    assert all(each.approx_equal(Rotation.from_quat(SKEWED_TOOL["xyzw"]), 1e-8) for each in (tool, hand))
    assert 'ip="127.0.0.11"' in urdf
    assert "prismatic" not in urdf


def test_the_sketch_follows_our_kinematics_and_cannot_pass_for_the_real_model(workspace):
    nodes = workspace.graph({"tool": SKEWED_TOOL}, drivers=False, policy=False, rviz=True)
    sketch, q = nodes[view.SKETCH_NODE], np.array([0.3, -0.4, 0.5, -2.0, 0.6, 2.1, -0.7])
    position, rotation = link_frame(
        sketch.parameters["robot_description"], topics.TOOL_FRAME, list(zip(JOINT_NAMES, q, strict=True))
    )
    expected = tool_frame(q[None], load_site(workspace.root / "site.yaml").rig)
    assert position == pytest.approx(expected[0][0], abs=1e-7)
    assert rotation.as_matrix() == pytest.approx(expected[1][0], abs=1e-7)
    for topic in ("/robot_description", "/tf", "/tf_static"):
        assert sketch.remappings[topic] == nodes["rviz2"].remappings[topic] != topic
    assert [(node.label, node.optional) for node in sim_graph(SimArguments(rviz=True))[3:]] == [
        ("rviz2", True),
        (view.SKETCH_NODE, True),
    ]


def test_rviz_is_set_to_our_topics():
    manager = YAML(typ="safe").load(view.CONFIGURATION)["Visualization Manager"]
    shown = {display["Topic"]["Value"] for display in manager["Displays"] if "Topic" in display}
    assert shown == {topics.MARKERS, *map(topics.image, CAMERA_NAMES)}
    assert manager["Global Options"]["Fixed Frame"] == topics.BASE_FRAME


@pytest.mark.parametrize(
    ("cpus", "loop", "rest"), [([], (0, 1, 4, 5), (2, 3, 6, 7)), ([7, 5, 6], (0, 1, 2, 3, 4), (5, 6, 7))]
)
@pytest.mark.usefixtures("eight_cpus")
def test_the_control_loop_has_cores_of_its_own(workspace, cpus, loop, rest):
    nodes = workspace.graph({"cpus": cpus}, rviz=True)
    assert nodes.pop("ros2_control_node").cpus == loop
    assert {node.cpus for node in nodes.values()} == {rest}


def test_everything_stays_on_loopback_unless_a_real_cell_has_two_machines(workspace):
    rehearsal = workspace.graph({"network": TWO_MACHINES}, drivers=False, use_sim_time=True, rviz=True)
    stand_in = stand_in_graph(StandInArguments(site=str(workspace.root / "site.yaml")))
    for node in (*rehearsal.values(), *stand_in, *workspace.graph(rviz=True).values()):
        assert node.environment.items() >= LOOPBACK_ENVIRONMENT.items()


@pytest.mark.parametrize(
    ("robot_pc", "own", "peer"), [(False, "127.0.0.2", "127.0.0.3"), (True, "127.0.0.3", "127.0.0.2")]
)
def test_each_of_two_machines_binds_its_own_address_and_greets_the_other(workspace, robot_pc, own, peer):
    nodes = workspace.graph({"network": TWO_MACHINES}, robot_pc=robot_pc)
    (path,) = {node.environment["FASTRTPS_DEFAULT_PROFILES_FILE"] for node in nodes.values()}
    profile = ElementTree.parse(path)
    assert [each.text for each in profile.findall(".//{*}interfaceWhiteList/{*}address")] == ["127.0.0.1", own]
    assert [each.text for each in profile.findall(".//{*}initialPeersList//{*}address")] == ["127.0.0.1", peer]
    assert profile.find(".//{*}segment_size").text == "33554432"
    with private_domain() as domain, socket.socket(type=socket.SOCK_DGRAM) as listener:
        # The other machine's twentieth process. Only a profile that Fast DDS accepts greets it.
        listener.bind((peer, 7410 + 250 * domain + 2 * 19))
        listener.settimeout(30)
        script = "import rclpy; rclpy.init(); rclpy.create_node('greeter').destroy_node(); rclpy.shutdown()"
        environment = os.environ | next(iter(nodes.values())).environment | {"ROS_DOMAIN_ID": str(domain)}
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        assert listener.recv(4) == b"RTPS"


def test_the_operators_tools_find_out_which_machine_they_are_on(workspace, monkeypatch):
    site = load_site(workspace.site(network=TWO_MACHINES))
    monkeypatch.setattr(network, "_is_here", lambda address: address == site.network.robot_pc)
    assert site_environment(site) == site_environment(site, "robot_pc")
    with pytest.raises(PaceError, match=r"does not have the address 127\.0\.0\.2"):
        workspace.graph({"network": TWO_MACHINES})


def test_only_some_ends_stop_the_graph(workspace):
    setup, window = workspace.node("setup", "exit 0", finishes=True), workspace.node("window", "exit 1", optional=True)
    run_graph([setup, window, workspace.node("worker", "sleep 0.3; touch worked")], {})
    assert (workspace.root / "worked").exists()
    run_graph([setup], {})
    with pytest.raises(PaceError, match="setup ended with status 2"):
        run_graph([workspace.node("worker", "exec sleep 60"), workspace.node("setup", "exit 2", finishes=True)], {})


def test_a_driver_runs_pinned_and_is_stopped_after_those_before_it(workspace):
    body = "trap 'sleep {}; echo $0 >>stopped; exit' TERM; touch ready-$$; for _ in $(seq 1200); do sleep 0.05; done"
    cpu = max(os.sched_getaffinity(0))
    first, second = workspace.node("first", body.format(0.2)), workspace.node("second", body.format(0), cpus=(cpu,))
    with started([first, second], {}) as processes:
        deadline = time.monotonic() + 30
        while len(list(workspace.root.glob("ready-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        assert os.sched_getaffinity(processes["second"].pid) == {cpu}
    assert [Path(line).name for line in (workspace.root / "stopped").read_text().splitlines()] == ["first", "second"]
