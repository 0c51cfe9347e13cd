"""A user's task as a folder: `task.yaml`, which they may edit, and the geometry that `pace parts import` made."""

import hashlib
import math
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pace_core.description import Description
from pace_core.errors import PaceError
from pace_core.files import write_text
from pace_core.guard import Limits
from pace_core.task import GEOMETRY_FILE, MOST_TRAVEL_M, TASK_FILE, Look, Sheen, Task
from pace_core.yaml_files import read_yaml

_MOST_FORCE_N = Limits().force_n
_LEAST_FORCE_N = 15.0  # The push is two thirds of the limit, and the arm's own friction takes up to 8 N of it.
_BARE_HEX = re.compile(rb"^[^#\n]*\bcolour:[ \t]+(#[0-9a-fA-F]{6})\b", re.MULTILINE)
_TEMPLATE = """\
# A PACE task. Lengths are in metres. Train again after changing anything below the looks.
format_version: 1
name: "{name}"
time_limit_s: {time_limit_s:g}
force_limit_n: {force_n:g}    # The guard stops the arm above this; {least_n:g} to {force_n:g}.

# Looks. Left empty, training draws every colour and finish.
held:
  colour:    # A name such as silver, or "#c0c0c0" with the quotes.
  finish:    # matte, satin or glossy
fixed:
  colour:
  finish:

# The grasp. The fingers close along y, as preview.png shows.
tip_offset_m: {tip_offset_m:g}    # From the middle of the finger pads down to the part's tip.
grip_width_m: {grip_width_m:g}

# The scene.
view_width_m: {view_width_m:g}    # The square around the tip that is cut from each image.
on_plate: {on_plate}    # Whether the fixed part stands on a plate whose sides show its yaw.
fixed_yaw_range_deg: {yaw_range_deg:g}    # Either way; the wrist's range limits it.

# Measured from the parts.
travel_m: {travel_m:g}    # From the mouth down to the seat.
play_m: {play_m:g}    # How far the seated part can lie to one side.
start_lift_m: {start_lift_m:g}    # Starts are this much higher, to clear what stands beside the mouth.
yaw_symmetry: {yaw_symmetry}    # How many yaws in a turn fit; 0 if all do.
"""


def _rgb(value: object) -> object:
    if not isinstance(value, str):
        return value
    from matplotlib.colors import to_rgb

    try:
        return to_rgb(value.replace(" ", "").lower())
    except ValueError:
        raise ValueError(f'{value!r} is no colour; give a name such as silver, or "#c0c0c0"') from None


Share = Annotated[float, Field(ge=0, le=1)]


class PartLook(Description):
    colour: Annotated[tuple[Share, Share, Share] | None, BeforeValidator(_rgb)] = None
    finish: Annotated[Sheen | None, BeforeValidator(lambda text: str(text).strip().lower())] = None


class TaskFile(Description):
    """The bounds catch a length in millimetres."""

    format_version: Annotated[Literal[1], BeforeValidator(int)] = 1
    name: str = Field(pattern=r"^\w[\w .+-]{0,63}$")
    time_limit_s: float = Field(ge=2, le=120)
    force_limit_n: float = Field(_MOST_FORCE_N, ge=_LEAST_FORCE_N, le=_MOST_FORCE_N)
    held: PartLook = PartLook()
    fixed: PartLook = PartLook()
    tip_offset_m: float = Field(gt=0, le=0.12)
    grip_width_m: float = Field(gt=0, le=0.08)
    view_width_m: float = Field(ge=0.03, le=0.15)
    on_plate: bool
    fixed_yaw_range_deg: float = Field(gt=0, le=180)
    travel_m: float = Field(gt=0, le=MOST_TRAVEL_M)
    play_m: float = Field(ge=0, le=0.005)
    start_lift_m: float = Field(ge=0, le=MOST_TRAVEL_M)
    yaw_symmetry: int = Field(ge=0, le=360)


def load_task(folder: Path) -> Task:
    path = folder / TASK_FILE
    typed = read_yaml(TaskFile, path)
    if bare := _BARE_HEX.search(path.read_bytes().replace(b"\0", b"")):
        raise PaceError(f'{path}: YAML takes {bare[1].decode()} for a comment; write colour: "{bare[1].decode()}"')
    try:
        with (folder / GEOMETRY_FILE).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise PaceError(f"cannot read {error.filename}: {error.strerror}; copy the whole task folder") from error
    return Task(
        **typed.model_dump(include=set(Task.model_fields)),
        fixed_yaw_range_rad=math.radians(typed.fixed_yaw_range_deg),
        held_look=Look(rgb=typed.held.colour, sheen=typed.held.finish),
        fixed_look=Look(rgb=typed.fixed.colour, sheen=typed.fixed.finish),
        geometry_sha256=digest,
        folder=folder.resolve(),
    )


def write_task_file(folder: Path, task: Task) -> None:
    """With the usual force limit and any looks."""
    values = task.model_dump() | {
        "on_plate": str(task.on_plate).lower(),
        "yaw_range_deg": math.degrees(task.fixed_yaw_range_rad),
    }
    write_text(folder / TASK_FILE, _TEMPLATE.format(**values, least_n=_LEAST_FORCE_N, force_n=_MOST_FORCE_N))
