"""What holds the parts on the table, and the coupon that measures a printer."""

import math

import numpy as np
import shapely
from manifold3d import Manifold

from pace_core.task import Task
from pace_sim.cad.shadows import STEP_M, Shadows
from pace_sim.cad.solids import MM, block, bounds, disc, filled, outline, prism, union
from pace_sim.episode import GRASP_ERROR_M
from pace_sim.scene import PAD_HALF_M

BOLT_HOLE_M = 6.6 * MM
"""For M6 or 1/4 inch."""
GRID_M = 25 * MM
NEST_PLAY_M = 0.05 * MM
COUPON_PIN_M, COUPON_STEP_M, COUPON_HOLES = 10 * MM, 0.05 * MM, 8
_FLANGE_M = 6 * MM
_BOLT_ROOM_M = 10 * MM
_FUSED_M = 0.05 * MM  # Bodies that only touch may print as two.
_FOOT_M = 1 * MM
_NEST_WALL_M, _NEST_FLOOR_M, _LEAD_IN_M = 5 * MM, 6 * MM, 0.4 * MM


def flange(footprint: shapely.Geometry, top_m: float, clear_m: float, compensation_m: float) -> Manifold:
    """A plate with two bolt holes on the table's grid. It is bare for `clear_m` around the z axis."""
    left, front, right, back = footprint.union(disc(clear_m)).bounds
    bolts_m = [side * GRID_M * math.ceil((side * x + _BOLT_ROOM_M) / GRID_M) for side, x in ((-1, left), (1, right))]
    plate = shapely.box(bolts_m[0] - _BOLT_ROOM_M, front - 2 * MM, bolts_m[1] + _BOLT_ROOM_M, back + 2 * MM)
    holes = shapely.union_all([disc(BOLT_HOLE_M / 2 + compensation_m, (x, 0)) for x in bolts_m])
    return prism(plate.difference(holes), top_m - _FLANGE_M, top_m)


def on_flange(task: Task, fixed: Manifold, table_m: float, compensation_m: float) -> Manifold:
    """The flange's face stands for the simulated table, and its bolts lie outside the cameras' crop."""
    base = flange(outline(fixed.project()), table_m, task.view_width_m / 2, compensation_m)
    foot = outline(fixed.trim_by_plane((0, 0, -1), -table_m - _FOOT_M).project())
    standing = outline(fixed.slice(table_m + _FOOT_M))
    return union([fixed, base, prism(foot.intersection(standing), table_m - _FUSED_M, table_m + _FOOT_M)])


def nest_depth_m(task: Task, held: Manifold) -> float:
    """Up to the fingers' ends, or for a short part, over half of it."""
    height_m = bounds(held)[1, 2]
    return float(min(max(task.tip_offset_m - PAD_HALF_M - GRASP_ERROR_M, min(0.6 * height_m, 10 * MM)), height_m))


def nest(task: Task, held: Manifold, compensation_m: float) -> Manifold:
    """A pocket in which the held part stands upright, turned for fingers that close along y."""
    depth_m, play_m = nest_depth_m(task, held), NEST_PLAY_M + compensation_m
    steps = [(-z, filled(shape)) for z, shape in Shadows.of_held(held).changes() if -z - STEP_M < depth_m]
    widest = steps[-1][1]
    pocket = [prism(shape.buffer(play_m), max(z - STEP_M, 0), 2 * depth_m) for z, shape in steps]
    pocket.append(prism(widest.buffer(play_m + _LEAD_IN_M), depth_m - _LEAD_IN_M, 2 * depth_m))
    across_m, gap_m = PAD_HALF_M + GRASP_ERROR_M, task.grip_width_m / 2 - 0.5 * MM
    lowest_m = task.tip_offset_m - across_m
    finger = block((-across_m, gap_m, lowest_m), (across_m, 1, 1))
    body = widest.convex_hull.buffer(_NEST_WALL_M)
    floor_m = min(lowest_m, 0) - _NEST_FLOOR_M
    stand = prism(body, floor_m - _FUSED_M, depth_m) + flange(body, floor_m, 10 * MM, compensation_m)
    return stand - union([*pocket, finger, finger.mirror((0, 1, 0))])


def coupon() -> Manifold:
    """A pin, and a strip of holes. The hole with k notches is k steps wider in radius than the pin."""
    pitch_m, radius_m = COUPON_PIN_M + 6 * MM, COUPON_PIN_M / 2
    cuts = []
    for index in range(COUPON_HOLES):
        cuts.append(disc(radius_m + index * COUPON_STEP_M, (index * pitch_m, 0)))
        for x in index * pitch_m + (np.arange(index) - (index - 1) / 2) * 1.8 * MM:
            cuts.append(shapely.box(x - 0.45 * MM, 9 * MM, x + 0.45 * MM, 12 * MM))
    strip = shapely.box(-pitch_m / 2, -9 * MM, (COUPON_HOLES - 0.5) * pitch_m, 11 * MM)
    pin = prism(disc(radius_m, (-1.2 * pitch_m, 0)), 0, 25 * MM)
    return prism(strip.difference(shapely.union_all(cuts)), 0, 8 * MM) + pin
