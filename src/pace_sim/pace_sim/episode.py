"""Everything that an episode draws at random: the evaluation protocol's ranges, and what perturbations add."""

import enum
from dataclasses import dataclass, replace

import numpy as np

from pace_core.frames import Array, wrap
from pace_core.rig import Rig
from pace_core.task import START_ABOVE_M, START_ASIDE_M, START_TURN_DEG, Task
from pace_sim.looks import Looks, draw_looks, with_known_look, with_unseen_background, with_unseen_lighting
from pace_sim.perturbations import NO_PERTURBATIONS, Perturbations

GRASP_ERROR_M = 0.003
"""Along the finger pads and along the tool's axis."""


class Stream(enum.IntEnum):
    """Part of every seed, so that no episode drawn for one purpose is drawn for another."""

    EVALUATION = 1
    VALIDATION = 2
    EXPERT = 3
    DEMONSTRATIONS = 4
    POLICY = 5
    DECOY = 6


@dataclass(frozen=True)
class Optics:
    """All that changes the pictures and not the motion."""

    looks: Looks
    camera_shifts_m: Array
    """(2, 3) errors of the mounts, in the tool frame."""
    camera_turns_rad: Array
    """(2, 3) rotation vectors, likewise."""


@dataclass(frozen=True)
class Episode:
    fixed_pose: Array
    """Of the fixed part, whose z is up: position, tilt and yaw."""
    mesh_phase_rad: float
    """The held part's yaw, relative to the fixed part's, at which it fits."""
    start_m: Array
    """The held part's tip from the mouth, in base axes."""
    start_yaw_rad: float
    """The tool's."""
    elbow_rad: float
    pull_n: Array
    grasp_shift_m: Array
    """In the tool frame."""
    grasp_turn_rad: Array
    part_friction: float
    stiffness_scale: Array
    damping_scale: Array
    joint_friction_scale: Array
    image_delay_s: float
    command_delay_s: float
    wrench_bias: Array
    """Added to the force sensor's six readings after it is zeroed."""
    optics: Optics
    noise_seed: int


def episode_rng(stream: Stream, seed: int, index: int) -> np.random.Generator:
    return np.random.default_rng([stream, seed, index])


def evaluation_episode(
    task: Task, rig: Rig, seed: int, index: int, perturbations: Perturbations = NO_PERTURBATIONS
) -> Episode:
    return draw_episode(task, rig, episode_rng(Stream.EVALUATION, seed, index), perturbations)


def direction(rng: np.random.Generator, dimensions: int = 3) -> Array:
    vector = rng.normal(size=dimensions)
    return vector / np.linalg.norm(vector)


def draw_optics(task: Task, rng: np.random.Generator) -> Optics:
    looks = with_known_look(with_known_look(draw_looks(rng), "held", task.held_look), "fixed", task.fixed_look)
    return Optics(looks, rng.uniform(-0.002, 0.002, (2, 3)), np.radians(rng.uniform(-1, 1, (2, 3))))


def with_camera_shift(optics: Optics, distance_m: float, rng: np.random.Generator) -> Optics:
    shifts = optics.camera_shifts_m.copy()
    shifts[rng.integers(2)] += distance_m * direction(rng)
    return replace(optics, camera_shifts_m=shifts)


def draw_episode(
    task: Task, rig: Rig, rng: np.random.Generator, perturbations: Perturbations = NO_PERTURBATIONS
) -> Episode:
    """Perturbations draw last, so they change nothing else of an episode."""

    def either_way(*ranges: float) -> Array:
        return rng.uniform(-1, 1, len(ranges)) * ranges

    fixed_yaw = either_way(task.fixed_yaw_range_rad)
    # Of the yaws that fit, the error counts from the one nearest to the wrist's middle.
    nearest_fit = wrap(fixed_yaw, task.yaw_period_rad)[0] if task.yaw_symmetry else 0.0
    by_feel = task.yaw_symmetry and not task.yaw_is_seen
    has_phase = by_feel and not task.is_imported  # An imported fixed part is one body, whose teeth cannot turn.
    episode = Episode(
        fixed_pose=np.r_[rig.fixture_m + either_way(0.05, 0.05, 0.02), 0, 0, fixed_yaw],
        mesh_phase_rad=rng.uniform(-0.5, 0.5) * task.yaw_period_rad if has_phase else 0.0,
        start_m=np.r_[either_way(START_ASIDE_M, START_ASIDE_M), rng.uniform(*START_ABOVE_M) + task.start_lift_m],
        start_yaw_rad=(fixed_yaw[0] if by_feel else nearest_fit)
        + np.radians(rng.uniform(-START_TURN_DEG, START_TURN_DEG)),
        elbow_rad=rng.uniform(-0.2, 0.2),
        pull_n=rng.uniform(0, 1) * direction(rng),
        grasp_shift_m=either_way(GRASP_ERROR_M, 0, GRASP_ERROR_M),
        grasp_turn_rad=np.radians(either_way(0.5, 0.5, 0)),
        part_friction=rng.uniform(0.25, 1.0),
        stiffness_scale=rng.uniform(0.75, 1.25, 3)[[0, 0, 0, 1, 1, 2]],
        damping_scale=rng.uniform(0.75, 1.25, 3)[[0, 0, 0, 1, 1, 2]],
        joint_friction_scale=rng.uniform(0.25, 1.0, 7),
        image_delay_s=rng.uniform(0, 0.04),
        command_delay_s=rng.uniform(0, 0.03),
        wrench_bias=either_way(0.5, 0.5, 0.5, 0.01, 0.01, 0.01),
        optics=draw_optics(task, rng),
        noise_seed=int(rng.integers(1 << 62)),
    )
    return episode if perturbations == NO_PERTURBATIONS else _perturbed(episode, perturbations, rng)


def _perturbed(episode: Episode, perturbations: Perturbations, rng: np.random.Generator) -> Episode:
    optics = with_camera_shift(episode.optics, perturbations.camera_shift, rng)
    lean = np.radians(perturbations.tilt) * direction(rng, 2)
    bias = perturbations.ft_bias * direction(rng)
    if perturbations.lighting:
        optics = replace(optics, looks=with_unseen_lighting(optics.looks, rng))
    if perturbations.background:
        optics = replace(optics, looks=with_unseen_background(optics.looks, rng))
    return replace(
        episode,
        fixed_pose=episode.fixed_pose + np.r_[0, 0, 0, lean, 0],
        stiffness_scale=episode.stiffness_scale * perturbations.stiffness,
        image_delay_s=episode.image_delay_s + perturbations.latency,
        wrench_bias=episode.wrench_bias + np.r_[bias, 0, 0, 0],
        optics=optics,
    )
