"""Both parts in one frame, with the way back to the files' frame for messages."""

import functools
from dataclasses import dataclass, field

import numpy as np
from manifold3d import Manifold
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from pace_core.frames import Array
from pace_sim.cad.shadows import Shadows
from pace_sim.cad.solids import MM

AXES = {f"{sign}{name}": float(f"{sign}1") * axis for name, axis in zip("xyz", np.eye(3), strict=True) for sign in "+-"}


@dataclass(frozen=True)
class Pair:
    held: Manifold
    fixed: Manifold
    to_files: Array = field(default_factory=lambda: np.eye(4))
    """Takes a point of this frame to the files' frame, in metres."""

    @functools.cached_property
    def held_shadows(self) -> Shadows:
        return Shadows.of_held(self.held)

    @functools.cached_property
    def fixed_shadows(self) -> Shadows:
        return Shadows(self.fixed)

    def shifted(self, origin_m: ArrayLike) -> "Pair":
        """In the frame that has its origin there."""
        frame = np.eye(4)
        frame[:3, 3] = np.negative(origin_m)
        return self._moved(frame)

    def rotated(self, rotation: Rotation) -> "Pair":
        frame = np.eye(4)
        frame[:3, :3] = rotation.as_matrix().round(15)
        return self._moved(frame)

    def upright(self, axis: str) -> "Pair":
        """In a frame whose +z is the files' `axis`."""
        return self.rotated(Rotation.align_vectors([0, 0, 1], AXES[axis])[0])

    def where(self, point_m: ArrayLike) -> str:
        in_files = (self.to_files @ np.r_[point_m, 1])[:3]
        return f"({', '.join(f'{each:.1f}' for each in (in_files / MM).round(1) + 0.0)}) mm"

    def _moved(self, frame: Array) -> "Pair":
        return Pair(
            self.held.transform(frame[:3]), self.fixed.transform(frame[:3]), self.to_files @ np.linalg.inv(frame)
        )
