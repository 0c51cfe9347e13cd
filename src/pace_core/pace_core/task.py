"""What the policy, the guard and the cameras need to know of a task. The parts' shapes are in `pace_sim.parts`."""

import math

from pydantic import NonNegativeInt, PositiveFloat

from pace_core.description import Description
from pace_core.errors import PaceError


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


def find_task(name: str) -> Task:
    for task in TASKS:
        if task.name.casefold() == name.strip().casefold():
            return task
    raise PaceError(f"unknown task {name!r}; choose one of {', '.join(task.name for task in TASKS)}")
