"""The shapes in a task's folder, as plain arrays. Reading them needs no CAD library."""

import hashlib
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.task import GEOMETRY_FILE, Task
from pace_sim.assembly import Assembly, Part
from pace_sim.meshes import Mesh


def write_geometry(folder: Path, assembly: Assembly) -> None:
    """Each part has one exact mesh."""
    arrays = {"held_mass_kg": np.array([assembly.held_mass_kg]), "table_m": np.array([assembly.table_m])}
    for name, part in (("held", assembly.held), ("fixed", assembly.fixed)):
        [exact] = part.exact
        for kind, mesh in (("surface", part.surface), ("exact", exact)):
            arrays |= {f"{name}.{kind}.{key}": value for key, value in vars(mesh).items()}
        arrays[f"{name}.corners"] = np.concatenate(part.pieces)
        arrays[f"{name}.ends"] = np.cumsum([len(piece) for piece in part.pieces])
    contiguous = {name: np.ascontiguousarray(value) for name, value in arrays.items()}
    (folder / GEOMETRY_FILE).write_bytes(safetensors.numpy.save(contiguous))


def read_geometry(task: Task) -> Assembly:
    if not task.folder:
        raise PaceError(f"simulating {task.name} needs its parts: name the task's folder in place of its name")
    path = task.folder / GEOMETRY_FILE
    try:
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != task.geometry_sha256:
            raise PaceError(f"{path} has changed since the task was read; run the command again")
        arrays = safetensors.numpy.load(content)
        held, fixed = _part(arrays, "held"), _part(arrays, "fixed")
        return Assembly(held, fixed, float(arrays["held_mass_kg"][0]), table_m=float(arrays["table_m"][0]))
    except (OSError, SafetensorError, KeyError) as error:
        raise PaceError(f"cannot read {path} ({error}); copy it again, or import the parts again") from error


def _part(arrays: dict[str, Array], name: str) -> Part:
    surface, exact = (
        Mesh(arrays[f"{name}.{kind}.vertices"], arrays[f"{name}.{kind}.faces"]) for kind in ("surface", "exact")
    )
    return Part(surface, np.split(arrays[f"{name}.corners"], arrays[f"{name}.ends"][:-1]), [exact])
