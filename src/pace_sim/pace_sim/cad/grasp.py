"""Where the fingers hold the part: on opposite sides of its axis, clear of the fixed part and under the palm."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from manifold3d import Manifold
from shapely import Geometry

from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_sim.cad.fit import Fit
from pace_sim.cad.seat import Seat
from pace_sim.cad.solids import MM, bounds, disc, outline, polygons, reach, top_within, turned
from pace_sim.episode import GRASP_ERROR_M
from pace_sim.scene import FINGER_THICKNESS_M, PAD_HALF_M, PALM_M

MOST_WIDTH_M = 76 * MM
"""The Franka Hand opens to 80 mm."""
MOST_TIP_OFFSET_M = 100 * MM
FINGER_END_M = PAD_HALF_M + GRASP_ERROR_M
"""The farthest that a finger reaches from where the tool point should be."""
_LEAST_TIP_OFFSET_M, _USUAL_TIP_OFFSET_M = 6 * MM, 35 * MM
_LEAST_CONTACT_M, _GOOD_CONTACT_M = 2 * MM, 8 * MM
_MOST_LOPSIDED_M = 1 * MM
_MARGIN_M = 1 * MM
_SLICE_M = 0.5 * MM
_TOUCH_M = 0.25 * MM  # A pad's rubber reaches this far in from the widest point.


@dataclass(frozen=True)
class Grasp:
    yaw_rad: float
    """Turning the parts by this makes the fingers close along y."""
    tip_offset_m: float
    width_m: float


@dataclass(frozen=True)
class _Trial:
    grasp: Grasp
    cost: float
    shortfalls: dict[str, float]
    """What is wrong, with {} for the amount, and by how many metres."""


def find_grasp(seat: Seat, fit: Fit) -> Grasp:
    heights_m = np.arange(_SLICE_M / 2, bounds(seat.pair.held)[1, 2], _SLICE_M)
    sections = np.array([outline(seat.pair.held.slice(z)).simplify(0.01 * MM) for z in heights_m])
    trials = [trial for yaw in _yaws(sections) for trial in _trials(seat, fit, yaw, heights_m, sections)]
    if allowed := [trial for trial in trials if not trial.shortfalls]:
        return min(allowed, key=lambda trial: round(trial.cost, 2)).grasp
    nearest = min(trials, key=lambda trial: (len(trial.shortfalls), sum(trial.shortfalls.values())))
    problems = " and ".join(text.format(f"{by_m / MM:.1f} mm") for text, by_m in nearest.shortfalls.items())
    where = seat.pair.where([0, 0, nearest.grasp.tip_offset_m])
    raise PaceError(
        f"the held part does not fit the gripper: at the best grasp, {where}, "
        f"{problems}; check --units, or give the part a stub to hold"
    )


def _yaws(sections: Array) -> list[float]:
    """Those that put the part's longest flats against the pads, and then an even spread."""
    yaws = [0.0, np.pi / 2]
    for hull in shapely.convex_hull(sections[::4]):
        if hull.area:
            edges = np.diff(shapely.get_coordinates(hull.simplify(0.03 * MM)) @ (1, 1j))
            yaws += [-float(np.angle(edge)) % np.pi for edge in edges if abs(edge) > 0.12 * hull.length]
    distinct: dict[int, float] = {}
    for yaw in [*yaws[:40], *np.arange(1, 12) * np.pi / 12]:
        distinct.setdefault(round(np.degrees(yaw)) % 180, yaw)
    return list(distinct.values())


