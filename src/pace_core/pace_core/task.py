"""What the policy, the guard and the cameras need to know of a task. The parts' shapes are in `pace_sim.parts`."""

import math
import os
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from pace_core.description import Description, Vector3
from pace_core.errors import PaceError

TASK_FILE, GEOMETRY_FILE = "task.yaml", "geometry.safetensors"
MOST_TRAVEL_M = 0.08
START_ASIDE_M, START_ABOVE_M, START_TURN_DEG = 0.02, (0.01, 0.03), 45
"""An episode starts with the tip up to this far from the mouth in x and y, this high above it, and this much turned."""
Sheen = Literal["matte", "satin", "glossy"]


class Look(Description):
    """What is known of a part's surface. Episodes draw the rest."""

    rgb: Vector3 | None = None
    """sRGB from 0 to 1."""
    sheen: Sheen | None = None


class Task(Description):
    name: str
    time_limit_s: PositiveFloat
    travel_m: PositiveFloat
    """From the mouth of the fixed part down to the seat."""
    tip_offset_m: PositiveFloat
    """From the tool point to the held part's tip, with a perfect grasp."""
    grip_width_m: PositiveFloat
    view_width_m: PositiveFloat
    """Side of the square around the tip that is cut from each image."""
    yaw_symmetry: NonNegativeInt = 0
    """How many yaws in a full turn fit; 0 for a round part, which fits at any."""
    fixed_yaw_range_rad: PositiveFloat = math.pi
    """The fixed part stands within plus or minus this yaw."""
    play_m: NonNegativeFloat = 0.0
    """How far a seated part can lie to one side. That much does not count as distance from the seat."""
    start_lift_m: NonNegativeFloat = 0.0
    """Added to the height of every start, to clear what stands beside the mouth."""
    force_limit_n: PositiveFloat | None = None
    held_look: Look = Look()
    fixed_look: Look = Look()
    on_plate: bool = False
    """Whether an imported fixed part stands on a plate whose sides show its yaw."""
    geometry_sha256: str | None = None
    """Of an imported task's shapes."""
    folder: Path | None = Field(None, exclude=True)
    """Where those shapes are now. It is never stored, so the folder can move."""

    @property
    def is_imported(self) -> bool:
        return self.geometry_sha256 is not None

    @property
    def yaw_period_rad(self) -> float:
        return 2 * math.pi / self.yaw_symmetry if self.yaw_symmetry else 0.0

    @property
    def yaw_is_seen(self) -> bool:
        """Whether the cameras find the yaw. Finer patterns, such as teeth, are found by feel."""
        return 0 < self.yaw_symmetry <= 12


TASKS = (
    Task(name="PegInsert", time_limit_s=10, travel_m=0.025, tip_offset_m=0.04, grip_width_m=0.016, view_width_m=0.076),
    Task(
        name="GearMesh",
        time_limit_s=20,
        travel_m=0.02,
        tip_offset_m=0.023,
        grip_width_m=0.03,
        view_width_m=0.09,
        yaw_symmetry=40,
        fixed_yaw_range_rad=math.radians(15),
    ),
    Task(
        name="JointAssemble",
        time_limit_s=10,
        travel_m=0.013,
        tip_offset_m=0.032,
        grip_width_m=0.016,
        view_width_m=0.076,
        yaw_symmetry=4,
    ),
    Task(
        name="KnobTighten", time_limit_s=10, travel_m=0.018, tip_offset_m=0.033, grip_width_m=0.04, view_width_m=0.084
    ),
)


def is_named(task: Task, text: str) -> bool:
    return task.name.casefold() == text.strip().casefold()


def task_folder(text: str) -> Path | None:
    """The task folder that `text` names, itself or by its task file. A shipped task's name comes first."""
    if not text.strip() or any(is_named(task, text) for task in TASKS):
        return None
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises for an unknown user)
    folder = path.parent if path.name == TASK_FILE else path
    return folder if os.path.isfile(folder / TASK_FILE) else None  # noqa: PTH113 (pathlib raises for a long name)


def find_task(text: str) -> Task:
    """By a shipped task's name, or by the folder of a user's task."""
    if folder := task_folder(text):
        from pace_core.task_file import load_task  # Isaac Lab's worker imports this module, and has no YAML reader.

        return load_task(folder)
    for task in TASKS:
        if is_named(task, text):
            return task
    raise PaceError(
        f"unknown task {text!r}; choose one of {', '.join(task.name for task in TASKS)}, "
        f"or a folder with a {TASK_FILE} from `pace parts import`"
    )
