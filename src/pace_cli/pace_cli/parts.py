"""`pace parts`: a task from two CAD files, and printable files from a task."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from pace_core.errors import PaceError
from pace_core.task import find_task

_METRES = {"mm": 0.001, "m": 1.0, "um": 1e-6, "in": 0.0254}
_LEAST_GAP_M, _MOST_GAP_M = 0.00001, 0.002


@dataclass(frozen=True)
class Import:
    """Make a task folder from two parts in their assembled pose: STL, OBJ, PLY, GLB or STEP."""

    held: Path
    """The part that the gripper holds."""
    fixed: Path
    """The part that stands on the table."""
    out: Path
    """A new or empty folder. Its name becomes the task's."""
    units: Literal["mm", "cm", "m", "in"] | None = None
    """Of files that name none. The default is the one unit in which the held part can be grasped."""
    axis: Literal["+z", "-z", "+y", "-y", "+x", "-x", "z", "y", "x"] = "+z"
    """The files' axis along which the held part leaves. Write a negative one as --axis=-y."""
    clearance: str | None = None
    """For parts drawn at the same size: the gap at one side, such as 0.1mm. The hole is widened to it."""


@dataclass(frozen=True)
class Export:
    """Write STL files in millimetres: both parts, a nest, a test coupon and the cameras' wrist mount."""

    task: str
    """A shipped task's name, or a task's folder."""
    out: Path
    """A new or empty folder."""
    hole_compensation: str = "0"
    """How much wider in radius to make every hole, such as 0.15mm. Print the coupon to find it."""


Arguments = Annotated[Import, tyro.conf.subcommand("import")] | Annotated[Export, tyro.conf.subcommand("export")]


def run(arguments: Import | Export) -> dict[str, object]:
    return _import(arguments) if isinstance(arguments, Import) else _export(arguments)


def _import(arguments: Import) -> dict[str, object]:
    clearance_m = None if arguments.clearance is None else _gap_m("clearance", arguments.clearance)
    if clearance_m == 0:
        raise PaceError("--clearance must be 0.01mm or more: a press fit cannot be simulated")
    from pace_sim.cad.importing import Order, import_parts

    files = arguments.held.expanduser(), arguments.fixed.expanduser()
    order = Order(*files, arguments.units, arguments.axis.rjust(2, "+"), clearance_m)
    return import_parts(order, arguments.out.expanduser())


def _export(arguments: Export) -> dict[str, object]:
    task, compensation_m = find_task(arguments.task), _gap_m("hole-compensation", arguments.hole_compensation)
    from pace_sim.printing.export import export_parts

    return export_parts(task, arguments.out.expanduser(), compensation_m)


def _gap_m(option: str, text: str) -> float:
    """Zero, or 0.01 to 2 mm. A bare number in that range can only be in one of millimetres and metres."""
    if match := re.fullmatch(r"\s*(\d*\.?\d+(?:e-?\d+)?)\s*(mm|m|um|in)?\s*", text.lower()):
        for unit in [match[2]] if match[2] else ["mm", "m"]:
            gap_m = round(float(match[1]) * _METRES[unit], 9)
            if not gap_m or _LEAST_GAP_M <= gap_m <= _MOST_GAP_M:
                return gap_m
    raise PaceError(f"--{option} must be a length from 0.01mm to 2mm, such as 0.1mm, not {text!r}")
