"""What a physics and rendering back end must do. `pace_sim.simulator` builds sensors, delays and scoring on it.

A *configuration* is 14 numbers: the arm's joint angles, then the grasp's give as a shift and an xyzw quaternion.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from pace_core.frames import Array, upright_rotation
from pace_core.rig import Intrinsics
from pace_sim.assembly import Assembly
from pace_sim.episode import Episode

PHYSICS_RATE_HZ = 300
FINE_SUBSTEPS = 4
CONFIGURATION_SIZE = 14
GRASP_AT_REST = np.array([0.0, 0, 0, 0, 0, 0, 1])


@dataclass(frozen=True)
class Steps:
    """What happened in each step of 1 / PHYSICS_RATE_HZ: (N, steps, ...) arrays, free of noise."""

    configuration: Array
    wrench: Array
    """The whole load on the force sensor, weight included, in its frame."""
    contact_force: Array
    """On the hand and the held part, in the base frame."""


@dataclass(frozen=True)
class Viewpoint:
    position_m: Array
    rotation: Array
    """Of the optical frame, in the base frame."""
    intrinsics: Intrinsics


class Engine(Protocol):
    def place(self, ids: Array, episodes: Sequence[Episode], q: Array) -> Steps:
        """Set up scenes with their arms at rest, holding the joint angles `q`. Returns that state as one step."""

    def run(self, ids: Array, targets: Array) -> Steps:
        """Take one step for each of the (N, steps, 6) pose targets."""

    def tool_frames(self, ids: Array) -> tuple[Array, Array]:
        """Positions (N, 3) and rotations (N, 3, 3) of the tools in the base frame, by the engine's own kinematics."""

    def draw(
        self, episode: Episode, configuration: Array, viewpoints: Sequence[Viewpoint], *, whole_arm: bool = False
    ) -> list[Array]:
        """Render RGB images of any state, leaving the simulations as they are."""

    def close(self) -> None: ...


def standing_frames(episode: Episode, assembly: Assembly) -> tuple[Array, Rotation]:
    """Positions and rotations of the fixed part, then its neighbours, in the base frame."""
    poses = np.tile(episode.fixed_pose, (1 + len(assembly.neighbours), 1))
    poses[1:, 5] += [gear.ratio * episode.mesh_phase_rad for gear in assembly.neighbours]
    rotations = upright_rotation(poses)
    centres = np.array([(0.0, 0.0, 0.0), *(gear.centre_m for gear in assembly.neighbours)])
    return poses[:, :3] + rotations[0].apply(centres), rotations
