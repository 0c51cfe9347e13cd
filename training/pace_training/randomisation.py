"""The episodes that training draws: the protocol's, and with `widen`, harder ones."""

from dataclasses import replace

import cv2
import numpy as np

from pace_core.frames import Array, wrap
from pace_sim.episode import Episode, Optics, direction, draw_episode, draw_optics, with_camera_shift
from pace_training.run import Settings

_NEAR_STARTS = 0.35  # Contact is the hard part, so some episodes skip the approach.


def training_optics(settings: Settings, rng: np.random.Generator) -> Optics:
    optics = draw_optics(settings.task, rng)
    if not settings.recipe.widen:
        return optics
    optics = replace(optics, camera_turns_rad=optics.camera_turns_rad * 1.5)
    if rng.random() < 0.3:  # Diffuse light, which leaves little shading to tell one face from the next.
        looks = optics.looks
        looks = replace(looks, light_colours=looks.light_colours * rng.uniform(0, 0.4), ambient=looks.ambient * 1.5)
        optics = replace(optics, looks=looks)
    for _ in range(rng.choice(3, p=[0.35, 0.5, 0.15])):
        optics = with_camera_shift(optics, rng.uniform(0, 0.025), rng)
    return optics


def training_episode(settings: Settings, rng: np.random.Generator) -> Episode:
    episode = draw_episode(settings.task, settings.rig, rng)
    if not settings.recipe.widen:
        return episode

    if rng.random() < _NEAR_STARTS:
        turn_rad = episode.start_yaw_rad - episode.fixed_pose[5]
        turn_rad = float(wrap(turn_rad, settings.task.yaw_period_rad)) if settings.task.yaw_is_seen else 0.0
        episode = replace(episode, start_m=episode.start_m / 6, start_yaw_rad=episode.start_yaw_rad - 0.8 * turn_rad)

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


def spoil(view: Array, rng: np.random.Generator) -> None:
    """In place. The shapes owe nothing to the scene: they teach that an edge need not belong to a part."""
    size = len(view)
    if rng.random() < 0.6:
        gain = np.full_like(view, 255)
        shade = (255 * rng.uniform(0.15, 0.8) * rng.uniform(0.9, 1, 3)).tolist()
        for _ in range(rng.integers(1, 5)):
            centre, reach = rng.uniform(0.1, 0.9, 2) * size, rng.uniform(0.05, 0.7, 2) * size
            box = tuple(centre), tuple(reach * (2, 1)), rng.uniform(0, 180)
            if rng.random() < 0.3:
                cv2.ellipse(gain, box, shade, cv2.FILLED)
            else:
                cv2.fillConvexPoly(gain, cv2.boxPoints(box).astype(np.int32), shade)
        cv2.multiply(view, cv2.GaussianBlur(gain, (3, 3), 0), view, rng.uniform(1, 1.6) / 255)
    if rng.random() < 0.2:
        view[:] = (view + rng.uniform(0, 7) * rng.standard_normal(view.shape, np.float32)).clip(0, 255)
