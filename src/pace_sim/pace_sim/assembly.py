"""A task's parts, in metres with z up.

A held part's origin is its tip. A fixed part's origin is where that tip rests when seated, so the two frames
coincide in a finished assembly.
"""

from dataclasses import dataclass, field

from pace_core.frames import Array
from pace_sim.meshes import Mesh

PLATE_M = 0.006
"""Thickness of the plate under a fixed part."""


@dataclass(frozen=True)
class Part:
    surface: Mesh
    """What the cameras see."""
    pieces: list[Array]
    """What collides: the convex hull of each (V, 3) set of points."""
    exact: list[Mesh | Array] = field(default_factory=list)
    """What is made: the union of these closed meshes and convex hulls."""


@dataclass(frozen=True)
class Neighbour:
    """A gear that stands on the fixed part and does not turn in an episode."""

    part: Part
    centre_m: tuple[float, float, float]
    ratio: float
    """Its yaw for each radian of the yaw at which the held gear fits."""


@dataclass(frozen=True)
class Assembly:
    held: Part
    fixed: Part
    held_mass_kg: float
    neighbours: tuple[Neighbour, ...] = ()
    table_m: float = -PLATE_M
    """The height of the table in the fixed part's frame."""
