"""The episodes that training draws: the protocol's, and with `widen`, harder ones."""

from dataclasses import replace

import numpy as np

from pace_sim.episode import Episode, Optics, direction, draw_episode, draw_optics, with_camera_shift
from pace_training.run import Settings


def training_optics(settings: Settings, rng: np.random.Generator) -> Optics:
    optics = draw_optics(rng)
    if not settings.recipe.widen:
        return optics
    optics = replace(optics, camera_turns_rad=optics.camera_turns_rad * 1.5)
    for _ in range(rng.choice(3, p=[0.35, 0.5, 0.15])):
        optics = with_camera_shift(optics, rng.uniform(0, 0.025), rng)
    return optics


def training_episode(settings: Settings, rng: np.random.Generator) -> Episode:
    episode = draw_episode(settings.task, settings.rig, rng)
    if not settings.recipe.widen:
        return episode

    def sometimes(most: float) -> float:
        return rng.uniform(0, most) if rng.random() < 0.3 else 0.0

    return replace(
        episode,
        fixed_pose=episode.fixed_pose + np.r_[0, 0, 0, np.radians(sometimes(0.5)) * direction(rng, 2), 0],
        stiffness_scale=episode.stiffness_scale * (1 - sometimes(0.25)),
        image_delay_s=episode.image_delay_s + sometimes(0.08),
        wrench_bias=episode.wrench_bias + np.r_[sometimes(2.5) * direction(rng), 0, 0, 0],
        optics=training_optics(settings, rng),
    )
