"""What a part sweeps when it moves along z: at each height, the outline of all that lies beyond that height."""

import numpy as np
import shapely
from manifold3d import Manifold
from shapely import Geometry

from pace_sim.cad.solids import MM, bounds, flipped, outline, polygons, top_within

STEP_M = 0.5 * MM
_OFF_GRID_M = 0.013 * MM  # CAD puts faces at round heights, and a cut through a face is ambiguous.
_NOISE_M = 0.0005 * MM
_OVERHANG_M = 0.1 * MM
_SAME_AREA_M2 = 0.002 * MM**2


class Shadows:
    """Of a solid that faces up. They shrink with height."""

    def __init__(self, solid: Manifold) -> None:
        self.solid = solid
        low, high = bounds(solid)[:, 2]
        self.heights_m = np.arange(high - _OFF_GRID_M, low - STEP_M, -STEP_M)[::-1]
        self.shapes: list[Geometry] = []
        shadow = shapely.Polygon()
        for height_m in self.heights_m[::-1]:
            band, solid = solid.split_by_plane((0, 0, 1), height_m)
            projection = outline(band.project())
            if projection.difference(shadow).area > _SAME_AREA_M2:
                shadow = _tidy(shadow.union(_without_skins(projection, band, height_m)))
            self.shapes.insert(0, shadow)

    @classmethod
    def of_held(cls, held: Manifold) -> "Shadows":
        """Heights are negated: `above(-z)` is the outline of all of the held part below z."""
        return cls(flipped(held))

    def above(self, height_m: float) -> Geometry:
        """At the first stored height that is not below `height_m`."""
        index = np.searchsorted(self.heights_m, height_m)
        return self.shapes[index] if index < len(self.shapes) else shapely.Polygon()

    def changes(self) -> list[tuple[float, Geometry]]:
        """From the top down, each height at which the shadow has grown, with that shadow."""
        higher = [*self.shapes[1:], None]
        rows = zip(self.heights_m.tolist(), self.shapes, higher, strict=True)
        return [(height_m, shape) for height_m, shape, before in rows if shape is not before and shape.area][::-1]


def _without_skins(shape: Geometry, band: Manifold, bottom_m: float) -> Geometry:
    """A faulty mesh can have a skin of no thickness across an opening, which its projection includes."""
    for overhang in polygons(shape.difference(outline(band.slice(bottom_m + _NOISE_M)))):
        is_wide = overhang.area > _OVERHANG_M * overhang.length
        if is_wide and top_within(band, overhang.representative_point().buffer(_NOISE_M)) == -np.inf:
            shape = shape.difference(overhang)
    return shape


def _tidy(shape: Geometry) -> Geometry:
    """Without the specks and collinear points that projecting upright walls leaves."""
    kept = [
        shapely.Polygon(each.exterior, [ring for ring in each.interiors if shapely.Polygon(ring).area > _SAME_AREA_M2])
        for each in polygons(shape)
    ]
    return shapely.union_all(kept).simplify(_NOISE_M)
