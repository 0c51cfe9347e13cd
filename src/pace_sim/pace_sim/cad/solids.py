"""Solids (Manifold) and outlines (Shapely), and the ways between them and our meshes."""

from collections.abc import Iterable

import numpy as np
import shapely
import trimesh
from manifold3d import CrossSection, Manifold, Mesh64, OpType
from numpy.typing import ArrayLike
from shapely import Geometry

from pace_core.frames import Array
from pace_sim.assembly import Part
from pace_sim.meshes import Mesh

MM = 0.001
_FAR_M = 2.0


def solid_of(mesh: Mesh) -> Manifold:
    """Raises ManifoldError unless the mesh is closed."""
    return Manifold(Mesh64(np.ascontiguousarray(mesh.vertices, float), np.ascontiguousarray(mesh.faces, np.uint64)))


def mesh_of(solid: Manifold) -> Mesh:
    mesh = solid.to_mesh64()
    return Mesh(np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, int))


def trimesh_of(solid: Manifold) -> trimesh.Trimesh:
    """In millimetres, as trimesh takes a triangle of a few square millimetres in metres to be degenerate."""
    mesh = mesh_of(solid)
    return trimesh.Trimesh(mesh.vertices / MM, mesh.faces, process=False)


def exact_solid(part: Part) -> Manifold:
    def one(shape: Mesh | Array) -> Manifold:
        if not isinstance(shape, Mesh):
            return Manifold.hull_points(shape)
        if len(part.exact) == 1 and trimesh.Trimesh(shape.vertices, shape.faces, process=False).is_watertight:
            return solid_of(shape)
        vertices, index = np.unique(shape.vertices.round(12) + 0.0, axis=0, return_inverse=True)
        return solid_of(Mesh(vertices, index[shape.faces]))

    return union(map(one, part.exact))


def union(solids: Iterable[Manifold]) -> Manifold:
    return Manifold.batch_boolean(list(solids), OpType.Add)


def bounds(solid: Manifold) -> Array:
    """(2, 3) the lowest and the highest corner."""
    return np.reshape(solid.bounding_box(), (2, 3))


def block(low: ArrayLike, high: ArrayLike) -> Manifold:
    return Manifold.cube(np.subtract(high, low)).translate(np.asarray(low, float))


def flipped(solid: Manifold) -> Manifold:
    """Mirrored in z, so that a held part faces up as a fixed one does."""
    return solid.mirror((0, 0, 1))


def outline(section: CrossSection) -> Geometry:
    rings = [shapely.Polygon(points) for points in section.to_polygons()]
    shape = shapely.Polygon()
    for ring in sorted(rings, key=lambda ring: -ring.area):  # A ring comes before those that lie within it.
        area = shapely.make_valid(ring, method="structure", keep_collapsed=False)
        shape = shape.union(area) if ring.exterior.is_ccw else shape.difference(area)
    return shape


def polygons(shape: Geometry) -> list[shapely.Polygon]:
    return [each for each in shapely.get_parts(shape) if each.area > 0]


def filled(shape: Geometry) -> Geometry:
    """Without its holes."""
    return shapely.union_all([shapely.Polygon(each.exterior) for each in polygons(shape)])


def turned(shape: Geometry, yaw_rad: float) -> Geometry:
    cos, sin = np.cos(yaw_rad), np.sin(yaw_rad)
    return shapely.transform(shape, lambda points: points @ np.array([[cos, sin], [-sin, cos]]))


def disc(radius_m: float, centre_m: tuple[float, float] = (0, 0)) -> Geometry:
    return shapely.Point(centre_m).buffer(radius_m, quad_segs=24)


def reach(shape: Geometry) -> float:
    """The distance from the z axis to its farthest point."""
    return float(np.hypot(*shapely.get_coordinates(shape).T).max(initial=0))


def prism(shape: Geometry, bottom_m: float, top_m: float) -> Manifold:
    rings = shapely.get_rings(shapely.orient_polygons(polygons(shape))) if shape.area else []
    section = CrossSection([shapely.get_coordinates(ring)[:-1] for ring in rings])
    return section.extrude(top_m - bottom_m).translate((0, 0, bottom_m))


def top_within(solid: Manifold, region: Geometry) -> float:
    """The height of the solid's highest point over `region`, or minus infinity."""
    within = solid ^ prism(region, -_FAR_M, _FAR_M)
    return -np.inf if within.is_empty() else float(bounds(within)[1, 2])
