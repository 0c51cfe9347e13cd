"""Convex pieces that keep the clearance: cut the part until no piece's hull meets the fence, then rejoin what can be.

Cuts are upright or level, and level ones avoid the walls that guide, since a seam across a wall can catch an edge.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from manifold3d import Manifold
from scipy.spatial import ConvexHull, KDTree, QhullError

from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_sim.cad.fence import Zone, rays, surface_points
from pace_sim.cad.shadows import STEP_M, Shadows
from pace_sim.cad.solids import MM, bounds, mesh_of, trimesh_of

MOST_PIECES = 600
_AIM, _SECOND_AIM, _CHECK, _SIMPLIFY = 0.8, 0.6, 0.9, 0.1  # Shares of the tolerance.
_CHECK_SPACINGS_M = np.array([0.12, 0.11, 0.1, 0.09, 0.08, 0.07]) * MM
_MATING_M, _SEARCH_M, _ANYWHERE_M = 0.5 * MM, 5 * MM, 60 * MM
_SEARCH_ERROR_M, _ANYWHERE_ERROR_M = 0.25 * MM, 1.5 * MM
_DIAGONALS = np.array(list(itertools.product((-1, 1), repeat=3)))
_EDGES_TRIED, _RAYS_SCORED = 7, 500
_LEVEL_BONUS, _SEAM_PENALTY = 2.0, 0.2

Plane = tuple[Array, float]
"""A normal, and the offset along it."""


@dataclass(frozen=True)
class Hull:
    corners: Array
    planes: Array
    """(P, 4); inside is where a normal's product with the point, plus the offset, is negative."""
    volume: float

    @classmethod
    def of(cls, points: Array) -> "Hull | None":
        """None for a sliver."""
        try:
            hull = ConvexHull(points)
        except QhullError:
            return None
        thick = 2 * hull.volume / hull.area > 0.002 * MM
        return cls(points[hull.vertices], np.unique(hull.equations.round(10), axis=0), hull.volume) if thick else None

    def crossings(self, fence: Array) -> tuple[Array, Array]:
        """The rays that pass through it, and for each a weight that grows with how long and how deep it runs."""
        low, high = self.corners.min(axis=0), self.corners.max(axis=0)
        fence = fence[(fence[:, :2] > low[:2]).all(axis=1) & (fence[:, :3] < high).all(axis=1)]
        room = -(fence[:, :2] @ self.planes[:, :2].T + self.planes[:, 3])
        rise = np.where(np.abs(self.planes[:, 2]) < 1e-9, 1e-9, self.planes[:, 2])
        heights = room / rise
        bottom = np.maximum(heights[:, rise < 0].max(axis=1), fence[:, 2])
        top = heights[:, rise > 0].min(axis=1)
        hit = top > bottom
        depth = (room[hit] - (top + bottom)[hit, None] / 2 * rise)[:, np.abs(rise) < 0.95].min(axis=1, initial=0.1)
        return fence[hit], (top - bottom)[hit] * np.sqrt(1 + np.maximum(depth, 0) / fence[hit, 3])

    def meets(self, fence: Array) -> bool:
        return len(self.crossings(fence)[0]) > 0


