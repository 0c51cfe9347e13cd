"""The rules that every back end must get right, on both its training physics and its fine physics."""

from dataclasses import replace

import numpy as np
import pytest

from pace_core.frames import pose_to_matrix
from pace_core.kinematics import tool_frame, tool_pose
from pace_core.observation import tool_wrench
from pace_core.rig import Rig
from pace_core.task import TASKS, find_task
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.looks import FINISHES
from pace_sim.meshes import rod
from pace_sim.parts import Part, assembly_of, peg_insert
from pace_sim.perturbations import parse_perturbations
from pace_sim.simulator import PHYSICS_RATE_HZ, Simulator, make_engine, make_simulator

RIG = Rig()
STIFFNESS_N_M = RIG.gains.stiffness[0]
PEG, GEAR = find_task("PegInsert"), find_task("GearMesh")
BOTH_PHYSICS = pytest.mark.parametrize("fine", [False, True], ids=["training", "fine"])


class Cell:
    """One arm with nothing drawn at random, its part 1 mm over the mouth."""

    def __init__(self, backend, task=PEG, fine=False, assembly=None, **changes):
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
        engine = make_engine(backend, task, RIG, fine_physics=fine, assembly=assembly)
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
def test_an_aligned_part_seats_and_sinks_under_30_micrometres_at_15_newtons(backend, task, fine):
    cell = Cell(backend, task, fine)
    cell.press()
    assert cell.simulator.truth().force_n[0] == pytest.approx(15, abs=0.5)
    assert cell.simulator.truth().seated[0]
    assert -3e-5 < cell.height_m < 1e-4


@pytest.mark.parametrize("offset_m", [0, 2e-5, 8e-5, 3e-4])
def test_a_peg_that_fits_is_not_caught_at_the_foot_of_the_chamfer(backend, offset_m):
    cell = Cell(backend, start_m=np.array([offset_m, offset_m / 3, 0.001]), part_friction=0.5)
    cell.press(seconds=0.8)
    assert cell.height_m < PEG.travel_m - 0.005


@BOTH_PHYSICS
def test_a_peg_on_the_rim_sinks_under_30_micrometres_and_the_sensor_feels_it(backend, fine):
    cell = Cell(backend, fine=fine, start_m=np.array([0.003, 0, 0.001]), part_friction=1.0)
    cell.press(seconds=2)
    assert abs(cell.height_m - PEG.travel_m) < 1e-4 and cell.height_m > PEG.travel_m - 3e-5
    load = tool_wrench(cell.simulator.wrench().values[0].mean(axis=0), RIG)
    assert load[2] == pytest.approx(-15, abs=0.7)  # The tool's z points down, and the rim pushes up.


@BOTH_PHYSICS
def test_a_peg_a_tenth_of_a_millimetre_wider_than_its_hole_stays_out(backend, fine):
    cell = Cell(backend, fine=fine, assembly=peg_insert(PEG, radius=0.00815))
    cell.press()
    assert cell.height_m > PEG.travel_m - 0.0015


@BOTH_PHYSICS
def test_a_gear_half_a_pitch_off_stays_up(backend, fine):
    cell = Cell(backend, GEAR, fine, start_yaw_rad=GEAR.yaw_period_rad / 2)
    cell.press()
    assert cell.height_m == pytest.approx(0.01, abs=2e-4)


@pytest.mark.parametrize("phase_share", [-0.45, -0.2, 0.3])
def test_one_yaw_meshes_both_neighbours_at_any_phase(backend, phase_share):
    phase = phase_share * GEAR.yaw_period_rad
    cell = Cell(backend, GEAR, mesh_phase_rad=phase, start_yaw_rad=phase + 3 * GEAR.yaw_period_rad)
    cell.press(force_n=3)
    assert cell.simulator.truth().seated[0]


@pytest.mark.parametrize(("yaw_deg", "seats"), [(2, True), (92, True), (20, False)])
def test_the_square_tenon_enters_only_when_turned_to_fit(backend, yaw_deg, seats):
    cell = Cell(backend, find_task("JointAssemble"), start_yaw_rad=np.radians(yaw_deg))
    cell.press(seconds=2)
    assert cell.simulator.truth().seated[0] == seats


@BOTH_PHYSICS
def test_joint_friction_holds_under_2_newtons_and_slips_by_3_and_a_half(backend, fine):
    def first_joint_slip(force_n):
        cell = Cell(
            backend, fine=fine, joint_friction_scale=np.r_[1, np.full(6, 10)]
        )  # So that no other joint slips first.
        cell.hold([0, force_n / STIFFNESS_N_M, 0, 0, 0, 0], 2)
        return abs(cell.simulator.configurations()[0, 0])

    assert first_joint_slip(1.9) < 1e-5
    assert first_joint_slip(3.5) > 3e-4


