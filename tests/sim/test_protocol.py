import numpy as np
import pytest
from scipy.stats import binomtest

from pace_core.errors import PaceError
from pace_core.frames import turn
from pace_core.guard import Fault
from pace_core.kinematics import tool_pose
from pace_core.results import summarise, wilson_interval
from pace_core.rig import Rig
from pace_core.task import TASKS
from pace_sim.episode import Stream, draw_episode, episode_rng, evaluation_episode
from pace_sim.perturbations import Perturbations, parse_perturbations
from pace_sim.scoring import judge
from pace_sim.simulator import make_simulator
from pace_sim.truth import Truth
from pace_training.randomisation import training_episode
from pace_training.recipes import RECIPES
from pace_training.run import Settings

RIG, PEG = Rig(), TASKS[0]


def assert_fills(values, low, high):
    values, slack = np.array(values), 0.05 * np.subtract(high, low)
    assert (values.min(axis=0) >= np.subtract(low, 1e-6)).all() and (values.min(axis=0) <= low + slack).all()
    assert (values.max(axis=0) <= np.add(high, 1e-6)).all() and (values.max(axis=0) >= high - slack).all()


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_episodes_fill_the_ranges_of_the_protocol(task):
    episodes = [evaluation_episode(task, RIG, 0, index) for index in range(300)]
    simulator = make_simulator("mujoco", task, RIG, len(episodes))
    simulator.reset(range(len(episodes)), episodes)
    truth, yaws = simulator.truth(), tool_pose(simulator.configurations()[:, :7], RIG)[:, 5]
    assert_fills(-turn(truth.offset_m, yaws) - (0, 0, task.travel_m), (-0.02, -0.02, 0.01), (0.02, 0.02, 0.03))
    assert_fills([each.fixed_pose[:3] for each in episodes], (0.5, -0.05, 0.03), (0.6, 0.05, 0.07))
    if task.yaw_is_seen:
        assert_fills(truth.yaw_error_rad, -np.pi / 4, np.pi / 4)
    ranges = {
        "elbow_rad": (-0.2, 0.2),
        "grasp_shift_m": ((-0.003, 0, -0.003), (0.003, 0, 0.003)),
        "part_friction": (0.25, 1),
        "stiffness_scale": (0.75, 1.25),
        "damping_scale": (0.75, 1.25),
        "joint_friction_scale": (0.25, 1),
        "image_delay_s": (0, 0.04),
        "command_delay_s": (0, 0.03),
    }
    for name, (low, high) in ranges.items():
        assert_fills([getattr(each, name) for each in episodes], low, high)


def test_no_two_purposes_draw_the_same_episode():
    assert len({draw_episode(PEG, RIG, episode_rng(stream, 0, 0)).noise_seed for stream in Stream}) == len(Stream)


def test_perturbations_add_their_usual_amounts_to_the_same_episode():
    plain = evaluation_episode(PEG, RIG, 3, 7)
    moved = evaluation_episode(PEG, RIG, 3, 7, parse_perturbations("camera-shift,ft-bias,latency,stiffness,tilt"))
    shifts = np.linalg.norm(moved.optics.camera_shifts_m - plain.optics.camera_shifts_m, axis=1)
    assert sorted(shifts) == pytest.approx([0, 0.02])
    assert np.linalg.norm(moved.wrench_bias - plain.wrench_bias) == pytest.approx(2)
    assert moved.image_delay_s - plain.image_delay_s == pytest.approx(0.066)
    assert moved.stiffness_scale == pytest.approx(0.8 * plain.stiffness_scale)
    assert np.degrees(np.linalg.norm(moved.fixed_pose - plain.fixed_pose)) == pytest.approx(0.5)
    np.testing.assert_array_equal(moved.start_m, plain.start_m)


def test_training_never_shows_the_looks_of_the_perturbations():
    settings, rng = Settings.of(PEG, RECIPES["fast"]), np.random.default_rng(0)
    trained = [training_episode(settings, rng).optics.looks for _ in range(1000)]
    assert not any(looks.shadows or looks.clutter is not None for looks in trained)
    last_texture = max(looks.textures.max() for looks in trained)
    for index in range(50):
        looks = evaluation_episode(PEG, RIG, 0, index, parse_perturbations("lighting,background")).optics.looks
        assert looks.shadows and looks.textures.max() > last_texture


def test_perturbations_are_read_as_people_type_them():
    assert parse_perturbations(" Blind, FT_bias = 3 ,") == Perturbations(blind=True, ft_bias=3)


@pytest.mark.parametrize("text", ["fog", "latency=soon", "latency=-1", "ft-bias=nan", "blind,blind", "ft-bias=2,5"])
def test_a_bad_perturbation_is_refused(text):
    with pytest.raises(PaceError, match="perturbation"):
        parse_perturbations(text)


def test_the_verdicts_and_their_summary():
    offsets = np.array([[0, 0, -0.0009], [0, 0, -0.0011], [0, 0, -0.025]])
    truth = Truth(offsets, offsets, np.zeros(3), np.array([True, True, False]), np.zeros(3), np.full(3, 9.0))
    outcomes = [
        judge(truth, 0, True, Fault.NONE, 2),
        judge(truth, 0, False, Fault.NONE, 10),
        judge(truth, 0, True, Fault.FORCE, 1),
        judge(truth, 1, True, Fault.NONE, 1),
        judge(truth, 1, False, Fault.NONE, 10),
        judge(truth, 2, False, Fault.NONE, 10),
    ]
    summary = summarise(outcomes)
    assert [summary[key] for key in ("successes", "time_median_s", "false_done", "missed_done")] == [2, 6, 1, 1]
    assert summary["failures"] == {"fault_force": 1, "false_done": 1, "jammed": 1, "never_entered": 1}


@pytest.mark.parametrize(("successes", "trials"), [(0, 5), (97, 100), (300, 300)])
def test_the_interval_is_wilsons(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-6)
