"""How two parts fit: whether they part along +z, about which axis, how tightly, and at which yaws."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.optimize import minimize

from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_sim.cad.pair import AXES, Pair
from pace_sim.cad.passage import (
    NEAR_M,
    ROUNDING_M,
    Guide,
    Level,
    deepest_overlap,
    facet_depth_m,
    levels_of,
    signed_gap_m,
    tightest_guide,
    worst_gap_m,
    yaw_symmetry,
)
from pace_sim.cad.shadows import STEP_M
from pace_sim.cad.solids import MM, bounds, outline, top_within
from pace_sim.cad.walls import recess_walls

LEAST_CLEARANCE_M = 0.01 * MM


@dataclass(frozen=True)
class Fit:
    pair: Pair
    """The z axis runs through the held part's pin or hole."""
    clearance_m: float
    """The least gap at one side, where one part surrounds the other."""
    tightest_m: float
    """The least gap anywhere, such as between teeth."""
    yaw_symmetry: int
    hole_in_held: bool


def find_fit(pair: Pair, clearance_m: float | None, notes: list[str]) -> Fit:
    """With `clearance_m`, a tighter hole is opened to it."""
    fit = _measure(_on_axis(pair, notes))
    if clearance_m is None:
        if fit.tightest_m < LEAST_CLEARANCE_M - ROUNDING_M / 2:
            raise PaceError(
                "the parts have the same nominal size, or facets too coarse for their fit (the least gap is "
                f"{fit.tightest_m / MM + 0.0:.3f} mm); give the drawing's gap at one side, such as --clearance 0.1mm"
            )
        return fit
    if fit.tightest_m > clearance_m + ROUNDING_M:
        raise PaceError(
            f"the parts already have a clearance of {fit.tightest_m / MM:.3f} mm, more than --clearance; leave it out"
        )
    notes.append(f"the hole was widened by {max(clearance_m - fit.tightest_m, 0) / MM:.3f} mm at each side")
    return _measure(_opened(fit, clearance_m))


def _on_axis(pair: Pair, notes: list[str]) -> Pair:
    levels = levels_of(pair)
    if levels:
        _require_free(pair, levels)
    if not levels or min(level.gap_m for level in levels) > NEAR_M:
        apart_m = pair.held.min_gap(pair.fixed, 10.0)
        raise PaceError(
            f"the parts do not enter each other along the axis: the held part ends at {pair.where(_tip(pair))}, "
            f"{apart_m / MM:.1f} mm from the fixed one; export both in their assembled pose{_other_axes(pair)}"
        )
    if not (guide := tightest_guide(levels)):  # An open slot or fork.
        level = min(levels, key=lambda each: each.gap_m)
        return pair.shifted([*shapely.get_coordinates(level.held.centroid)[0], 0])
    shift_m = _to_middle(guide)
    if shift_m.any():
        notes.append(
            f"the held part lay to one side, and was moved {np.linalg.norm(shift_m) / MM:.2f} mm to the middle"
        )
        pair = replace(pair, held=pair.held.translate([*shift_m, 0]))
    return pair.shifted([*(guide.centre_m + shift_m), 0])


def _to_middle(guide: Guide) -> Array:
    """The held part's shift to the middle of its play, if CAD left it against a wall."""

    def tightness(shift_mm: Array) -> float:
        gap_m = signed_gap_m(shapely.transform(guide.pin, lambda points: points + shift_mm * MM), guide.wall)
        return -gap_m / MM + 0.01 * float(np.linalg.norm(shift_mm))  # In a slot, stay put along it.

    options = {"initial_simplex": [[0, 0], [0.05, 0], [0, 0.05]], "xatol": 0.002, "fatol": 0.001, "maxfev": 120}
    shift_mm = minimize(tightness, np.zeros(2), method="Nelder-Mead", options=options).x
    worthwhile = -tightness(shift_mm) * MM > max(1.2 * guide.gap_m, guide.gap_m + 0.02 * MM)
    return shift_mm * MM * worthwhile * (-1 if guide.hole_in_held else 1)