@BOTH_PHYSICS
def test_a_small_step_never_moves_the_arm(backend, fine):
    path = Cell(backend, fine=fine, joint_friction_scale=np.ones(7)).hold([0.0005, 0.0005, 0.0005, 0, 0, 0], 2)
    assert np.abs(path[:, :3]).max() < 1e-5


def test_the_grasp_gives_like_a_10_kilonewton_spring(backend):
    cell = Cell(backend, start_m=np.array([0.012, 0, 0.001]))
    cell.press(seconds=2)
    assert cell.simulator.configurations()[0, 9] == pytest.approx(-15 / 1e4, rel=0.05)


@pytest.mark.parametrize("axis", range(6))
def test_the_training_controller_steps_within_5_percent_of_the_exact_law(backend, axis):
    """The reference is the same for every back end: the exact law on MuJoCo's fine physics."""
    step = np.eye(6)[axis] * (0.006 if axis < 3 else 0.02)
    clear = {"start_m": np.array([0, 0, 0.03]), "joint_friction_scale": np.full(7, 0.1)}
    quick = Cell(backend, **clear).hold(step, 0.8)[:, axis]
    exact = Cell("mujoco", fine=True, **clear).hold(step, 0.8)[:, axis]
    assert exact[-1] > 0.6 * step[axis]
    assert np.abs(quick - exact).max() < 0.05 * step[axis]


@BOTH_PHYSICS
def test_the_error_clip_bounds_the_push_of_a_far_target(backend, fine):
    cell = Cell(backend, fine=fine, start_m=np.array([0.012, 0, 0.0001]), part_friction=1.0)
    cell.hold([0, 0, -0.2, 0, 0, 0], 1.5)
    assert 15 < cell.simulator.truth().force_n[0] < 20


def test_the_sensor_bears_the_weight_of_the_hand_until_it_is_zeroed(backend):
    cell = Cell(backend, wrench_bias=np.array([0.4, 0, 0, 0, 0, 0]))
    simulator = cell.simulator
    raw = simulator.engine.place(np.array([0]), [simulator.episodes[0]], simulator.configurations()[:, :7])
    assert raw.wrench[0, 0, 2] == pytest.approx(9.81 * 0.99, rel=0.02)
    cell.hold(np.zeros(6), 0.3)
    readings = simulator.wrench().values[0]
    np.testing.assert_allclose(readings.mean(axis=0)[:3], [0.4, 0, 0], atol=0.1)
    assert readings[:, :3].std(axis=0) == pytest.approx(0.2, rel=0.3)


def test_a_command_waits_for_its_delay(backend):
    path = Cell(backend, command_delay_s=0.03).hold([0, 0, 0.005, 0, 0, 0], 0.1)[:, 2]
    assert abs(path[0]) < 1e-8 and path[-1] > 1e-4


def test_a_sideways_push_is_read_in_the_sensors_frame_and_about_its_origin(backend):
    cell = Cell(backend, start_m=np.array([0, 0, -0.02]), start_yaw_rad=0.5)
    lead_m = 0.007 - cell.hold([0.007, 0, 0, 0, 0, 0], 1.5)[-1, 0]
    assert lead_m > 0.005  # The hole stops the peg.
    load = tool_wrench(cell.simulator.wrench().values[0].mean(axis=0), RIG)
    np.testing.assert_allclose(pose_to_matrix(cell.pose) @ load[:3], [-lead_m * STIFFNESS_N_M, 0, 0], atol=0.3)
    lever_m = np.cross(load[:3], load[3:])[2] / (load[:3] @ load[:3])
    assert PEG.tip_offset_m - 0.021 < lever_m < PEG.tip_offset_m + 0.001  # Somewhere along the 20 mm in the hole.


@pytest.mark.parametrize("friction", [0.25, 0.6])
def test_a_dragged_part_meets_its_episodes_friction(backend, friction):
    cell = Cell(backend, start_m=np.array([0.04, 0, -PEG.travel_m - 0.0055]), part_friction=friction)
    for tick in range(30):
        cell.hold([0.0004 * tick, 0, -0.007, 0, 0, 0], 1 / 15)
    force = pose_to_matrix(cell.pose) @ tool_wrench(cell.simulator.wrench().values[0].mean(axis=0), RIG)[:3]
    assert -force[0] / force[2] == pytest.approx(friction, rel=0.15)
    assert cell.simulator.truth().force_n[0] == pytest.approx(np.linalg.norm(force), rel=0.1)


