"""`pace parts import`: two CAD files to a task folder."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from manifold3d import Manifold
from scipy.spatial.transform import Rotation

from pace_core.errors import PaceError
from pace_core.observation import view_window
from pace_core.rig import Rig
from pace_core.task import START_ABOVE_M, START_ASIDE_M, Task
from pace_core.task_file import load_task, write_task_file
from pace_sim.assembly import Assembly, Part
from pace_sim.cad.fit import Fit, find_fit
from pace_sim.cad.folders import new_output
from pace_sim.cad.grasp import Grasp, find_grasp, start_height_m
from pace_sim.cad.pair import Pair
from pace_sim.cad.passage import levels_of, play_m
from pace_sim.cad.pieces import Cutter
from pace_sim.cad.preview import draw_preview
from pace_sim.cad.reading import read_drawing
from pace_sim.cad.seat import Seat, find_seat, travel_m
from pace_sim.cad.solids import MM, bounds, mesh_of, trimesh_of
from pace_sim.cad.units import UNITS_M, find_units
from pace_sim.geometry_file import write_geometry
from pace_sim.meshes import Mesh
from pace_sim.scripted import require_seated

PREVIEW_FILE = "preview.png"
_LEAST_TOLERANCE_M = 0.02 * MM
_EXACT_STEPS_M, _EXACT_FACES = np.array([0.001, 0.002, 0.004]) * MM, 10_000
_SURFACE_STEPS_M, _SURFACE_FACES = np.array([0.03, 0.06, 0.12, 0.25]) * MM, 800
_MOST_SIZE_M = 600 * MM
_DENSITY_KG_M3, _MASS_KG = 2700, (0.02, 0.2)  # Aluminium. The grasp's give is stable within this range.
_VIEW_WIDTHS_MM = range(76, 39, -2)


@dataclass(frozen=True)
class Order:
    held: Path
    fixed: Path
    units: str | None = None
    axis: str = "+z"
    """Of the files, along which the held part leaves."""
    clearance_m: float | None = None


def import_parts(order: Order, folder: Path) -> dict[str, object]:
    """The folder appears only if a scripted insertion seats the part."""
    notes: list[str] = []
    with new_output(folder) as scratch:
        pair, unit = read_pair(order)
        fit = find_fit(pair, order.clearance_m, notes)
        seat = find_seat(fit.pair, notes)
        grasp = find_grasp(seat, fit)
        seat = replace(seat, pair=seat.pair.rotated(Rotation.from_euler("z", grasp.yaw_rad)))
        write_task_file(scratch, _task(folder.resolve().name, seat, fit, grasp))
        assembly, error_m = _assembly(seat, fit)
        write_geometry(scratch, assembly)
        task = load_task(scratch)
        require_seated(task, Rig())
        draw_preview(task, fit.clearance_m, scratch / PREVIEW_FILE)
    return {
        "task": str(folder),
        "units": unit,
        "hole_in": "held" if fit.hole_in_held else "fixed",
        "clearance_m": round(fit.clearance_m, 6),
        "travel_m": task.travel_m,
        "yaw_symmetry": task.yaw_symmetry,
        "tip_offset_m": task.tip_offset_m,
        "grip_width_m": task.grip_width_m,
        "pieces": {"held": len(assembly.held.pieces), "fixed": len(assembly.fixed.pieces)},
        "surface_error_m": round(error_m, 7),
        "scripted_seated": True,
        "preview": str(folder / PREVIEW_FILE),
        "notes": notes,
    }


def read_pair(order: Order) -> tuple[Pair, str]:
    """In metres, with the held part's end at the origin."""
    drawings = read_drawing(order.held), read_drawing(order.fixed)
    units = find_units(*drawings, order.units)
    solids = [each.solid.scale((UNITS_M[unit],) * 3) for each, unit in zip(drawings, units, strict=True)]
    for drawing, solid, unit in zip(drawings, solids, units, strict=True):
        if not 2 * MM <= (size_m := np.ptp(bounds(solid), axis=0).max()) <= _MOST_SIZE_M:
            raise PaceError(
                f"in {unit}, {drawing.path} is {size_m / MM:.4g} mm across, and a part must be 2 to "
                f"{_MOST_SIZE_M / MM:.0f} mm; check --units"
            )
    pair = Pair(*solids).upright(order.axis)
    box = bounds(pair.held)
    pair = pair.shifted([*box.mean(axis=0)[:2], box[0, 2]])
    held, fixed = (_simplified(each, _EXACT_STEPS_M, _EXACT_FACES) for each in (pair.held, pair.fixed))
    return replace(pair, held=held, fixed=fixed), units[0]


