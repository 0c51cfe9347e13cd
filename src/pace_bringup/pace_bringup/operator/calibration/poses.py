"""Hand-guided poses: those to ask for, what is kept of each, and whether they are enough."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from pace_bringup.operator.calibration.board import Sighting
from pace_core.description import Description, JointVector
from pace_core.frames import Array
from pace_core.kinematics import tool_frame
from pace_core.rig import CAMERA_NAMES, Intrinsics, Rig

FEWEST_POSES, FEWEST_SIGHTINGS = 10, 6
_LEAST_TURN_RAD = np.radians(8)
_LEAST_DEPTH = 0.06
_POSES_PER_STRAY = 5


class Capture(Description):
    """The arm at rest in one pose."""

    joints_rad: JointVector
    wrench: tuple[float, float, float, float, float, float]
    """The mean reading, as the driver gives it."""
    lenses: tuple[Intrinsics, Intrinsics]
    sightings: tuple[Sighting | None, Sighting | None]


@dataclass(frozen=True)
class Request:
    """A pose in which the fingers point at the board's middle. Directions are as seen from behind the robot's base."""

    distance_cm: int
    lean_deg: int = 0
    towards: Literal["forward", "back", "left", "right"] = "forward"
    """The way that the wrist leans."""
    twist_deg: int = 0
    """Anticlockwise from above."""

    def __str__(self) -> str:
        lean = f"the wrist leaning {self.lean_deg} degrees {self.towards}" if self.lean_deg else "the hand upright"
        twist = f"turned {abs(self.twist_deg)} degrees {'anti' * (self.twist_deg > 0)}clockwise"
        twist = twist if self.twist_deg else "not turned"
        return f"point at the board's middle from {self.distance_cm} cm, {lean}, {twist}"


QUICK_PLAN = (
    Request(7),
    Request(10, 25, "forward"),
    Request(13, 45, "left", 45),
    Request(10, 25, "back"),
    Request(13, 45, "right", -45),
)
FULL_PLAN = (
    *QUICK_PLAN,
    Request(13, twist_deg=-60),
    Request(7, 20, "forward", -45),
    Request(12, 20, "left", -45),
    Request(7, 20, "back", 45),
    Request(12, 20, "right", 45),
    Request(6, twist_deg=60),
    Request(13, 20, "forward", 45),
    Request(10, 35, "left"),
    Request(13, 20, "back", -45),
    Request(10, 35, "right"),
)


def tool_frames(captures: Sequence[Capture], rig: Rig) -> tuple[Array, Array]:
    """Positions (N, 3) and rotations (N, 3, 3) in the base frame."""
    return tool_frame(np.array([capture.joints_rad for capture in captures]), rig)


def gravity_shortfall(captures: Sequence[Capture], rig: Rig) -> str:
    """What to add before the force sensor's frame can be found, or an empty string.

    If gravity's directions in the tool lie in one plane, their mirror image fits as well, which is the other sign.
    """
    if len(captures) < len(QUICK_PLAN):
        return f"{len(captures)} poses are too few: take at least {len(QUICK_PLAN)}"
    if _spreads(tool_frames(captures, rig)[1][:, 2])[2] < _LEAST_DEPTH:
        return "the poses are too alike for the force sensor: add an upright one, and some that lean far each way"
    return ""


def shortfall(captures: Sequence[Capture], rig: Rig) -> str:
    """What to add before everything can be found, or an empty string."""
    if len(captures) < FEWEST_POSES:
        return f"{len(captures)} poses are too few: take at least {FEWEST_POSES}"
    rotations = tool_frames(captures, rig)[1]
    for side, name in enumerate(CAMERA_NAMES):
        seen = rotations[[capture.sightings[side] is not None for capture in captures]]
        if len(seen) < FEWEST_SIGHTINGS:
            return f"{name} saw the board in {len(seen)} poses and needs {FEWEST_SIGHTINGS}: add some where it does"
        # Turns about a single axis leave the camera's place along that axis open.
        turns = Rotation.from_matrix(seen)
        if _spreads((turns.mean().inv() * turns).as_rotvec())[1] < _LEAST_TURN_RAD:
            return f"the poses are too alike for {name}: add some that lean and turn in other ways"
    return gravity_shortfall(captures, rig)


def _spreads(vectors: Array) -> Array:
    """Standard deviations along the principal axes, largest first."""
    return np.linalg.svd(vectors - vectors.mean(axis=0), compute_uv=False) / np.sqrt(len(vectors))


class Fit(Protocol):
    @property
    def misfits(self) -> Array:
        """Each pose's error, as a share of what is allowed."""


Kind = TypeVar("Kind", bound=Fit)


def without_strays(
    captures: Sequence[Capture], rig: Rig, fit: Callable[[Sequence[Capture]], Kind]
) -> tuple[Kind, list[int]]:
    """A fit that leaves out a few poses which disagree with the rest, and the indices of those that it kept."""
    kept = list(range(len(captures)))
    while True:
        result = fit([captures[index] for index in kept])
        rest = np.delete(kept, result.misfits.argmax()).tolist()
        can_spare = len(captures) - len(rest) <= len(captures) // _POSES_PER_STRAY
        if result.misfits.max() <= 1 or not can_spare or shortfall([captures[index] for index in rest], rig):
            return result, kept
        kept = rest
