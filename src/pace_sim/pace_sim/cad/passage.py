"""The held part's way out along +z, as pairs of outlines that pass each other. Clearance and symmetry follow."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import shapely
import shapely.affinity
from shapely import Geometry

from pace_core.frames import Array
from pace_sim.cad.pair import Pair
from pace_sim.cad.shadows import STEP_M
from pace_sim.cad.solids import MM, filled, polygons, turned

NEAR_M = 3 * MM
"""Surfaces farther apart than this do not guide each other."""
ROUNDING_M = 0.005 * MM
"""What a file's digits and the mesh's simplification may be off by."""
_MOST_SYMMETRY = 120
_FACET_RAD = math.radians(31)  # A sharper corner is the designer's, and a blunter one is a curve's facet.
_SOME_YAWS_RAD = np.arange(48) * math.pi * (3 - math.sqrt(5))  # The golden angle falls in with no pattern.


@dataclass(frozen=True)
class Level:
    height_m: float
    held: Geometry
    """All of the held part below this height."""
    fixed: Geometry
    """All of the fixed part from a step higher on. The step leaves out the faces that meet at the seat."""

    @functools.cached_property
    def gap_m(self) -> float:
        return signed_gap_m(self.held, self.fixed)


@dataclass(frozen=True)
class Guide:
    """Where one part surrounds the other."""

    pin: Geometry
    wall: Geometry
    hole_in_held: bool

    @functools.cached_property
    def gap_m(self) -> float:
        return signed_gap_m(self.pin, self.wall)

    @property
    def centre_m(self) -> Array:
        """Of the held part's pin or hole."""
        holes = [each for each in polygons(filled(self.wall).difference(self.wall)) if each.intersects(self.pin)]
        feature = shapely.union_all(holes) if self.hole_in_held else filled(self.pin)
        return shapely.get_coordinates(feature.centroid)[0]


def deepest_overlap(first: Geometry, second: Geometry) -> tuple[float, Array]:
    """The width of the widest place that both cover, and its middle."""
    widest = 0.0, np.zeros(2)
    for patch in polygons(first.intersection(second)):
        radius = shapely.maximum_inscribed_circle(patch, max(patch.area / patch.length / 20, 0.0002 * MM))
        if 2 * radius.length > widest[0]:
            widest = 2 * radius.length, shapely.get_coordinates(radius)[0]
    return widest


def signed_gap_m(first: Geometry, second: Geometry) -> float:
    return first.distance(second) or -deepest_overlap(first, second)[0]


def levels_of(pair: Pair) -> list[Level]:
    """From the tip up, leaving out those that another level covers."""
    levels = [Level(-z, held, pair.fixed_shadows.above(STEP_M - z)) for z, held in pair.held_shadows.changes()]
    higher = [*(level.fixed for level in levels[1:]), None]
    return [each for each, next_ in zip(levels, higher, strict=False) if each.fixed.area and each.fixed is not next_]


def tightest_guide(levels: list[Level]) -> Guide | None:
    guides = []
    for level in levels:
        for inner, wall, hole_in_held in ((level.held, level.fixed, False), (level.fixed, level.held, True)):
            holes = filled(wall).difference(wall)
            if pins := [each for each in polygons(inner) if each.intersection(holes).area > 0.5 * each.area]:
                guides.append(Guide(shapely.union_all(pins), wall, hole_in_held))
    return min((each for each in guides if each.gap_m < NEAR_M), key=lambda each: each.gap_m, default=None)


def facet_depth_m(levels: list[Level]) -> float:
    """How far the flat facets of the tightest curves lie from the curves that they stand for."""
    least_m, depths = min(level.gap_m for level in levels), [0.0]
    for level in levels:
        for shape, other in ((level.held, level.fixed), (level.fixed, level.held)):
            for ring in shapely.get_rings(polygons(shape.simplify(ROUNDING_M / 2))):
                corners = shapely.get_coordinates(ring)[:-1]
                edges = np.diff(np.r_[corners, corners[:1]] @ (1, 1j))
                bends, lengths = np.abs(np.angle(edges / np.roll(edges, 1))), np.abs(edges)
                near = shapely.dwithin(other, shapely.points(corners), max(least_m, 0) + 0.2 * MM)
                curved = near & (bends < _FACET_RAD)
                if curved.sum() > 2:
                    depths.append(np.median((np.minimum(lengths, np.roll(lengths, 1)) * bends / 8)[curved]))
    return float(max(depths))


def yaw_symmetry(levels: list[Level]) -> int:
    """How many evenly spread yaws about the z axis fit, with one between each two that does not. 0 if all fit."""
    overlap_m = max(-min(level.gap_m for level in levels), 0)
    slack_m = overlap_m + ROUNDING_M + 1.1 * facet_depth_m(levels)
    outlines = [
        (level.held.buffer(-slack_m, quad_segs=2), level.fixed) for level in sorted(levels, key=lambda e: e.gap_m)
    ]
    shapely.prepare([fixed for _, fixed in outlines])

    @functools.cache
    def fits(turns: float) -> bool:
        return not any(fixed.intersects(turned(held, 2 * np.pi * turns)) for held, fixed in outlines)

    def is_symmetry(count: int) -> bool:
        between = [[(index + share) / count for share in (0.5, 0.25, 0.75)] for index in range(count)]
        return all(fits(index / count) for index in range(count)) and not any(all(map(fits, each)) for each in between)

    if all(fits(yaw_rad / (2 * np.pi)) for yaw_rad in _SOME_YAWS_RAD):
        return 0
    return next((count for count in range(_MOST_SYMMETRY, 1, -1) if is_symmetry(count)), 1)


def play_m(levels: list[Level]) -> float:
    """The farthest that the held part can slide sideways, up to `NEAR_M`."""

    def is_free(shift_m: Array) -> bool:
        return not any(each.fixed.intersects(shapely.affinity.translate(each.held, *shift_m)) for each in levels)

    shapely.prepare([each.fixed for each in levels])
    farthest_m, step_m = 0.0, 0.02 * MM
    for angle in np.arange(24) * np.pi / 12:
        while farthest_m < NEAR_M and is_free((farthest_m + step_m) * np.array([np.cos(angle), np.sin(angle)])):
            farthest_m += step_m
    return farthest_m


def worst_gap_m(held: Geometry, fixed: Geometry, *, any_yaw: bool) -> float:
    """Round parts meet at any yaw, so the corners of their facets count."""
    yaws = _SOME_YAWS_RAD[: 16 if any_yaw else 1]
    return min(signed_gap_m(turned(held, yaw_rad), fixed) for yaw_rad in yaws)
