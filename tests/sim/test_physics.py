"""The rules that a simulator must get right, on both the training physics and the fine physics."""

from dataclasses import replace

import numpy as np
import pytest

from pace_core.kinematics import tool_pose
from pace_core.observation import tool_wrench
from pace_core.rig import Rig
from pace_core.task import TASKS, find_task
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.parts import peg_insert
from pace_sim.simulator import PHYSICS_RATE_HZ, Simulator, make_engine

RIG = Rig()
STIFFNESS_N_M = RIG.gains.stiffness[0]
PEG, GEAR = find_task("PegInsert"), find_task("GearMesh")
BOTH_PHYSICS = pytest.mark.parametrize("fine", [False, True], ids=["training", "fine"])


class Cell:
    """One arm with nothing drawn at random, its part 1 mm over the mouth."""

    def __init__(self, task=PEG, fine=False, assembly=None, **changes):
        plain = {
            "fixed_pose": np.r_[RIG.fixture_m, 0, 0, 0],
            "mesh_phase_rad": 0.0,
            "start_m": np.array([0, 0, 0.001]),
            "start_yaw_rad": 0.0,
            "elbow_rad": 0.0,
            "pull_n": np.zeros(3),
            "grasp_shift_m": np.zeros(3),
            "grasp_turn_rad": np.zeros(3),
            "part_friction": 0.25,
            "stiffness_scale": np.ones(6),
            "damping_scale": np.ones(6),
            "joint_friction_scale": np.zeros(7),
            "command_delay_s": 0.0,
            "wrench_bias": np.zeros(6),
        }
        episode = replace(draw_episode(task, RIG, episode_rng(Stream.VALIDATION, 0, 0)), **plain | changes)
        engine = make_engine("mujoco", task, RIG, fine_physics=fine, assembly=assembly)
        self.simulator = Simulator(engine, task, RIG, 1)
        self.simulator.reset([0], [episode])
        self.start = self.pose

    @property
    def pose(self):
        return tool_pose(self.simulator.configurations()[:, :7], RIG)[0]

    @property
    def height_m(self):
        return -self.simulator.truth().offset_m[0, 2]

    def hold(self, shift, seconds):
        """Aim at the start pose plus `shift`, and return the path."""
        self.simulator.command((self.start + shift)[None])
        path = []
        for _ in range(round(seconds * PHYSICS_RATE_HZ / 5)):
            self.simulator.advance(5)
            path.append(self.pose - self.start)
        return np.array(path)

    def press(self, force_n=15.0, seconds=3.0):
        """Sink at 20 mm/s until the lead pushes with `force_n`."""
        depth_m = 0.0
        for _ in range(round(seconds * 10)):
            depth_m = min(depth_m + 0.002, self.start[2] - self.pose[2] + force_n / STIFFNESS_N_M)
            self.hold([0, 0, -depth_m, 0, 0, 0], 0.1)


@BOTH_PHYSICS
@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_an_aligned_part_seats_and_sinks_under_30_micrometres_at_15_newtons(task, fine):
    cell = Cell(task, fine)
    cell.press()
    assert cell.simulator.truth().force_n[0] == pytest.approx(15, abs=0.5)
    assert cell.simulator.truth().seated[0]
    assert -3e-5 < cell.height_m < 1e-4


@BOTH_PHYSICS
def test_a_peg_on_the_rim_sinks_under_30_micrometres_and_the_sensor_feels_it(fine):
    cell = Cell(fine=fine, start_m=np.array([0.003, 0, 0.001]), part_friction=1.0)
    cell.press(seconds=2)
    assert abs(cell.height_m - PEG.travel_m) < 1e-4 and cell.height_m > PEG.travel_m - 3e-5
    load = tool_wrench(cell.simulator.wrench().values[0].mean(axis=0), RIG)
    assert load[2] == pytest.approx(-15, abs=0.7)  # The tool's z points down, and the rim pushes up.


@BOTH_PHYSICS
def test_a_peg_a_tenth_of_a_millimetre_wider_than_its_hole_stays_out(fine):
    cell = Cell(fine=fine, assembly=peg_insert(PEG, radius=0.00815))
    cell.press()
    assert cell.height_m > PEG.travel_m - 0.0015


