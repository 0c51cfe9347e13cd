"""An insertion with true poses and a perfect arm. If it fails, the geometry is at fault and no policy can succeed."""

from dataclasses import replace

import numpy as np

from pace_core.errors import PaceError
from pace_core.frames import YAW, Array, turn
from pace_core.kinematics import tool_pose
from pace_core.rig import Rig
from pace_core.task import Task
from pace_sim.engine import PHYSICS_RATE_HZ
from pace_sim.episode import GRASP_ERROR_M, Episode, Stream, draw_episode, episode_rng
from pace_sim.reward import HOME_M
from pace_sim.simulator import make_simulator

TRIES = 4
_PHYSICS_STEPS = 10
_STEP_M, _PUSH_N = 0.008 * _PHYSICS_STEPS / PHYSICS_RATE_HZ, 8.0
_CENTRING_GAIN = 0.08
# The arm swings aside as it starts to sink, so it gets a run-up in which to settle.
_ABOVE_M, _BEYOND_M = 0.012, 0.01


def aligned_episode(task: Task, rig: Rig, index: int = 0) -> Episode:
    """Over the mouth at a yaw that fits. Odd and even ones have the least and the most grasp depth."""
    episode = draw_episode(task, rig, episode_rng(Stream.VALIDATION, 0, index))
    turn_rad = 0.0 if task.yaw_symmetry else 0.37 * index  # Round parts must fit however their facets meet.
    return replace(
        episode,
        fixed_pose=np.r_[rig.fixture_m, 0, 0, 0],
        mesh_phase_rad=0.0,
        start_m=np.array([0, 0, _ABOVE_M]),
        start_yaw_rad=turn_rad,
        pull_n=np.zeros(3),
        grasp_shift_m=np.array([0, 0, (-1) ** index * GRASP_ERROR_M]),
        grasp_turn_rad=np.zeros(3),
        part_friction=0.4,
        joint_friction_scale=np.zeros(7),
    )


def scripted_gaps_m(task: Task, rig: Rig, backend: str = "mujoco", device: str = "cpu") -> Array:
    """(TRIES,) how far from the seat the part comes to rest. It keeps pushing, so a missing stop shows too."""
    simulator = make_simulator(backend, task, rig, TRIES, device=device)
    try:
        simulator.reset(np.arange(TRIES), [aligned_episode(task, rig, index) for index in range(TRIES)])
        target = tool_pose(simulator.configurations()[:, :7], rig)
        for _ in range(round((task.travel_m + _ABOVE_M + _BEYOND_M) / _STEP_M)):
            pose, fit = tool_pose(simulator.configurations()[:, :7], rig), simulator.fit()
            target[:, :2] += _CENTRING_GAIN * turn(fit.offset_m[:, :2], pose[:, YAW])
            target[:, 2] = np.maximum(target[:, 2] - _STEP_M, pose[:, 2] - _PUSH_N / rig.gains.stiffness[2])
            simulator.command(target)
            simulator.advance(_PHYSICS_STEPS)
        return simulator.truth().distance_m
    finally:
        simulator.close()


def require_seated(task: Task, rig: Rig, backend: str = "mujoco", device: str = "cpu") -> None:
    if (gap_m := scripted_gaps_m(task, rig, backend, device).max()) > HOME_M:
        raise PaceError(
            f"a scripted insertion of {task.name} with true poses ends {gap_m * 1000:.1f} mm from the seat, so no "
            "policy could succeed; check that the fingers clear the fixed part, or import with a larger --clearance"
        )
