"""Upright rays that stand just off a part's surface. A convex piece that meets none of them is near enough to it.

Parts meet only along z, so what lies under an overhang may be filled, and nothing may rise into the space over it.
Everything here is for a part that faces up.
"""

import functools
from dataclasses import dataclass

import numpy as np
import shapely
import trimesh
from shapely import Geometry

from pace_core.frames import Array
from pace_sim.cad.shadows import STEP_M, Shadows
from pace_sim.cad.solids import MM, disc, polygons, reach, trimesh_of, turned
from pace_sim.meshes import ring

_LIFT = 0.4  # Of the distance. With it, a ray is 0.4 to 1.08 distances from a surface of any slope.
_MOST_FLAT_RAYS = 6000


@dataclass(frozen=True)
class Zone:
    """The surfaces that come within `margin_m` of the other part, on its way in at any yaw that fits."""

    other: Shadows
    """Facing up, so its heights are ours negated."""
    yaw_symmetry: int
    margin_m: float

    def at(self, height_m: float) -> Geometry:
        shadow = self.other.above(-height_m - min(self.margin_m, 2 * MM) - STEP_M)
        return _spread(shadow, self.yaw_symmetry, self.margin_m)

    def contains(self, points: Array) -> Array:
        heights, group = np.unique(np.ceil(points[:, 2] / STEP_M) * STEP_M, return_inverse=True)
        regions = np.array([self.at(height_m) for height_m in heights], object)
        return shapely.contains_xy(regions[group], points[:, 0], points[:, 1])


@functools.lru_cache(maxsize=256)
def _spread(shadow: Geometry, symmetry: int, margin_m: float) -> Geometry:
    if 0 < symmetry <= 12:
        copies = [turned(shadow, 2 * np.pi * index / symmetry) for index in range(symmetry)]
    else:
        copies = [disc(reach(each)).difference(disc(each.distance(shapely.Point(0, 0)))) for each in polygons(shadow)]
    region = shapely.union_all(copies).buffer(margin_m, quad_segs=4)
    shapely.prepare(region)
    return region


def rays(own: Shadows, zone: Zone, distance_m: float, spacing_m: float, *, bridge_m: float = 0.0) -> Array:
    """(N, 4) the foot of each ray, and `distance_m`. Gaps narrower than twice `bridge_m` get none."""
    swollen = {}
    for _, shape in own.changes():
        shape_m = shape.buffer(distance_m + bridge_m, quad_segs=3 if distance_m > 0.5 * MM else 6)
        swollen[id(shape)] = shape_m.buffer(-bridge_m, quad_segs=2) if bridge_m else shape_m
    feet, below = [np.empty((0, 3))], None
    for height_m, shape in zip(own.heights_m, own.shapes, strict=True):
        # One ray serves for all the heights above its foot.
        if shape.area and (here := (id(shape), id(region := zone.at(height_m)))) != below:
            edge = swollen[id(shape)].boundary.simplify(distance_m / 50)
            points = shapely.get_coordinates(edge.segmentize(spacing_m))
            points = points[shapely.contains_xy(region, *points.T)]
            feet.append(np.c_[points, np.full(len(points), height_m + _LIFT * distance_m)])
            below = here
    flat = surface_points(own, zone, spacing_m, least_rise=0.5)
    # Near a wall, the wall's own rays decide.
    lifted = flat + np.array([0, 0, distance_m])
    walls = np.array([swollen.get(id(own.above(z))) for z in lifted[:, 2]], object)
    shapely.prepare(walls)
    lifted = lifted[~shapely.intersects_xy(walls, *lifted[:, :2].T)]
    # A step lower than the shadows' spacing has no such rays, so ask the solid itself.
    around = (lifted[:, None] + ring(0.7 * distance_m, 0, 6)).reshape(-1, 3)
    feet.append(lifted[~np.reshape(own.solid.winding_number(around), (-1, 6)).any(axis=1)])
    found = _lowest(np.concatenate(feet), distance_m / 8)
    return np.c_[found, np.full(len(found), distance_m)]


def surface_points(own: Shadows, zone: Zone, spacing_m: float, least_rise: float) -> Array:
    """(N, 3) in the zone, on faces whose normals have at least `least_rise` in z."""
    mesh = trimesh_of(own.solid)
    region = shapely.box(*zone.at(own.heights_m[-1]).bounds) if zone.at(own.heights_m[-1]).area else None
    corners = mesh.triangles[:, :, :2] * MM
    near = shapely.intersects(region, shapely.box(*corners.min(axis=1).T, *corners.max(axis=1).T))
    areas = mesh.area_faces * (near & (mesh.face_normals[:, 2] >= least_rise))
    if not areas.any():
        return np.empty((0, 3))
    count = int(min(areas.sum() * (MM / spacing_m) ** 2, 20 * _MOST_FLAT_RAYS)) + 1
    points = trimesh.sample.sample_surface(mesh, count, face_weight=areas, seed=count)[0] * MM
    return points[zone.contains(points)][:_MOST_FLAT_RAYS]


def _lowest(feet: Array, cell_m: float) -> Array:
    """Of rays that stand in the same place, the lowest."""
    feet = feet[np.argsort(feet[:, 2], kind="stable")]
    return feet[np.unique(np.rint(feet[:, :2] / cell_m), axis=0, return_index=True)[1]]
