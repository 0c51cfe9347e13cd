"""Each fault, injected while the real graph presses a gear onto the stand-in robot's fixture."""

import array
import copy
import math
import signal

import numpy as np
import pytest
import rclpy
import safetensors.numpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rosbags.highlevel import AnyReader

from cells import PUSH_N, SETTLE_TICKS
from pace_core.bundle import find_bundle, save_bundle
from pace_core.guard import Fault, Limits
from pace_core.observation import tool_wrench
from pace_msgs.action import Assemble
from pace_msgs.msg import Features
from pace_ros import topics
from pace_ros.stamps import to_ns, to_stamp

LIMITS = Limits()


def drop(message):
    return None


def frozen():
    first = []

    def change(message):
        first.append(first[0] if first else message)
        repeated = copy.copy(first[0])
        repeated.header = message.header
        return repeated

    return change


def stamped(seconds):
    def change(message):
        message.header.stamp = to_stamp(to_ns(message.header.stamp) + round(seconds * 1e9))
        return message

    return change


def adding(part, axis, amount):
    def change(message):
        vector = getattr(message.wrench, part)
        setattr(vector, axis, getattr(vector, axis) + amount)
        return message

    return change


def nan_joint(message):
    message.position[3] = math.nan
    return message


def default_joints(message):
    """As joint_state_publisher gives them: within the limits, and far from the arm."""
    middles = {"fr3_joint4": -1.6, "fr3_joint6": 2.5}
    message.position = array.array("d", [middles.get(name, 0.0) for name in message.name])
    return message


def assert_fault(cell, outcome, limit_s=0.0):
    """The goal ends within two control periods of the limit, and the push with it."""
    assert cell.result(within_ticks=math.floor(limit_s * 15) + 2).outcome == outcome
    # With no joints to go by, the release is to where the arm was last seen, and it may have moved on since.
    cell.assert_released(within_m=0.012 if outcome in ("frozen_joints", "stale_joints") else 0.003)
    cell.assert_diagnosed(outcome)


@pytest.mark.parametrize(
    ("publisher", "change", "outcome", "limit_s"),
    [
        ("wrench", drop, "stale_force", 0.05),
        ("wrench", frozen(), "frozen_force", 0.1),
        ("wrench", adding("force", "x", 1e7), "absurd_force", 0),
        ("wrench", adding("force", "z", -45), "force", 0.02),
        ("wrench", adding("torque", "z", 5), "torque", 0.02),
        ("wrench", adding("torque", "x", 9.8), "overload", 0.02),
        ("joints", stamped(-0.2), "stale_joints", 0.05),
        ("joints", frozen(), "frozen_joints", 0.1),
        ("joints", nan_joint, "not_finite", 0),
        ("joints", default_joints, "absurd_joints", 0),
        ("image", drop, "stale_features", 0.25),
        ("image", frozen(), "stale_features", 0.25 + 1 / 30),
        ("image", stamped(-0.4), "stale_features", 0),
        ("pose", drop, "no_controller", 0.1),
    ],
)
def test_bad_input_releases_the_push(rehearse, publisher, change, outcome, limit_s):
    cell = rehearse()
    cell.push()
    cell.spoil(cell.drivers.images[1] if publisher == "image" else getattr(cell.drivers, publisher), change)
    assert_fault(cell, outcome, limit_s)


def bundle_with(folder, **limits):
    shipped = find_bundle("GearMesh")
    manifest = shipped.manifest.model_copy(update={"limits": Limits(**limits)})
    return str(save_bundle(folder, manifest, safetensors.numpy.load(shipped.weights_file)).folder)


def test_an_arm_that_is_dragged_out_of_the_workspace_is_let_go(rehearse, tmp_path):
    """Under a low ceiling, since a longer drag is a tracking fault first."""
    cell = rehearse(bundle=bundle_with(tmp_path / "low", workspace_high_m=(0.06, 0.06, -0.009)))
    start_m = cell.push()[2]
    obey, cell.robot.receive = cell.robot.receive, lambda target: None
    while cell.robot.pose[2] < start_m + 0.001:
        assert not cell.pending.done()
        obey(cell.robot.pose + np.r_[0, 0, 0.03, 0, 0, 0])
        cell.tick()
    cell.robot.receive = obey
    assert cell.result(within_ticks=1).outcome == "workspace"
    assert cell.lead_m() < 0.01
    cell.coast(0.6)
    assert cell.force_n() == 0


def test_a_controller_in_another_frame_is_a_tracking_fault(rehearse):
    cell = rehearse()
    cell.push()
    obey = cell.robot.receive
    cell.robot.receive = lambda target: obey(target + np.r_[0, 0, 0.015, 0, 0, 0])
    assert_fault(cell, "tracking", limit_s=1.0)