@pytest.mark.parametrize("heading_rad", [0, 0.8, 1.6])
def test_a_pressed_part_sticks_until_the_pull_reaches_its_friction(backend, heading_rad):
    cell = Cell(backend, start_m=np.array([0.012, 0, 0.001]), part_friction=0.6)
    cell.press(force_n=10, seconds=1.5)
    sunk_m, start_m, shares = cell.pose[2] - cell.start[2] - 10 / STIFFNESS_N_M, cell.simulator.truth().tip_m, []
    for pull_m in np.arange(45) * 0.0003:
        cell.hold([pull_m * np.cos(heading_rad), pull_m * np.sin(heading_rad), sunk_m, 0, 0, 0], 1 / 15)
        force = pose_to_matrix(cell.pose) @ tool_wrench(cell.simulator.wrench().values[0, -20:].mean(axis=0), RIG)[:3]
        shares.append(np.hypot(*force[:2]) / force[2])
        if np.linalg.norm(cell.simulator.truth().tip_m - start_m) > 3e-4:
            break
    # PhysX limits friction along each of two axes, so between them it holds more.
    most = np.abs([np.cos(heading_rad), np.sin(heading_rad)]).sum() if backend == "isaaclab" else 1
    assert 0.85 < max(shares) / 0.6 < 1.15 * most


def test_a_steady_pull_moves_the_tool_as_far_as_the_stiffness_allows(backend):
    pull_n = np.array([0.6, -0.5, 0.4])
    path = Cell(backend, start_m=np.array([0, 0, 0.03]), pull_n=pull_n).hold(np.zeros(6), 1.5)
    np.testing.assert_allclose(path[-1, :3], pull_n / STIFFNESS_N_M, rtol=0.05)


def drawn_cells(backend, count=3):
    simulator = make_simulator(backend, PEG, RIG, count)
    episodes = [draw_episode(PEG, RIG, episode_rng(Stream.VALIDATION, 0, index)) for index in range(count)]
    simulator.reset(range(count), episodes)
    simulator.command(
        tool_pose(simulator.configurations()[:, :7], RIG) + np.array([0.01, -0.01, 0.01, 0.04, 0.04, 0.04])
    )
    return simulator


def test_the_engines_tool_pose_is_that_of_the_forward_kinematics(backend):
    simulator = drawn_cells(backend)
    for _ in range(2):
        expected = tool_frame(simulator.configurations()[:, :7], RIG)
        for computed, wanted in zip(simulator.engine.tool_frames(np.arange(3)), expected, strict=True):
            np.testing.assert_allclose(computed, wanted, atol=5e-6)
        simulator.advance(60)


def test_a_cell_that_is_left_out_waits(backend):
    def after(*turns):
        simulator = drawn_cells(backend)
        for ids in turns:
            simulator.advance(20, np.array(ids))
        return simulator.configurations()

    np.testing.assert_allclose(after([0, 1, 2], [1], [0, 2]), after([0, 1, 2], [0, 1, 2]), atol=2e-5)


def test_a_cell_that_was_left_out_still_has_its_fixed_part(backend):
    simulator = drawn_cells(backend)
    simulator.advance(20, np.array([1]))
    simulator.command(tool_pose(simulator.configurations()[:, :7], RIG) - np.array([0, 0, 0.1, 0, 0, 0]))
    simulator.advance(600)
    assert (simulator.truth().force_n > 5).all()


@pytest.mark.parametrize("full", [False, True])
def test_a_known_point_lands_on_its_pixel(backend, full):
    parts = assembly_of(PEG)
    dot = Part(rod(0.002, -1e-4, 1e-4), parts.held.pieces)
    drawn = draw_episode(PEG, RIG, episode_rng(Stream.VALIDATION, 0, 0), parse_perturbations("camera-shift"))
    looks = replace(
        drawn.optics.looks,
        colours=np.array([[finish == "held"] * 3 for finish in FINISHES], float),
        textures=np.zeros(len(FINISHES), int),
        gloss=np.zeros(len(FINISHES)),
        gamma=1.0,
        noise=0.0,
    )
    simulator = Simulator(make_engine(backend, PEG, RIG, assembly=replace(parts, held=dot)), PEG, RIG, 1)
    simulator.reset([0], [replace(drawn, optics=replace(drawn.optics, looks=looks))])
    for frames, landmarks in zip(simulator.frames(full=full), simulator.landmarks()[0], strict=True):
        brightness = frames.pixels[0].sum(axis=-1)
        row, column = (np.average(axis, weights=brightness) for axis in np.indices(brightness.shape))
        np.testing.assert_allclose([column, row], frames.intrinsics.project(landmarks[0]), atol=0.35)
    simulator.close()
