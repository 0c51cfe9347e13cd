"""Whatever ends a goal in mid-contact, the push is released and the outcome is named."""

import math
import signal

import pytest
import rclpy
import safetensors.numpy
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from pace_core.bundle import save_bundle
from pace_core.guard import Fault, Limits
from pace_msgs.action import Assemble
from pace_ros import topics
from pace_sim_bridge.node import SETTLE_TICKS


def drop(message):
    return None


def force_of(newtons):
    def change(message):
        message.wrench.force.z = newtons
        return message

    return change


def nan_joint(message):
    message.position[3] = math.nan
    return message


def from_the_future(message):
    message.header.stamp.sec += 1_000_000
    return message


@pytest.mark.parametrize(
    ("publisher", "change", "outcome", "within_ticks"),
    [
        ("wrench", drop, "stale_force", 1),
        ("wrench", force_of(math.nan), "not_finite", 1),
        ("wrench", force_of(45.0), "force", 1),
        ("joints", from_the_future, "stale_joints", 1),
        ("joints", nan_joint, "not_finite", 1),
        ("image", drop, "stale_features", 4),
    ],
)
def test_bad_input_releases_the_push(start_cell, publisher, change, outcome, within_ticks):
    cell = start_cell("blind")
    cell.push()
    drivers = cell.bridge.drivers
    cell.spoil({"wrench": drivers.wrench, "joints": drivers.joints, "image": drivers.images[1]}[publisher], change)
    assert cell.result(within_ticks).outcome == outcome
    cell.assert_released()


def test_a_dead_encoder_releases_the_push(start_cell, monkeypatch):
    cell = start_cell("blind")
    cell.push()
    cell.processes["encoder_node"].terminate()
    cell.processes["encoder_node"].wait(10)
    monkeypatch.setattr("pace_sim_bridge.pacing.LOCKSTEP_WAIT_S", 0.3)
    assert cell.result(within_ticks=4).outcome == "stale_features"
    cell.assert_released()


def test_cancel_releases_the_push_and_latches_nothing(start_cell):
    cell = start_cell("blind")
    cell.push()
    assert not cell.bridge.reply(cell.bridge.assemble.send_goal_async(Assemble.Goal()), "second goal").accepted
    cell.bridge.reply(cell.goal.cancel_goal_async(), "cancel")
    assert cell.result(within_ticks=0).outcome == "cancelled"
    assert cell.pending.result().status == GoalStatus.STATUS_CANCELED
    cell.assert_released()
    cell.new_scene(1)
    cell.send_goal(time_limit_s=0.2)
    assert cell.result(within_ticks=4).outcome == "timeout"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_releases_the_push(start_cell, number):
    cell = start_cell("blind")
    cell.push()
    cell.processes["policy_node"].send_signal(number)
    assert cell.result(within_ticks=0).outcome == "shutdown"
    cell.assert_released()
    assert cell.processes["policy_node"].wait(10) == 0


def test_a_fault_latches_until_it_is_reset(start_cell):
    cell = start_cell()
    statuses = []
    cell.bridge.create_subscription(DiagnosticArray, topics.DIAGNOSTICS, lambda m: statuses.extend(m.status), 10)
    cell.spoil(cell.bridge.drivers.wrench, force_of(45.0))
    cell.send_goal()
    assert cell.result(within_ticks=1).outcome == "force"
    del cell.bridge.drivers.wrench.publish
    cell.tick(SETTLE_TICKS)
    cell.send_goal()
    assert cell.result(within_ticks=0).outcome == "fault_latched"
    assert cell.targets == []

    def diagnosed():
        return any(each.level == DiagnosticStatus.ERROR and each.message.startswith("force") for each in statuses)

    assert cell.bridge.spin_until(diagnosed, 5.0)
    assert cell.bridge.reply(cell.bridge.reset_fault.call_async(Trigger.Request()), "reset").success
    cell.send_goal(time_limit_s=0.2)
    assert cell.result(within_ticks=4).outcome == "timeout"
    assert cell.targets


def test_nodes_with_different_bundles_send_no_target(start_cell, shipped_bundle, tmp_path):
    manifest = shipped_bundle.manifest.model_copy(update={"limits": Limits(force_n=25)})
    other = save_bundle(tmp_path / "other", manifest, safetensors.numpy.load(shipped_bundle.weights_file))
    cell = start_cell(encoder_bundle=other.folder)
    cell.send_goal()
    assert cell.result(within_ticks=1).outcome == "bundle_mismatch"
    assert cell.targets == []


@pytest.mark.parametrize("intruder", ["joint_state_broadcaster", "cartesian_impedance_controller"])
def test_a_simulation_sends_no_target_beside_a_robot(start_cell, intruder):
    cell = start_cell()
    robot = rclpy.create_node(intruder, context=cell.bridge.context)
    if "controller" in intruder:
        robot.create_subscription(PoseStamped, topics.TARGET_POSE, lambda _: None, 1)
    else:
        robot.create_publisher(JointState, topics.JOINT_STATES, 1)
    cell.bridge.spin_until(lambda: False, 1.0)  # Discovery.
    cell.send_goal()
    result = cell.result(within_ticks=1)
    robot.destroy_node()
    assert result.outcome == "real_robot_present"
    assert intruder in result.message
    assert cell.targets == []


def test_every_fault_of_the_guard_is_an_outcome_of_the_action():
    for fault in set(Fault) - {Fault.NONE}:
        assert getattr(Assemble.Result, fault.name) == fault.name.lower()