class Cutter:
    """For one part, facing up."""

    def __init__(self, own: Shadows, other: Shadows, yaw_symmetry: int, clearance_m: float, tolerance_m: float) -> None:
        self._own, self._tolerance_m = own, tolerance_m
        self._mating = Zone(other, yaw_symmetry, clearance_m + _MATING_M)
        search, anywhere = (Zone(other, yaw_symmetry, clearance_m + margin) for margin in (_SEARCH_M, _ANYWHERE_M))
        self._fence = np.concatenate(
            [
                rays(own, self._mating, _AIM * tolerance_m, 0.15 * MM),
                rays(own, search, max(_SEARCH_ERROR_M, tolerance_m), 0.5 * MM, bridge_m=1.2 * MM),
                rays(own, anywhere, _ANYWHERE_ERROR_M, 1.5 * MM, bridge_m=4 * MM),
            ]
        )
        self._rng = np.random.default_rng(0)

    def pieces(self, above_m: float = -np.inf) -> tuple[list[Hull], float]:
        """Of what lies above `above_m`, and their largest error on the mating surfaces."""
        solid = self._own.solid.simplify(_SIMPLIFY * self._tolerance_m)
        solid = solid.trim_by_plane((0, 0, 1), max(above_m, bounds(solid)[0, 2] - MM))
        hulls = self._joined(self._cut(solid))
        # A thin ridge can slip between rays. Pieces are cut again until a fresh, closer set of rays finds none.
        for spacing_m in _CHECK_SPACINGS_M[:-1]:
            check = np.concatenate(
                [rays(self._own, self._mating, share * self._tolerance_m, spacing_m) for share in (_CHECK, 1)]
            )
            if not (proud := [each for each in hulls if each.meets(check)]):
                break
            self._fence = np.r_[self._fence, rays(self._own, self._mating, _SECOND_AIM * self._tolerance_m, spacing_m)]
            again = [each for hull in proud for each in self._cut(solid ^ Manifold.hull_points(hull.corners))]
            hulls = [each for each in hulls if not any(each is other for other in proud)] + again
        else:
            spacing_m = _CHECK_SPACINGS_M[-1]
        return hulls, self._error_m(hulls, spacing_m)

    def _cut(self, solid: Manifold) -> list[Hull]:
        pending = [(cell, self._fence) for cell in solid.decompose()]
        done: list[Hull] = []
        for _ in range(2 * MOST_PIECES):
            if not pending:
                return done
            cell, fence = pending.pop()
            if hull := Hull.of(mesh_of(cell).vertices):
                fence, weights = hull.crossings(fence)
                if len(fence) and np.ptp(hull.corners, axis=0).max() > self._tolerance_m:
                    pending += [(each, fence) for each in self._split(cell, hull, fence, weights)]
                else:
                    done.append(hull)
        raise PaceError(
            f"a part needs over {MOST_PIECES} convex pieces to stay within {self._tolerance_m / MM:.3f} mm; "
            "remove threads, knurls and lettering from the surfaces that mate"
        )

    def _error_m(self, pieces: list[Hull], spacing_m: float) -> float:
        """How far the pieces stand out from the mating surfaces, or fall short of them, by rays not used in cutting."""
        low_m, high_m = 0.0, 2 * self._tolerance_m
        for _ in range(6):
            fence = rays(self._own, self._mating, middle_m := (low_m + high_m) / 2, spacing_m)
            low_m, high_m = (middle_m, high_m) if any(each.meets(fence) for each in pieces) else (low_m, middle_m)
        points = surface_points(self._own, self._mating, 0.3 * MM, least_rise=-0.1)
        around = (points[:, None] + self._tolerance_m / 4 * _DIAGONALS).reshape(-1, 3)
        points = points[np.reshape(self._own.solid.winding_number(around), (-1, 8)).any(axis=1)]  # A skin needs none.
        outside = [(points @ each.planes[:, :3].T + each.planes[:, 3]).max(axis=1) for each in pieces]
        return float(max(high_m, np.min(outside, axis=0).max(initial=0)))

    def _split(self, cell: Manifold, hull: Hull, fence: Array, weights: Array) -> list[Manifold]:
        sample = self._rng.permutation(fence)[:_RAYS_SCORED]
        before = hull.crossings(sample)[1].sum()
        best_gain, best = 0.0, []
        for normal, offset_m in self._planes(cell, fence, weights):
            cells = [each for half in cell.split_by_plane(normal, offset_m) for each in half.decompose()]
            hulls = list(filter(None, (Hull.of(mesh_of(each).vertices) for each in cells)))
            gain = before - sum(each.crossings(sample)[1].sum() for each in hulls)
            if normal[2]:
                gain *= _SEAM_PENALTY if self._cuts_wall(offset_m) else _LEVEL_BONUS
            if len(hulls) > 1 and gain > best_gain:
                best_gain, best = gain, cells
        if best_gain > 0.01 * before:
            return best
        box = bounds(cell)
        longest = np.eye(3)[(np.ptp(box, axis=0) * (1, 1, 0.3)).argmax()]
        return [each for half in cell.split_by_plane(longest, box.mean(axis=0) @ longest) for each in half.decompose()]

    def _planes(self, cell: Manifold, fence: Array, weights: Array) -> Iterator[Plane]:
        """Through the inside corners that are nearest to some of the rays, and across the middle of them all."""
        mesh = trimesh_of(cell)
        sound = (mesh.area_faces[mesh.face_adjacency] > 1e-6).all(axis=1)
        inside = np.flatnonzero(~mesh.face_adjacency_convex & (mesh.face_adjacency_angles > 0.005) & sound)
        if not len(inside):
            return
        ends = mesh.vertices[mesh.face_adjacency_edges[inside]] * MM
        along = np.linspace(ends[:, 0], ends[:, 1], 7)[1:-1].reshape(-1, 3)
        drawn = fence[self._rng.choice(len(fence), _EDGES_TRIED, p=weights / weights.sum()), :3]
        targets = np.r_[[np.average(fence[:, :3], axis=0, weights=weights)], drawn]
        targets[1::2, 2] = self._rng.uniform(targets[1::2, 2], bounds(cell)[1, 2] + 1e-9)
        edges = KDTree(along).query(targets)[1] % len(inside)
        sharp = mesh.face_adjacency_angles[inside] ** 2 * np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        seen = set()
        for edge in dict.fromkeys([*edges, *self._rng.choice(len(inside), 3, p=sharp / sharp.sum())]):
            for normal, offset_m in self._through(ends[edge], mesh.face_normals[mesh.face_adjacency[inside[edge]]]):
                if (key := (*normal.round(2), round(offset_m / self._tolerance_m))) not in seen:
                    seen.add(key)
                    yield normal, offset_m

    def _through(self, ends: Array, normals: Array) -> Iterator[Plane]:
        """A cut along a face lies just outside it, so that no skin of that face is left on the other piece."""
        run, skin_m = ends[1] - ends[0], self._tolerance_m * self._rng.choice([0.03, 0.3])
        if abs(run[2]) < 0.3 * np.linalg.norm(run):
            yield np.array([0.0, 0, 1]), ends[:, 2].max() + skin_m
        elif (outward := normals.sum(axis=0))[:2].any():
            across = np.array([-outward[1], outward[0], 0]) / np.hypot(*outward[:2])
            yield across, across @ ends.mean(axis=0)
        if normals[0] @ normals[1] < 0.7:
            for normal in normals[np.abs(normals[:, 2]) < 0.1]:
                outward = np.r_[normal[:2] / np.hypot(*normal[:2]), 0]
                yield outward, (ends @ outward).max() + skin_m

    def _cuts_wall(self, height_m: float) -> bool:
        """Whether a guiding wall runs on through this height."""
        lower, upper = (self._own.above(height_m + shift_m) for shift_m in (-1.2 * STEP_M, 0.2 * STEP_M))
        wall = upper.boundary.intersection(self._mating.at(height_m)) if upper.area else shapely.LineString()
        if wall.length < MM:
            return False
        points = shapely.points(shapely.get_coordinates(wall.segmentize(MM)))
        return bool(shapely.dwithin(lower.boundary, points, self._tolerance_m).mean() > 0.5)

    def _joined(self, hulls: list[Hull]) -> list[Hull]:
        """Pieces may overlap, so any two whose common hull is allowed become one."""
        pending = sorted(hulls, key=lambda each: -each.volume)
        done: list[Hull] = []
        while pending:
            hull = pending.pop()
            options = (
                (other, Hull.of(np.r_[hull.corners, other.corners]))
                for other in itertools.chain(pending, done)
                if _touching(hull, other)
            )
            allowed = [(other, both) for other, both in options if both and not both.meets(self._fence)]
            if not allowed:
                done.append(hull)
                continue
            other, both = min(allowed, key=lambda option: option[1].volume - option[0].volume)
            pending, done = ([each for each in group if each is not other] for group in (pending, done))
            pending.append(both)
        return done


def _touching(first: Hull, second: Hull) -> bool:
    """Whether no face of one has the other wholly beyond it."""
    return not any(
        ((other.corners @ one.planes[:, :3].T + one.planes[:, 3]).min(axis=0) > 0.3 * MM).any()
        for one, other in ((first, second), (second, first))
    )
