"""Widening holes by moving their walls sideways, which keeps chamfers, steps and heights."""

from collections.abc import Callable

import numpy as np
import shapely
from manifold3d import Manifold

from pace_core.frames import Array
from pace_sim.cad.solids import MM, filled, mesh_of, outline, solid_of, trimesh_of
from pace_sim.meshes import Mesh

_LEAST_SLOPE = 0.3  # The sine of the least slope that counts as a wall.


def recess_walls(solid: Manifold, depth_m: float, chosen: Callable[[Array], Array]) -> Manifold:
    """Move walls into the material. `chosen` is given (N, 3) points just outside the middles of the faces."""
    mesh, faces = mesh_of(solid), trimesh_of(solid)
    slopes = np.hypot(*faces.face_normals[:, :2].T)
    walls = np.flatnonzero((slopes > _LEAST_SLOPE) & (faces.area_faces > 1e-6))
    walls = walls[chosen((faces.triangles_center[walls] + 0.005 * faces.face_normals[walls]) * MM)]
    normals = faces.face_normals[walls, :2] / slopes[walls, None]
    # Each corner takes the shift that best moves all of its walls by `depth_m`, which mitres the corners.
    gram, wanted = np.zeros((len(mesh.vertices), 2, 2)), np.zeros((len(mesh.vertices), 2))
    np.add.at(gram, mesh.faces[walls], (normals[:, :, None] * normals[:, None])[:, None])
    np.add.at(wanted, mesh.faces[walls], -depth_m * normals[:, None])
    mesh.vertices[:, :2] += (np.linalg.pinv(gram, rcond=0.01) @ wanted[..., None])[..., 0]
    return solid_of(Mesh(mesh.vertices, mesh.faces))


def widen_holes(solid: Manifold, radial_m: float) -> Manifold:
    """Every hole that a horizontal cut shows as closed."""

    def in_hole(points: Array) -> Array:
        heights, group = np.unique(points[:, 2].round(7), return_inverse=True)
        sections = np.array([filled(outline(solid.slice(height))) for height in heights])
        return shapely.contains_xy(sections[group], points[:, 0], points[:, 1])

    return recess_walls(solid, radial_m, in_hole) if radial_m else solid
