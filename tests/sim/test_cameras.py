import numpy as np
import pytest

from pace_core.frames import TOOL_DOWN
from pace_core.kinematics import tool_pose
from pace_core.observation import cut_views
from pace_core.rig import Rig
from pace_core.task import TASKS
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.parts import assembly_of
from pace_sim.perturbations import parse_perturbations
from pace_sim.simulator import make_simulator

RIG, PEG = Rig(), TASKS[0]


def episode(index=0, perturb=""):
    return draw_episode(PEG, RIG, episode_rng(Stream.VALIDATION, 0, index), parse_perturbations(perturb))


def views(backend, perturb="", full=False):
    simulator = make_simulator(backend, PEG, RIG, perturbations=parse_perturbations(perturb))
    simulator.reset([0], [episode(perturb=perturb)])
    result = cut_views(simulator.frames(full=full), PEG, RIG, 112).astype(int)
    simulator.close()
    return result


def test_rendering_only_the_cut_gives_the_view_of_the_whole_image(backend):
    assert np.abs(views(backend, full=True) - views(backend)).mean() < 5  # The noise alone differs.


@pytest.mark.parametrize("perturb", ["lighting", "background", "camera-shift", "blind"])
def test_a_visual_perturbation_changes_the_views(backend, perturb):
    assert np.abs(views(backend, perturb) - views(backend)).mean() > 6


def test_the_blind_view_moves_with_the_arm_but_is_of_another_scene():
    simulator = make_simulator("mujoco", PEG, RIG, perturbations=parse_perturbations("blind"))
    simulator.reset([0], [episode()])
    before = simulator.fit().offset_m
    simulator.command(tool_pose(simulator.joints().values[:, -1], RIG) + np.array([0, 0, 0.015, 0, 0, 0]))
    simulator.advance(300)
    assert np.linalg.norm(before[0] - before[1]) > 0.003
    assert ((before - simulator.fit().offset_m)[:, 2] > 0.005).all()


def test_images_are_as_old_as_the_delay():
    simulator = make_simulator("mujoco", PEG, RIG, perturbations=parse_perturbations("latency=0.5"))
    simulator.reset([0], [episode(perturb="latency=0.5")])
    before = simulator.landmarks()
    simulator.command(tool_pose(simulator.joints().values[:, -1], RIG) + np.array([0, 0, 0.015, 0, 0, 0]))
    simulator.advance(140)
    np.testing.assert_array_equal(simulator.landmarks(), before)
    simulator.advance(140)
    assert np.abs(simulator.landmarks() - before).max() > 0.003


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_the_cameras_are_7_centimetres_from_the_held_part(task):
    corners = assembly_of(task).held.surface.vertices @ TOOL_DOWN + (0, 0, task.tip_offset_m)
    for camera in RIG.cameras:
        assert np.linalg.norm(corners - camera.mount.position_m, axis=1).min() >= 0.07
