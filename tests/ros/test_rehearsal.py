"""The real graph against the stand-in robot: its start, a whole assembly, and simulations beside it."""

import os
import subprocess
import sys

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState

from pace_core.guard import Limits
from pace_msgs.msg import PoseIncrement
from pace_ros import topics
from test_faults import stamped

WHOLE_GOAL_TICKS = 320


def moved_m(cell, start):
    return np.linalg.norm((cell.robot.pose - start)[:3])


def test_the_arm_stands_still_until_asked_and_then_meshes_the_gear(rehearse):
    cell = rehearse(truth={"force_sensor.sign": -1})
    settings, start = cell.robot.settings, cell.robot.pose
    assert (settings["task.k_pos_z"], settings["task.d_pos_z"], settings["nullspace.damping"]) == (900, 130, 2)
    assert settings["task.error_clip.z"] * settings["task.k_pos_z"] < Limits().push_n
    assert min(settings["upper_force_thresholds_nominal"][:3]) > Limits().force_n
    cell.tick(15)
    assert cell.targets == [] and moved_m(cell, start) < 0.001  # It would sag by 6 mm if the payload were not set.
    start = cell.robot.pose
    cell.send_goal()
    result = cell.result(WHOLE_GOAL_TICKS)
    np.testing.assert_allclose(cell.targets[0], start, atol=1e-4)
    truth = cell.node.simulator.truth()
    assert (result.outcome, truth.seated[0]) == ("done", True)
    assert result.peak_force_n == pytest.approx(truth.peak_force_n[0], abs=1.5)
    cell.assert_released()


def test_stamps_from_another_clock_are_reported_and_stop_nothing(rehearse):
    cell = rehearse("PegInsert")
    cell.spoil(cell.drivers.images[0], stamped(1.5e9))
    cell.spoil(cell.drivers.wrench, stamped(4260))
    cell.send_goal()
    assert cell.result(WHOLE_GOAL_TICKS).outcome == "done"
    assert cell.node.simulator.truth().seated[0]
    assert cell.node.spin_until(
        lambda: any("stamped +4260" in each.value for status in cell.statuses for each in status.values), 10
    )


def test_a_quarter_of_the_speed_is_slower_and_still_seats(rehearse):
    cell = rehearse("PegInsert", speed=0.25)
    cell.send_goal()
    assert cell.result(2 * WHOLE_GOAL_TICKS).outcome == "done"
    assert cell.node.simulator.truth().seated[0]
    steps_m = np.abs(np.diff(cell.targets[:-1], axis=0)[:, :3])
    assert 0.0005 < steps_m.max() <= 0.25 * 0.006 * np.sqrt(2) + 1e-6


def test_a_dry_run_computes_and_commands_nothing(rehearse):
    cell = rehearse(dry_run=True)
    increments, start = [], cell.robot.pose
    cell.node.create_subscription(PoseIncrement, topics.INCREMENT, increments.append, 10)
    cell.send_goal(time_limit_s=1.5)
    assert cell.result(within_ticks=35).outcome == "timeout"
    assert any(abs(each.z) > 0.001 for each in increments)
    assert not cell.node.count_publishers(topics.TARGET_POSE)
    assert not cell.robot.is_moving and not cell.robot.settings and moved_m(cell, start) < 0.001


def test_nothing_is_sent_while_the_controller_has_another_tool(rehearse):
    cell = rehearse(belief={"tool.position_m": [0, 0, 0.1441]})
    cell.send_goal()
    result = cell.result(within_ticks=1)
    assert (result.outcome, "0.7 mm" in result.message) == ("kinematics_mismatch", True)
    assert cell.targets == []


def test_a_start_outside_the_trained_joint_ranges_says_which_way_to_move(rehearse):
    cell = rehearse(truth={"fixture_m": [0.5, 0.3, 0.05]}, belief={})
    cell.send_goal()
    result = cell.result(within_ticks=1)
    assert result.outcome == "bad_start"
    assert "fr3_joint1" in result.message and "mm right" in result.message
    assert cell.targets == []


def test_simulations_started_beside_the_robot_never_move_it(rehearse):
    cell = rehearse("PegInsert")
    start = cell.robot.pose
    launch = cell.pace("up", "sim", "episodes:=1")
    assert launch.returncode == 2 and "ROS_DOMAIN_ID" in launch.stderr
    demo = cell.pace("demo", "--episodes", "1")
    assert demo.returncode == 0 and "1/1 assembled" in demo.stderr
    assert cell.targets == [] and moved_m(cell, start) < 0.001


@pytest.mark.parametrize("intruder", ["joint_state_broadcaster", "cartesian_impedance_controller"])
def test_a_simulation_sends_no_target_once_a_robot_appears(start_cell, intruder):
    cell = start_cell()
    robot = rclpy.create_node(intruder, context=cell.node.context)
    if "controller" in intruder:
        robot.create_subscription(PoseStamped, topics.TARGET_POSE, lambda _: None, 1)
    else:
        robot.create_publisher(JointState, topics.JOINT_STATES, 1)
    cell.node.spin_until(lambda: False, 1.0)  # Discovery.
    cell.send_goal()
    result = cell.result(within_ticks=1)
    robot.destroy_node()
    assert (result.outcome, intruder in result.message) == ("real_robot_present", True)
    assert cell.targets == []


def test_a_launch_without_a_site_file_says_how_to_make_one(tmp_path):
    command = [sys.executable, "-m", "pace_cli", "up", "real", "task:=GearMesh"]
    done = subprocess.run(command, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "pace robot init" in done.stderr