def test_a_second_publisher_gets_the_controller_started_again(rehearse):
    """The controller then drops our release along with every other target."""
    cell = rehearse()
    cell.push()
    other = rclpy.create_node("teleoperation", context=cell.node.context)
    other.create_publisher(PoseStamped, topics.TARGET_POSE, 1)
    cell.node.spin_until(lambda: False, 1.0)  # Discovery.
    result = cell.result(within_ticks=1)
    assert (result.outcome, "teleoperation" in result.message) == ("second_publisher", True)
    cell.node.spin_until(lambda: False, 0.5)
    cell.coast(0.6)
    other.destroy_node()
    assert cell.force_n() < PUSH_N
    assert cell.robot.is_active(topics.IMPEDANCE_CONTROLLER)


def test_a_dead_encoder_releases_the_push(rehearse, monkeypatch):
    cell = rehearse()
    cell.push()
    cell.processes["encoder_node"].terminate()
    cell.processes["encoder_node"].wait(10)
    monkeypatch.setattr("pace_sim_bridge.pacing.LOCKSTEP_WAIT_S", 0.5)
    assert_fault(cell, "stale_features", LIMITS.feature_age_s)


def test_features_of_another_bundle_release_the_push(rehearse):
    cell = rehearse()
    heard = []
    cell.node.create_subscription(Features, topics.FEATURES, heard.append, 1)
    cell.push()
    cell.processes["encoder_node"].terminate()
    cell.processes["encoder_node"].wait(10)
    impostor = cell.node.create_publisher(Features, topics.FEATURES, 1)
    assert cell.node.spin_until(lambda: impostor.get_subscription_count() >= 3, 10)  # Policy, recorder and this test.
    heard[-1].encoder_id = "another"
    impostor.publish(heard[-1])
    assert_fault(cell, "bundle_mismatch")


def test_nodes_with_different_bundles_send_no_target(rehearse, tmp_path):
    cell = rehearse(changes={"encoder_node": {"bundle": bundle_with(tmp_path / "other", force_n=25)}})
    cell.send_goal()
    assert cell.result(within_ticks=1).outcome == "bundle_mismatch"
    assert cell.targets == []


def test_cancel_releases_the_push_and_latches_nothing(rehearse):
    cell = rehearse()
    cell.push()
    assert not cell.reply(cell.assemble.send_goal_async(Assemble.Goal())).accepted
    cell.reply(cell.goal.cancel_goal_async())
    assert cell.result(within_ticks=0).outcome == "cancelled"
    assert cell.pending.result().status == GoalStatus.STATUS_CANCELED
    cell.assert_released()
    cell.new_scene(1)
    cell.send_goal(time_limit_s=0.2)
    assert cell.result(within_ticks=15).outcome == "timeout"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_releases_the_push(rehearse, number):
    cell = rehearse()
    cell.push()
    cell.processes["policy_node"].send_signal(number)
    assert cell.result(within_ticks=0).outcome == "shutdown"
    cell.assert_released()
    assert cell.processes["policy_node"].wait(10) == 0


def test_the_push_that_a_killed_policy_leaves_is_under_the_limits(rehearse, kill):
    cell = rehearse()
    cell.push()
    while not (cell.node.simulator.truth().seated[0] and cell.force_n() > 3):  # Where the part cannot slide away.
        assert not cell.pending.done()
        cell.tick()
    kill(cell.processes["policy_node"].pid)
    cell.coast(2.0)
    simulator = cell.node.simulator
    pressed = simulator.wrench().values[0].mean(axis=0)
    assert 1 < cell.force_n() < LIMITS.push_n
    cell.node.set_scene(0)
    load = tool_wrench(pressed - simulator.wrench().values[0].mean(axis=0), simulator.rig)
    assert np.linalg.norm(load[3:]) < LIMITS.torque_nm


def test_a_fault_latches_until_it_is_reset_and_leaves_a_bag(rehearse, tmp_path):
    cell = rehearse()
    cell.push()
    cell.spoil(cell.drivers.wrench, adding("force", "z", -45))
    assert_fault(cell, "force")
    cell.mend(cell.drivers.wrench)
    cell.tick(SETTLE_TICKS)
    count = len(cell.targets)
    cell.send_goal()
    assert cell.result(within_ticks=0).outcome == "fault_latched"
    assert len(cell.targets) == count
    assert cell.reset_fault().success
    cell.send_goal(time_limit_s=0.1)
    assert cell.result(within_ticks=15).outcome == "timeout"
    assert len(cell.targets) > count
    cell.tick_until(lambda: list(tmp_path.glob("state/pace/faults/*-force/metadata.yaml")))
    with AnyReader(list(tmp_path.glob("state/pace/faults/*-force"))) as bag:
        assert all(
            bag.topics[topic].msgcount for topic in (topics.WRENCH, topics.TARGET_POSE, topics.image("wrist_left"))
        )


def test_every_fault_of_the_guard_is_an_outcome_of_the_action():
    for fault in set(Fault) - {Fault.NONE}:
        assert getattr(Assemble.Result, fault.name) == fault.name.lower()
        assert fault.advice