def _trials(seat: Seat, fit: Fit, yaw_rad: float, heights_m: Array, sections: Array) -> Iterator[_Trial]:
    between = shapely.clip_by_rect(turned(sections, yaw_rad), -PAD_HALF_M, -1, PAD_HALF_M, 1)
    _, front, _, back = np.nan_to_num(shapely.bounds(between)).T
    flats = np.array([_flat_share(each) for each in between])
    tallest_m = max(bounds(seat.pair.held)[1, 2], top_within(seat.pair.fixed, disc(100 * MM)))

    @functools.cache
    def floor_m(width_m: float) -> float:
        region = turned(_under_fingers(width_m, fit), -yaw_rad)
        return max(top_within(seat.pair.fixed, region), seat.table_m)

    last_m = np.clip(heights_m[-1] + PAD_HALF_M, _LEAST_TIP_OFFSET_M + MM, MOST_TIP_OFFSET_M)
    for offset_m in np.arange(_LEAST_TIP_OFFSET_M, last_m, MM):
        beside = heights_m > offset_m - FINGER_END_M  # The fingers close on the widest part from their ends upward.
        left_m, right_m = -front[beside].min(), back[beside].max()
        on_pad = np.abs(heights_m - offset_m) < PAD_HALF_M
        touched = on_pad & (-front > left_m - _TOUCH_M) & (back > right_m - _TOUCH_M)
        width_m, lopsided_m, contact_m = left_m + right_m, abs(left_m - right_m) / 2, touched.sum() * _SLICE_M
        shortfalls = {
            "it is {} too wide": width_m - MOST_WIDTH_M,
            "the fingers reach {} too far down, into the fixed part or the table": (
                floor_m(round(width_m, 4)) + _MARGIN_M + FINGER_END_M - offset_m
            ),
            "the palm needs {} more room": tallest_m + GRASP_ERROR_M + _MARGIN_M - offset_m - PALM_M,
            "the pads touch {} too little of it": _LEAST_CONTACT_M - contact_m,
            "its sides are {} too far off the axis": lopsided_m - _MOST_LOPSIDED_M,
        }
        cost = (
            abs(offset_m - _USUAL_TIP_OFFSET_M) / (50 * MM)
            - min(contact_m / _GOOD_CONTACT_M, 1)
            - 0.3 * (np.median(flats[touched]) > 0.35 if touched.any() else 0)
            + 0.6 * (offset_m < FINGER_END_M - 0.01 * MM)  # Fingers that lead the part may land on the fixed one.
            + lopsided_m / (2 * MM)
            + width_m / (200 * MM)
        )
        grasp = Grasp(yaw_rad, round(float(offset_m), 4), round(float(width_m), 4))
        yield _Trial(grasp, cost, {text: by_m for text, by_m in shortfalls.items() if by_m > 0.01 * MM})


def _flat_share(section: Geometry) -> float:
    """How much of its breadth lies flat against both pads."""
    if not polygons(section):
        return 0.0
    x, y = shapely.get_coordinates(section).T
    return float(min(np.ptp(x[side * y > (side * y).max() - 0.03 * MM]) for side in (-1, 1)) / np.ptp(x))


def _under_fingers(width_m: float, fit: Fit) -> Geometry:
    """Where they may be with the part in its hole, at any yaw that fits."""
    inner_m, outer_m = max(width_m / 2 - fit.clearance_m, 0.01 * MM), width_m / 2 + FINGER_THICKNESS_M + _MARGIN_M
    finger = shapely.box(-FINGER_END_M, inner_m, FINGER_END_M, outer_m)
    if not 0 < fit.yaw_symmetry <= 12:
        return disc(reach(finger)).difference(disc(inner_m))
    turns = np.arange(fit.yaw_symmetry) * 2 * np.pi / fit.yaw_symmetry
    return shapely.union_all([turned(finger, turn + side) for turn in turns for side in (0, np.pi)])


def start_height_m(held: Manifold, fixed: Manifold, grasp: Grasp, aside_m: float) -> float:
    """The tip's height at which part and fingers clear the fixed part, at any yaw and up to `aside_m` away."""
    fingers_m = np.hypot(FINGER_END_M, grasp.width_m / 2 + FINGER_THICKNESS_M)
    needs = [top_within(fixed, disc(fingers_m + aside_m)) - grasp.tip_offset_m + FINGER_END_M]
    for height_m in np.arange(0, bounds(held)[1, 2], 2 * MM):
        below = outline(held.trim_by_plane((0, 0, -1), -height_m - 2 * MM).project())
        needs.append(top_within(fixed, disc(reach(below) + aside_m)) - height_m)
    return float(max(needs))
