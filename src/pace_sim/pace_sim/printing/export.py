"""`pace parts export`: a folder of STL files in millimetres."""

from pathlib import Path

import numpy as np
from manifold3d import Manifold

from pace_core.rig import Rig
from pace_core.task import Task
from pace_sim.cad.folders import new_output
from pace_sim.cad.solids import MM, bounds, exact_solid, trimesh_of, union
from pace_sim.cad.walls import widen_holes
from pace_sim.parts import assembly_of
from pace_sim.printing.fixtures import coupon, nest, on_flange
from pace_sim.printing.wrist_mount import wrist_mount

_SLIVER_M = 0.0002 * MM  # Smaller features would collapse in an STL file's single precision, and open the mesh.


def printable_solids(task: Task, compensation_m: float = 0.0) -> dict[str, Manifold]:
    """`held` and `fixed` are in their assembled pose. Every hole but the coupon's is wider by `compensation_m`."""
    assembly = assembly_of(task)
    held = exact_solid(assembly.held)
    neighbours = [exact_solid(each.part).translate(each.centre_m) for each in assembly.neighbours]
    fixed = union([widen_holes(exact_solid(assembly.fixed), compensation_m), *neighbours])
    return {
        "held": widen_holes(held, compensation_m),
        "fixed": on_flange(task, fixed, assembly.table_m, compensation_m),
        "nest": nest(task, held, compensation_m),
        "coupon": coupon(),
        "wrist_mount": wrist_mount(Rig(), compensation_m),
    }


def export_parts(task: Task, folder: Path, compensation_m: float = 0.0) -> dict[str, object]:
    files = []
    with new_output(folder) as scratch:
        for name, solid in printable_solids(task, compensation_m).items():
            trimesh_of(solid.simplify(_SLIVER_M)).export(scratch / f"{name}.stl")
            size_mm = " x ".join(f"{each:.1f}" for each in np.ptp(bounds(solid), axis=0) / MM)
            files.append({"file": str(folder / f"{name}.stl"), "size_mm": size_mm})
    return {"task": task.name, "hole_compensation_m": compensation_m, "files": files}