def _measure(pair: Pair) -> Fit:
    levels = levels_of(pair)
    symmetry, guide = yaw_symmetry(levels), tightest_guide(levels)
    close_m = min(level.gap_m for level in levels) + 0.3 * MM
    tightest_m = min(
        worst_gap_m(each.held, each.fixed, any_yaw=not symmetry) for each in levels if each.gap_m < close_m
    )
    clearance_m = worst_gap_m(guide.pin, guide.wall, any_yaw=not symmetry) if guide else tightest_m
    if clearance_m > 2 * tightest_m + 0.1 * MM:  # Something else does the guiding.
        clearance_m = tightest_m
    return Fit(pair, clearance_m, min(tightest_m, clearance_m), symmetry, bool(guide and guide.hole_in_held))


def _opened(fit: Fit, clearance_m: float) -> Pair:
    """The walls that are too near move back. The pin keeps its size."""
    depth_m = max(clearance_m - fit.tightest_m, 0)
    sides = [(each.fixed, each.held) if fit.hole_in_held else (each.held, each.fixed) for each in levels_of(fit.pair)]
    touching = shapely.union_all([pin.boundary.intersection(wall.buffer(clearance_m)) for pin, wall in sides])
    shapely.prepare(touching)

    def too_near(points: Array) -> Array:
        return shapely.dwithin(touching, shapely.points(points[:, :2]), clearance_m + depth_m + STEP_M / 2)

    if fit.hole_in_held:
        return replace(fit.pair, held=recess_walls(fit.pair.held, depth_m, too_near))
    return replace(fit.pair, fixed=recess_walls(fit.pair.fixed, depth_m, too_near))


def _require_free(pair: Pair, levels: list[Level]) -> None:
    """Facets of equal curves may cross. Anything deeper is an overlap in the files' pose, or a catch on the way out."""
    level = min(levels, key=lambda each: each.gap_m)
    allowed_m = 2 * ROUNDING_M + 1.2 * facet_depth_m(levels)
    if level.gap_m >= -allowed_m:
        return
    overlaps = [each for each in (pair.held ^ pair.fixed).decompose() if each.volume() > 0]
    common = max(overlaps, key=lambda each: each.volume(), default=None)
    if common and 2 * common.volume() / common.surface_area() > allowed_m / 4:
        low, high = bounds(common)[:, 2]
        section = outline(common.slice((low + high) / 2))
        width_m, point = deepest_overlap(section, section)
        if (depth_m := min(width_m, high - low)) > allowed_m:
            raise PaceError(
                f"the parts overlap by {depth_m / MM:.2f} mm at {pair.where([*point, (low + high) / 2])}; export both "
                "in their assembled pose, with threads and press fits drawn as plain surfaces of one size"
            )
    width_m, point = deepest_overlap(level.held, level.fixed)
    height_m = top_within(pair.fixed, shapely.Point(point).buffer(width_m / 4))
    raise PaceError(
        f"the held part cannot be pulled out along the axis: the fixed part covers {width_m / MM:.2f} mm of it at "
        f"{pair.where([*point, height_m])}; remove the undercut{_other_axes(pair)}"
    )


def _tip(pair: Pair) -> Array:
    box = bounds(pair.held)
    return np.r_[box.mean(axis=0)[:2], box[0, 2]]


def _other_axes(pair: Pair) -> str:
    """Advice, if the held part passes the fixed one and comes free along another of the files' axes."""
    span_m = np.ptp(np.r_[bounds(pair.held), bounds(pair.fixed)], axis=0).max()
    shares, free = np.geomspace(0.02, 1, 8), []
    for name, axis in AXES.items():
        along = pair.to_files[:3, :3].T @ axis
        moved = (pair.held.translate(along * span_m * share) ^ pair.fixed for share in shares)
        if along[2] < 0.5 and all(each.volume() < 0.002 * pair.held.volume() for each in moved):
            free.append(f"--axis={name}")
    return f", or try {' or '.join(free)}" if 0 < len(free) <= 2 else ", or name another --axis"
