"""Where the held part comes to rest, what holds both parts above the table, and how far the held part travels."""

from dataclasses import dataclass, replace

import numpy as np
from manifold3d import Manifold

from pace_core.errors import PaceError
from pace_core.task import MOST_TRAVEL_M
from pace_sim.cad.pair import Pair
from pace_sim.cad.shadows import STEP_M
from pace_sim.cad.solids import MM, bounds, filled, prism, top_within

_MOST_SUNK_M = 0.2 * MM
_LEVEL_M = 0.3 * MM  # Ends this close in height are taken to be flush.
_FUSED_M = 0.02 * MM
_ROOM_M = 1 * MM
_LEAST_TRAVEL_M = 2 * MM
_MOUTH_M = 5 * MM  # The held part is out when it can move this far sideways.
_TOUCHING_M3 = 1e-5 * MM**3


@dataclass(frozen=True)
class Seat:
    pair: Pair
    """Seated, with the tip at z = 0. The fixed part includes any stand."""
    table_m: float


def find_seat(pair: Pair, notes: list[str]) -> Seat:
    """A pushed part goes on until something stops it. Where the fixed part does not, the table or a stand does."""
    tip_m, bottom_m = bounds(pair.held)[0, 2], bounds(pair.fixed)[0, 2]
    drop_m = _free_fall_m(pair, max(tip_m - bottom_m, 0) + 2 * _ROOM_M)
    stopped = drop_m is not None and (drop_m <= tip_m - bottom_m or tip_m < bottom_m - _LEVEL_M)
    if not stopped or drop_m is None:
        drop_m = tip_m - bottom_m if abs(tip_m - bottom_m) <= _LEVEL_M or drop_m is not None else 0.0
    if abs(drop_m) > 0.05 * MM:
        way = "lower" if drop_m > 0 else "higher"
        notes.append(f"the held part comes to rest {abs(drop_m) / MM:.2f} mm {way} than in the files")
    pair = replace(pair, held=pair.held.translate((0, 0, -drop_m))).shifted([0, 0, tip_m - drop_m])
    table_m = float(bounds(pair.fixed)[0, 2])
    if table_m > _FUSED_M:
        notes.append(f"the tip reaches {table_m / MM:.1f} mm beyond the fixed part, which therefore stands on a riser")
        floor_m = -_ROOM_M if stopped else 0.0
        return Seat(replace(pair, fixed=pair.fixed + _riser(pair, floor_m)), floor_m)
    if not stopped and table_m < -_FUSED_M:
        notes.append(f"nothing stops the held part in the files' pose, so a stop {-table_m / MM:.1f} mm high was added")
        stop = prism(pair.held_shadows.above(-STEP_M).buffer(_ROOM_M), table_m, 0)
        return Seat(replace(pair, fixed=pair.fixed + stop), table_m)
    return Seat(pair, table_m)


def travel_m(pair: Pair) -> float:
    """From the mouth down to the seat, at which `pair` is."""
    levels = [(max(-z - STEP_M / 2, 0), held) for z, held in pair.held_shadows.changes()]
    found_m = -np.inf
    for height_m, held in levels:
        if bounds(pair.fixed)[1, 2] - height_m > found_m:
            found_m = max(found_m, top_within(pair.fixed, held.buffer(_MOUTH_M, quad_segs=4)) - height_m)
    if not _LEAST_TRAVEL_M <= found_m <= MOST_TRAVEL_M:
        raise PaceError(
            f"the held part travels {found_m / MM:.1f} mm from the mouth to its seat, and a task needs "
            f"{_LEAST_TRAVEL_M / MM:.0f} to {MOST_TRAVEL_M / MM:.0f} mm; check the assembled pose, --units and --axis"
        )
    return found_m


def _free_fall_m(pair: Pair, most_m: float) -> float | None:
    """How far the held part sinks before it meets the fixed one, if that is within `most_m`."""

    def touches(drop_m: float) -> bool:
        return (pair.held.translate((0, 0, -drop_m)) ^ pair.fixed).volume() > _TOUCHING_M3

    # In steps, as a thin shoulder could otherwise jump a thin wall.
    drops = np.arange(-2 * _ROOM_M, most_m, STEP_M)
    if (blocked_m := next(filter(touches, drops), None)) is None:
        return None
    free_m = blocked_m - STEP_M
    for _ in range(10):
        middle_m = (free_m + blocked_m) / 2
        free_m, blocked_m = (free_m, middle_m) if touches(middle_m) else (middle_m, blocked_m)
    if free_m < -_MOST_SUNK_M:
        where = pair.where(bounds(pair.held ^ pair.fixed).mean(axis=0))
        raise PaceError(
            f"the parts overlap by {-free_m / MM:.2f} mm along the axis, around {where}; "
            "export both in their assembled pose"
        )
    return float(free_m)


def _riser(pair: Pair, floor_m: float) -> Manifold:
    bottom_m = bounds(pair.fixed)[0, 2]
    passing = filled(pair.held_shadows.above(-bottom_m - 2 * STEP_M)).buffer(_ROOM_M / 2)
    footprint = filled(pair.fixed_shadows.shapes[0]).union(passing.buffer(2 * _ROOM_M))
    return prism(footprint.difference(passing), floor_m, bottom_m + _FUSED_M)
