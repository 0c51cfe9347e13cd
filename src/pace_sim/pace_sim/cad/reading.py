"""A CAD file as a closed solid, in the file's own unit and frame."""

import importlib.util
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from manifold3d import Manifold, ManifoldError, Mesh64

from pace_core.errors import PaceError
from pace_sim.cad.solids import solid_of, union
from pace_sim.meshes import Mesh, join

MOST_TRIANGLES = 2_000_000
MOST_BYTES = 600_000_000
_STEP = ("step", "stp")
_FORMATS = ("stl", "obj", "ply", "glb", *_STEP)
_STEP_CHORD_MM = 0.003
_WELD_SHARE = 2e-5  # Of the part's size.
_MOST_MISSING_SHARE = 0.15  # Of its area.
_STL_HEADER, _STL_TRIANGLE = 84, 50


@dataclass(frozen=True)
class Drawing:
    path: Path
    solid: Manifold
    in_metres: bool
    """Whether the format says so. STL, OBJ and PLY name no unit."""


def read_drawing(path: Path) -> Drawing:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise PaceError(f"{path} is not an STL, OBJ, PLY, GLB or STEP file; export the part as one of those")
    if kind in _STEP and not importlib.util.find_spec("cascadio"):
        raise PaceError(f"reading {path} needs `pip install 'pace-assembly[step]'`; or export the part as STL")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise PaceError(f"{path} is over the limit of {MOST_BYTES // 10**6} MB; export it with a coarser mesh")
        content = path.read_bytes()
    except OSError as error:
        raise PaceError(f"cannot read {path}: {error.strerror}") from error
    _require_few(path, _least_triangles(content, kind))
    mesh = _parse(path, content, kind)
    _require_few(path, len(mesh.faces))
    return Drawing(path, _closed(path, mesh), kind in ("glb", *_STEP))


def _least_triangles(content: bytes, kind: str) -> int:
    """A count that takes no parsing."""
    if kind == "stl" and (len(content) - _STL_HEADER) / _STL_TRIANGLE == int.from_bytes(content[80:84], "little"):
        return (len(content) - _STL_HEADER) // _STL_TRIANGLE
    if kind == "ply":
        count = content[:4096].partition(b"element face ")[2].split()[:1]
        return int(count[0]) if count and count[0].isdigit() else 0
    return content.count(b"endfacet" if kind == "stl" else b"\nf ")


def _require_few(path: Path, triangles: int) -> None:
    if triangles > MOST_TRIANGLES:
        raise PaceError(
            f"{path} has {triangles:,} triangles, over the limit of {MOST_TRIANGLES:,}; export it with a coarser mesh"
        )


def _parse(path: Path, content: bytes, kind: str) -> Mesh:
    options = {"tol_linear": _STEP_CHORD_MM} if kind in _STEP else {"skip_materials": True, "process": False}
    content = content.removeprefix(b"\xef\xbb\xbf")
    try:
        scene = trimesh.load_scene(io.BytesIO(content), kind, **options)
        placed = [(scene.graph[node][0], scene.geometry[scene.graph[node][1]]) for node in scene.graph.nodes_geometry]
        meshes = [
            Mesh(np.array(each.vertices), np.array(each.faces)).moved(frame[:3, 3], frame[:3, :3])
            for frame, each in placed
            if isinstance(each, trimesh.Trimesh) and len(each.faces)
        ]
        sound = all(np.isfinite(each.vertices[each.faces]).all() for each in meshes)
    except Exception as error:  # Each of trimesh's readers fails in its own way.
        raise PaceError(f"{path} is damaged or is not {kind.upper()} ({error}); export it again") from error
    if not meshes or not sound:
        problem = "coordinates that are not numbers" if meshes else "no triangles, or is cut short"
        raise PaceError(f"{path} holds {problem}; export the part again as a solid")
    return join(*meshes)


def _closed(path: Path, mesh: Mesh) -> Manifold:
    """Mended at unit size about its middle, so that neither the unit nor the origin matters."""
    used = mesh.vertices[np.unique(mesh.faces)]
    middle, size = (used.min(axis=0) + used.max(axis=0)) / 2, np.ptp(used, axis=0).max() or 1.0
    surface = trimesh.Trimesh((mesh.vertices - middle) / size, mesh.faces, process=False)
    for mend in (lambda surface: None, _weld, _close_seams, _fill_holes, _redo_tangles):
        mend(surface)
        try:
            solid = solid_of(Mesh(surface.vertices, surface.faces))
        except ManifoldError:
            continue
        if solid.volume() < 0:
            solid = solid_of(Mesh(surface.vertices, surface.faces[:, ::-1]))
        if solid.volume() > 1e-7:
            return union(solid.decompose()).scale((size,) * 3).translate(middle)
    edges, uses = np.unique(surface.edges_sorted, axis=0, return_counts=True)
    if not (uses != 2).any():
        raise PaceError(f"{path} encloses no volume; export the part as a solid, not a surface")
    where = ", ".join(f"{each:.5g}" for each in surface.vertices[edges[uses != 2][0, 0]] * size + middle)
    raise PaceError(
        f"{path} is not a closed surface: {(uses != 2).sum()} edges are open or shared, one at ({where}); "
        "export the part as one solid"
    )


def _weld(surface: trimesh.Trimesh) -> None:
    surface.merge_vertices(digits_vertex=9)


def _close_seams(surface: trimesh.Trimesh) -> None:
    """Where neighbouring faces were written with corners that differ in their last digits."""
    merged = Mesh64(np.array(surface.vertices), np.array(surface.faces, np.uint64)).merge(_WELD_SHARE)
    index = np.arange(len(surface.vertices))
    index[np.array(merged.merge_from_vert, int)] = merged.merge_to_vert
    faces = index[surface.faces]
    surface.faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    surface.update_faces(surface.unique_faces())


def _fill_holes(surface: trimesh.Trimesh) -> None:
    patched = surface.copy()
    trimesh.repair.fill_holes(patched, use_fan=True)
    if patched.area <= (1 + _MOST_MISSING_SHARE) * surface.area:
        trimesh.repair.fix_winding(patched)
        surface.faces = patched.faces


def _redo_tangles(surface: trimesh.Trimesh) -> None:
    """Cut out the faces around edges that more than two share, and fill the holes that this leaves."""
    for _ in range(3):
        uses = np.bincount(surface.edges_unique_inverse)[surface.faces_unique_edges]
        if (uses > 2).any() and surface.area_faces[(uses > 2).any(axis=1)].sum() < _MOST_MISSING_SHARE * surface.area:
            surface.update_faces((uses <= 2).all(axis=1))
            _fill_holes(surface)
