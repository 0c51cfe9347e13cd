"""How a scene looks: colours, textures, light, and what the camera does to the picture.

Training and the plain protocol draw from the same looks. Those of the `lighting` and `background` perturbations
(tinted, dim or harsh light, cast shadows, patterned tables, clutter) are drawn nowhere else.
"""

import functools
from dataclasses import dataclass, replace
from typing import get_args

import cv2
import numpy as np

from pace_core.frames import Array
from pace_core.task import Look
from pace_sim.scene import Finish

FINISHES: tuple[Finish, ...] = get_args(Finish)
CLUTTER_COUNT = 8
_TEXTURE_SIZE = 128
_USUAL_TEXTURES = 96
_UNSEEN_TEXTURES = 16
_GLOSS = {"matte": (0.0, 0.1), "satin": (0.1, 0.5), "glossy": (0.5, 1.0)}


@dataclass(frozen=True)
class Looks:
    colours: Array
    """(finishes, 3) RGB from 0 to 1."""
    textures: Array
    """(finishes,) indices into `textures()`."""
    texture_widths_m: Array
    gloss: Array
    light_directions: Array
    """(2, 3) in the base frame: a key light and a fill."""
    light_colours: Array
    ambient: Array
    exposure: float
    gamma: float
    blur_rad: float
    noise: float
    """Standard deviation in grey levels."""
    shadows: bool = False
    clutter: Array | None = None
    """(CLUTTER_COUNT, 9): x, y and yaw on the table, half sizes, and colour."""


def draw_looks(rng: np.random.Generator) -> Looks:
    count = len(FINISHES)
    colours = rng.uniform(0.1, 1.0, (count, 3))
    grey = rng.uniform(0.15, 1.0, (count, 1))
    colours = grey + rng.uniform(0, 1, (count, 1)) ** 0.5 * (colours - grey)
    colours[FINISHES.index("arm")] = 0.9
    azimuths, elevations = rng.uniform(0, 2 * np.pi, 2), rng.uniform([0.5, 0.1], [1.5, 1.0])
    tint = rng.uniform(0.85, 1.0, 3)
    return Looks(
        colours=colours,
        textures=np.where([finish == "arm" for finish in FINISHES], 0, rng.integers(_USUAL_TEXTURES, size=count)),
        texture_widths_m=np.exp(rng.uniform(np.log(0.04), np.log(0.3), count)),
        gloss=rng.uniform(0, 1, count) ** 2,
        light_directions=-np.c_[
            np.cos(elevations) * np.cos(azimuths), np.cos(elevations) * np.sin(azimuths), np.sin(elevations)
        ],
        light_colours=rng.uniform([[0.35], [0.0]], [[0.85], [0.35]]) * tint,
        ambient=rng.uniform(0.15, 0.45) * tint,
        exposure=rng.uniform(0.7, 1.3),
        gamma=rng.uniform(0.45, 0.9),  # The render is linear in light; cameras encode with about 0.45.
        blur_rad=rng.uniform(0.001, 0.0035),
        noise=rng.uniform(0.5, 5),
    )


def with_known_look(looks: Looks, finish: Finish, known: Look) -> Looks:
    """Narrow what was drawn for one surface to a range around what is known of it."""
    colours, textures, gloss = looks.colours.copy(), looks.textures.copy(), looks.gloss.copy()
    index = FINISHES.index(finish)
    if known.rgb:
        colours[index] = (np.power(known.rgb, 2.2) * (0.6 + 0.7 * colours[index]) + 0.04 * colours[index]).clip(0, 1)
        textures[index] //= 3  # The fainter ones.
    if known.sheen:
        gloss[index] = np.interp(gloss[index], (0, 1), _GLOSS[known.sheen])
    return replace(looks, colours=colours, textures=textures, gloss=gloss)


