"""Triangle meshes and convex pieces from parameters, in metres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pace_core.frames import Array

Profile = list[tuple[float, float]]
"""Points (radius, z)."""


@dataclass(frozen=True)
class Mesh:
    vertices: Array
    faces: Array
    """(F, 3) indices, anticlockwise from outside."""

    def moved(self, offset_m: ArrayLike, rotation: Array | None = None) -> "Mesh":
        vertices = self.vertices if rotation is None else self.vertices @ rotation.T
        return Mesh(vertices + np.asarray(offset_m), self.faces)


def join(*meshes: Mesh) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
    )


def ring(radius: float, z: float, sides: int) -> Array:
    """(sides, 3) corners on a circle. The middle of a side faces +x."""
    angles = (np.arange(sides) - 0.5) * 2 * np.pi / sides
    return np.stack([radius * np.cos(angles), radius * np.sin(angles), np.full(sides, z)], axis=-1)


def loft(rings: list[Array]) -> Mesh:
    """The skin over anticlockwise rings that run from the underside, up the outside, and in over the top."""
    sides = len(rings[0])
    here = np.arange((len(rings) - 1) * sides)
    beside = here - here % sides + (here + 1) % sides
    faces = np.concatenate([np.c_[here, beside, beside + sides], np.c_[here, beside + sides, here + sides]])
    vertices = np.concatenate(rings)
    return Mesh(vertices, faces[np.linalg.norm(_area_vectors(Mesh(vertices, faces)), axis=-1) > 1e-14])


def revolve(profile: Profile, sides: int = 32) -> Mesh:
    return loft([ring(radius, z, sides) for radius, z in profile])


def rod(radius: float, bottom: float, top: float, sides: int = 32) -> Mesh:
    return revolve([(0, bottom), (radius, bottom), (radius, top), (0, top)], sides)


def box(low: ArrayLike, high: ArrayLike) -> Mesh:
    unit = rod(np.sqrt(0.5), -0.5, 0.5, sides=4)
    return Mesh((unit.vertices + 0.5) * np.subtract(high, low) + np.asarray(low), unit.faces)


def wall_pieces(profile: Profile, sides: int) -> list[Array]:
    """Convex pieces of a wall with a convex cross-section. Radii reach the flats, so a hole is never too tight."""
    rings = np.stack([ring(radius / np.cos(np.pi / sides), z, sides) for radius, z in profile])
    return [rings[:, [side, (side + 1) % sides]].reshape(-1, 3) for side in range(sides)]


def box_projection(mesh: Mesh) -> Array:
    """(F, 3, 2) texture coordinates in metres: each face as seen along the axis that it most nearly faces."""
    other_axes = (np.abs(_area_vectors(mesh)).argmax(axis=-1)[:, None, None] + (1, 2)) % 3
    return np.take_along_axis(mesh.vertices[mesh.faces], other_axes, axis=-1)


def _area_vectors(mesh: Mesh) -> Array:
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    return np.cross(b - a, c - a) / 2


def corner_normals(mesh: Mesh, crease_rad: float = 0.5) -> Array:
    """(F, 3, 3) normals that shade curves smoothly and keep edges sharp."""
    normals = _area_vectors(mesh)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    corners = np.repeat(normals, 3, axis=0)
    order = np.argsort(mesh.faces.ravel())
    for group in np.split(order, np.flatnonzero(np.diff(mesh.faces.ravel()[order])) + 1):
        around = corners[group]
        corners[group] = (around @ around.T > np.cos(crease_rad)) @ around
    return (corners / np.linalg.norm(corners, axis=-1, keepdims=True)).reshape(-1, 3, 3)
