import copy
from dataclasses import replace

import numpy as np
import pytest

from pace_core.bundle import SHIPPED, find_bundle
from pace_core.observation import Sensors
from pace_core.perception import Perception
from pace_core.policy import Policy
from pace_core.rig import Intrinsics
from pace_core.task import TASKS
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.simulator import make_simulator
from pace_training.evaluation import Evaluator

EACH_TASK = pytest.mark.parametrize("name", [task.name for task in TASKS])


def episodes(bundle, count):
    return [
        draw_episode(bundle.task, bundle.rig, episode_rng(Stream.VALIDATION, 1000, index)) for index in range(count)
    ]


@EACH_TASK
def test_the_tuned_path_acts_as_the_fp32_reference_does(name):
    bundle, count = find_bundle(name), 4
    simulator = make_simulator("mujoco", bundle.task, bundle.rig, count)
    simulator.reset(range(count), episodes(bundle, count))
    tuned, reference = Perception(bundle, count), Perception(bundle, count, runtime="reference")
    policy, twin = Policy(bundle, count), Policy(bundle, count, "reference")
    policy.start(simulator.joints().values[:, -1])
    actions = []
    for _ in range(20):
        sensors = simulator.sensors()
        twin.commander = copy.deepcopy(policy.commander)  # Both decide from the same past.
        decision = policy.step(tuned.step(sensors))
        actions.append([decision.action, twin.step(reference.step(sensors)).action])
        simulator.command(decision.target)
        simulator.advance()
    simulator.close()
    ours, theirs = np.swapaxes(actions, 0, 1)
    assert theirs.std() > 0.2
    assert np.abs(ours - theirs).mean() < 0.02
    assert np.abs(ours - theirs).max() < 0.25


def test_a_large_image_scaled_down_gives_the_estimate_of_a_small_one():
    bundle, count = find_bundle("PegInsert"), 8
    lens = Intrinsics(width=1280, height=720, fx=660, fy=660, cx=639.5, cy=359.5)
    cameras = tuple(camera.model_copy(update={"intrinsics": lens}) for camera in bundle.rig.cameras)
    offsets = []
    for rig in (bundle.rig, bundle.rig.model_copy(update={"cameras": cameras})):
        simulator = make_simulator("mujoco", bundle.task, rig, count)
        simulator.reset(range(count), [replace(each, start_m=each.start_m / 10) for each in episodes(bundle, count)])
        sensors = Sensors(simulator.frames(full=True), simulator.wrench(), simulator.joints())
        offsets.append(Perception(bundle, count).step(sensors).offset)
        simulator.close()
    assert np.abs(offsets[1] - offsets[0]).mean() < 0.0003


@EACH_TASK
def test_a_shipped_bundle_is_small_and_assembles(name):
    assert sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) < 5e6
    bundle = find_bundle(name.lower())
    outcomes = Evaluator(bundle).play(episodes(bundle, 12))
    assert sum(outcome.failure is None and outcome.declared_done for outcome in outcomes) >= 11


def test_an_episode_goes_the_same_alone_and_in_a_batch():
    bundle = find_bundle("PegInsert")
    batch = episodes(bundle, 3)
    [alone], together = Evaluator(bundle).play(batch[2:]), Evaluator(bundle, threads=2).play(batch)[2]
    assert alone.time_s == together.time_s
    assert alone.peak_force_n == pytest.approx(together.peak_force_n, abs=0.5)