def with_unseen_lighting(looks: Looks, rng: np.random.Generator) -> Looks:
    """Coloured, dim or harsh, and always with shadows."""
    lights, ambient = looks.light_colours, looks.ambient
    match rng.integers(3):
        case 0:
            tint = rng.permutation([1.0, rng.uniform(0.35, 0.8), rng.uniform(0.25, 0.5)])
            lights, ambient = lights * tint, ambient * tint
        case 1:
            level = rng.uniform(0.25, 0.4)
            lights, ambient = lights * level, ambient * level
        case _:
            lights, ambient = np.array([[rng.uniform(1.1, 1.5)] * 3, [0.0] * 3]), np.full(3, rng.uniform(0.08, 0.14))
    return replace(looks, light_colours=lights, ambient=ambient, shadows=True)


def with_unseen_background(looks: Looks, rng: np.random.Generator) -> Looks:
    """A patterned table, with blocks on it that lie clear of the parts."""
    table = np.array([finish == "table" for finish in FINISHES])
    distances, bearings = rng.uniform(0.06, 0.13, CLUTTER_COUNT), rng.uniform(0, 2 * np.pi, CLUTTER_COUNT)
    clutter = np.c_[
        distances * np.cos(bearings),
        distances * np.sin(bearings),
        rng.uniform(0, np.pi, CLUTTER_COUNT),
        rng.uniform(0.003, (0.015, 0.015, 0.008), (CLUTTER_COUNT, 3)),
        rng.uniform(0, 1, (CLUTTER_COUNT, 3)),
    ]
    return replace(
        looks,
        textures=np.where(table, _USUAL_TEXTURES + rng.integers(_UNSEEN_TEXTURES), looks.textures),
        colours=np.where(table[:, None], 1.0, looks.colours),
        clutter=clutter,
    )


@functools.cache
def textures() -> Array:
    """(T, size, size, 3) tiling RGB bytes, which multiply a surface's colour. The first is plain."""
    rng = np.random.default_rng(0)
    usual = [_mottle(rng, contrast) for contrast in np.linspace(0, 1, _USUAL_TEXTURES) ** 1.5 * 0.75]
    unseen = [_pattern(rng, index % 4) for index in range(_UNSEEN_TEXTURES)]
    return (np.stack(usual + unseen) * 255).astype(np.uint8)


def _mottle(rng: np.random.Generator, contrast: float) -> Array:
    """Cloudy or blotchy noise."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(_TEXTURE_SIZE), np.fft.fftfreq(_TEXTURE_SIZE)))
    spectrum = np.fft.rfft2(rng.normal(size=(_TEXTURE_SIZE,) * 2)) / (frequency + 0.02) ** rng.uniform(1, 4)
    field = np.fft.irfft2(spectrum)
    shade = 0.5 + 0.5 * np.tanh((field - field.mean()) / field.std() * rng.choice([0.7, 12]) - rng.uniform(0, 1))
    return 1 - contrast * shade[..., None] * rng.uniform(0.7, 1, 3)


def _pattern(rng: np.random.Generator, kind: int) -> Array:
    """Checks, stripes, a grid, or the holes of a breadboard."""
    x, y = np.meshgrid(*[np.arange(_TEXTURE_SIZE) / _TEXTURE_SIZE * rng.choice([2, 4, 8]) % 1] * 2)
    marks = [(x < 0.5) ^ (y < 0.5), x < 0.5, np.minimum(x, y) < 0.12, np.hypot(x - 0.5, y - 0.5) < 0.22][kind]
    return np.where(marks[..., None], rng.uniform(0, 0.4, 3), rng.uniform(0.5, 1, 3))


@functools.cache
def _grain() -> Array:
    return np.random.default_rng(0).normal(0, 32, 1 << 22).clip(-127, 127).astype(np.int8)


def develop(image: Array, looks: Looks, focal_length_px: float, rng: np.random.Generator) -> Array:
    """Add a real camera's blur, response and noise to a rendered image."""
    response = ((np.arange(256) / 255 * looks.exposure).clip(0, 1) ** looks.gamma * 255).astype(np.uint8)
    image = cv2.LUT(cv2.GaussianBlur(image, (0, 0), looks.blur_rad * focal_length_px), response)
    start = rng.integers(len(_grain()) - image.size)  # Fresh normal draws would cost more than the rendering.
    grain = _grain()[start : start + image.size].reshape(image.shape)
    return cv2.addWeighted(image, 1, grain, looks.noise / 32, 0, dtype=cv2.CV_8U)