def _simplified(solid: Manifold, tolerances_m: np.ndarray, most_faces: int) -> Manifold:
    """By the first tolerance that leaves few enough faces, or else the last."""
    for tolerance_m in tolerances_m:
        solid = solid.simplify(tolerance_m)
        if solid.num_tri() <= most_faces:
            break
    return solid


def _task(name: str, seat: Seat, fit: Fit, grasp: Grasp) -> Task:
    travel = round(travel_m(seat.pair), 5)
    clear_m = start_height_m(seat.pair.held, seat.pair.fixed, grasp, math.sqrt(2) * START_ASIDE_M)
    task = Task(
        name=re.sub(r"[^\w.+-]+", "_", name).lstrip(".+-")[:64] or "task",
        time_limit_s=10,
        travel_m=travel,
        tip_offset_m=grasp.tip_offset_m,
        grip_width_m=grasp.width_m,
        view_width_m=_VIEW_WIDTHS_MM[-1] * MM,
        yaw_symmetry=fit.yaw_symmetry,
        play_m=round(play_m(levels_of(seat.pair)), 5),
        start_lift_m=round(max(clear_m + 0.3 * MM - travel - START_ABOVE_M[0], 0), 4),
    )
    by_feel = task.yaw_symmetry > 0 and not task.yaw_is_seen
    return task.model_copy(
        update={
            "time_limit_s": 20 if by_feel or travel + task.start_lift_m > 30 * MM else 10,
            "view_width_m": next(width * MM for width in _VIEW_WIDTHS_MM if _is_in_view(task, (width + 4) * MM)),
            "fixed_yaw_range_rad": math.radians(yaw_range_deg(task)),
            "on_plate": task.yaw_is_seen,
        }
    )


def yaw_range_deg(task: Task) -> float:
    """The wrist must reach a yaw that fits, and 45 degrees to either side of it."""
    if task.yaw_symmetry and not task.yaw_is_seen:
        return 15
    return 60 if task.yaw_symmetry in (1, 2) else 180


def _is_in_view(task: Task, width_m: float) -> bool:
    try:
        for camera in Rig().cameras:
            view_window(task.model_copy(update={"view_width_m": width_m}), camera, camera.intrinsics)
    except PaceError:
        return False
    return True


def _assembly(seat: Seat, fit: Fit) -> tuple[Assembly, float]:
    """With the largest error of the collision shapes on the mating surfaces."""
    pair, tolerance_m = seat.pair, max(fit.tightest_m / 4, _LEAST_TOLERANCE_M)
    held = Cutter(pair.held_shadows, pair.fixed_shadows, fit.yaw_symmetry, fit.clearance_m, tolerance_m)
    fixed = Cutter(pair.fixed_shadows, pair.held_shadows, fit.yaw_symmetry, fit.clearance_m, tolerance_m)
    # Even with its tip on the table, the held part touches nothing above this.
    reach_m = bounds(pair.fixed)[1, 2] - seat.table_m + 8 * MM
    (held_hulls, held_error_m), (fixed_hulls, fixed_error_m) = held.pieces(above_m=-reach_m), fixed.pieces()
    error_m = max(held_error_m, fixed_error_m)
    if error_m > max(fit.clearance_m / 4, _LEAST_TOLERANCE_M):
        raise PaceError(
            f"the collision shapes are {error_m / MM:.3f} mm off the mating surfaces, too much for a clearance of "
            f"{fit.clearance_m / MM:.3f} mm; remove threads and other fine detail from those surfaces"
        )
    parts = [
        Part(_surface(solid), [hull.corners * (1, 1, up) for hull in hulls], [mesh_of(solid)])
        for solid, hulls, up in ((pair.held, held_hulls, -1), (pair.fixed, fixed_hulls, 1))
    ]
    mass_kg = float(np.clip(_DENSITY_KG_M3 * pair.held.volume(), *_MASS_KG))
    return Assembly(parts[0], parts[1], mass_kg, table_m=seat.table_m), error_m


def _surface(solid: Manifold) -> Mesh:
    """Coarse, as a pixel spans half a millimetre and every triangle costs rendering time."""
    mesh = trimesh_of(_simplified(solid, _SURFACE_STEPS_M, _SURFACE_FACES))
    return Mesh(mesh.vertices * MM, np.array(mesh.faces[mesh.area_faces > 1e-5]))