@BOTH_PHYSICS
def test_a_gear_half_a_pitch_off_stays_up(fine):
    cell = Cell(GEAR, fine, start_yaw_rad=GEAR.yaw_period_rad / 2)
    cell.press()
    assert cell.height_m == pytest.approx(0.01, abs=2e-4)


@pytest.mark.parametrize("phase_share", [-0.45, -0.2, 0.3])
def test_one_yaw_meshes_both_neighbours_at_any_phase(phase_share):
    phase = phase_share * GEAR.yaw_period_rad
    cell = Cell(GEAR, mesh_phase_rad=phase, start_yaw_rad=phase + 3 * GEAR.yaw_period_rad)
    cell.press(force_n=3)
    assert cell.simulator.truth().seated[0]


@pytest.mark.parametrize(("yaw_deg", "seats"), [(2, True), (92, True), (20, False)])
def test_the_square_tenon_enters_only_when_turned_to_fit(yaw_deg, seats):
    cell = Cell(find_task("JointAssemble"), start_yaw_rad=np.radians(yaw_deg))
    cell.press(seconds=2)
    assert cell.simulator.truth().seated[0] == seats


@BOTH_PHYSICS
def test_joint_friction_holds_under_2_newtons_and_slips_by_3_and_a_half(fine):
    def first_joint_slip(force_n):
        cell = Cell(fine=fine, joint_friction_scale=np.r_[1, np.full(6, 10)])  # So that no other joint slips first.
        cell.hold([0, force_n / STIFFNESS_N_M, 0, 0, 0, 0], 2)
        return abs(cell.simulator.configurations()[0, 0])

    assert first_joint_slip(1.9) < 1e-5
    assert first_joint_slip(3.5) > 3e-4


@BOTH_PHYSICS
def test_a_small_step_never_moves_the_arm(fine):
    path = Cell(fine=fine, joint_friction_scale=np.ones(7)).hold([0.0005, 0.0005, 0.0005, 0, 0, 0], 2)
    assert np.abs(path[:, :3]).max() < 1e-5


def test_the_grasp_gives_like_a_10_kilonewton_spring():
    cell = Cell(start_m=np.array([0.012, 0, 0.001]))
    cell.press(seconds=2)
    assert cell.simulator.configurations()[0, 9] == pytest.approx(-15 / 1e4, rel=0.05)


@pytest.mark.parametrize("axis", range(6))
def test_the_training_controller_steps_within_5_percent_of_the_exact_law(axis):
    step = np.eye(6)[axis] * (0.006 if axis < 3 else 0.02)
    quick, exact = (
        Cell(fine=fine, start_m=np.array([0, 0, 0.03]), joint_friction_scale=np.full(7, 0.1)).hold(step, 0.8)[:, axis]
        for fine in (False, True)
    )
    assert exact[-1] > 0.6 * step[axis]
    assert np.abs(quick - exact).max() < 0.05 * step[axis]


@BOTH_PHYSICS
def test_the_error_clip_bounds_the_push_of_a_far_target(fine):
    cell = Cell(fine=fine, start_m=np.array([0.012, 0, 0.0001]), part_friction=1.0)
    cell.hold([0, 0, -0.2, 0, 0, 0], 1.5)
    assert 15 < cell.simulator.truth().force_n[0] < 20


def test_the_sensor_bears_the_weight_of_the_hand_until_it_is_zeroed():
    cell = Cell(wrench_bias=np.array([0.4, 0, 0, 0, 0, 0]))
    simulator = cell.simulator
    raw = simulator.engine.place(np.array([0]), [simulator.episodes[0]], simulator.configurations()[:, :7])
    assert raw.wrench[0, 0, 2] == pytest.approx(9.81 * 0.99, rel=0.02)
    cell.hold(np.zeros(6), 0.3)
    readings = simulator.wrench().values[0]
    np.testing.assert_allclose(readings.mean(axis=0)[:3], [0.4, 0, 0], atol=0.1)
    assert readings[:, :3].std(axis=0) == pytest.approx(0.2, rel=0.3)


def test_a_command_waits_for_its_delay():
    path = Cell(command_delay_s=0.03).hold([0, 0, 0.005, 0, 0, 0], 0.1)[:, 2]
    assert abs(path[0]) < 1e-8 and path[-1] > 1e-4
