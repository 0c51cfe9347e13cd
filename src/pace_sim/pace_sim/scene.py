"""The rig and a task's parts as a tree of rigid bodies, for any engine to build. SI units."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from pace_core import kinematics
from pace_core.frames import TOOL_DOWN, Array
from pace_core.rig import HAND_LENGTH_M, Rig
from pace_core.task import Task
from pace_sim.assembly import Assembly
from pace_sim.meshes import Mesh, box, join, revolve, rod

JOINT_FRICTION_NM = np.array([1.137, 1.137, 1.137, 1.137, 0.763, 0.44, 0.248])
TORQUE_LIMITS_NM = np.array([87.0, 87, 87, 87, 12, 12, 12])
PAD_HALF_M = 0.009
"""A finger's pad reaches this far from the tool point, across the finger and towards its end."""
FINGER_THICKNESS_M = 0.008
PALM_M = 0.04
"""From the tool point up to the palm."""
_ARMATURE = [0.195] * 4 + [0.074] * 3
_LINK_MASSES_KG = [2.927, 2.936, 2.245, 2.616, 2.327, 1.817, 0.627]
_LINK_CENTRES_M = [
    (0, -0.0181, -0.0386),
    (0.0032, -0.0743, 0.0088),
    (0.0407, -0.0048, -0.0290),
    (-0.0459, 0.0630, -0.0085),
    (-0.0016, 0.0293, -0.0973),
    (0.0597, -0.0410, -0.0102),
    (0.0045, 0.0086, -0.0162),
]
_LINK_GYRATION_M = [0.08, 0.09, 0.08, 0.09, 0.11, 0.05, 0.03]  # Estimated from the links' sizes.
_GRASP_DAMPING_S = 0.003

Finish = Literal["table", "held", "fixed", "neighbour", "fingers", "hand", "arm"]
"""Surfaces that share a colour and a texture. The wrist cameras cannot see the arm."""


@dataclass(frozen=True)
class Joint:
    name: str
    kind: Literal["hinge", "slide", "ball"]
    axis: tuple[float, float, float] = (0, 0, 1)
    limits: tuple[float, float] | None = None
    stiffness: float = 0.0
    damping: float = 0.0
    armature: float = 0.0
    friction: float = 0.0


@dataclass(frozen=True)
class Body:
    name: str
    parent: str | None
    """None for a body that stands in the base frame, where an episode places it."""
    position_m: Array = field(default_factory=lambda: np.zeros(3))
    rotation: Rotation = field(default_factory=Rotation.identity)
    joints: tuple[Joint, ...] = ()
    mass_kg: float = 0.0
    centre_m: tuple[float, float, float] = (0, 0, 0)
    gyration_m: float = 0.0
    surfaces: dict[Finish, Mesh] = field(default_factory=dict)
    pieces: list[Array] = field(default_factory=list)
    """Convex. Those of the hand and the held part collide with those of the bodies that stand."""


def describe_scene(task: Task, rig: Rig, assembly: Assembly) -> list[Body]:
    """Parents come before their children. The joints are the arm's seven, then the grasp's."""
    table = box((-0.4, -0.4, assembly.table_m - 0.02), (0.4, 0.4, assembly.table_m))
    fixed = Body(
        "fixed",
        None,
        surfaces={"fixed": assembly.fixed.surface, "table": table},
        pieces=[*assembly.fixed.pieces, table.vertices],
    )
    neighbours = [
        Body(f"neighbour{index}", None, surfaces={"neighbour": gear.part.surface}, pieces=gear.part.pieces)
        for index, gear in enumerate(assembly.neighbours)
    ]
    return [*_arm(), _hand(task, rig), _held(task, assembly), fixed, *neighbours]


def _limb(end_m: Array, radius: float) -> Mesh:
    """A rounded bar from the origin."""
    length = float(np.linalg.norm(end_m))
    cap = [(radius * np.sin(angle), radius * np.cos(angle)) for angle in np.linspace(0, np.pi / 2, 5)]
    bar = revolve([(r, -z) for r, z in cap] + [(r, length + z) for r, z in cap[::-1]], sides=16)
    return bar.moved((0, 0, 0), Rotation.align_vectors(end_m, [0, 0, 1])[0].as_matrix()) if length else bar


def _arm() -> list[Body]:
    bodies = [Body("link0", None, surfaces={"arm": rod(0.075, 0, 0.28)})]
    for index, name in enumerate(kinematics.JOINT_NAMES):
        limits = kinematics.JOINT_LOWER_RAD[index], kinematics.JOINT_UPPER_RAD[index]
        joint = Joint(
            name, "hinge", limits=limits, damping=0.21, armature=_ARMATURE[index], friction=JOINT_FRICTION_NM[index]
        )
        is_last = index == 6
        shape = (
            rod(0.044, 0, kinematics.FLANGE_M[2]) if is_last else _limb(kinematics.JOINT_ORIGINS_M[index + 1], 0.055)
        )
        bodies.append(
            Body(
                f"link{index + 1}",
                f"link{index}",
                kinematics.JOINT_ORIGINS_M[index],
                kinematics.JOINT_ROLLS[index],
                (joint,),
                _LINK_MASSES_KG[index],
                _LINK_CENTRES_M[index],
                _LINK_GYRATION_M[index],
                {"arm": shape},
            )
        )
    return bodies


def _hand(task: Task, rig: Rig) -> Body:
    """Everything beyond the force sensor but the held part, in the tool frame."""
    gap = task.grip_width_m / 2
    finger = box((-PAD_HALF_M, gap, -0.045), (PAD_HALF_M, gap + FINGER_THICKNESS_M, PAD_HALF_M))
    fingers = [finger, finger.moved((0, 0, 0), np.diag([-1.0, -1.0, 1.0]))]
    housing = box((-0.021, -0.021, -0.024), (0.021, 0.021, -0.001))
    housings = [housing.moved(camera.mount.position_m, camera.mount.rotation) for camera in rig.cameras]
    sensor = rod(0.038, -rig.tool.position_m[2], -HAND_LENGTH_M)
    palm = box((-0.025, -0.1, -HAND_LENGTH_M), (0.025, 0.1, -PALM_M))
    return Body(
        "hand",
        "link7",
        kinematics.FLANGE_M + rig.tool.position_m,
        Rotation.from_quat(rig.tool.xyzw),
        mass_kg=0.7126 + 0.25,  # With both cameras and their mount.
        centre_m=(0, 0, -0.065),
        gyration_m=0.05,
        surfaces={"fingers": join(*fingers), "hand": palm, "arm": join(sensor, *housings)},
        pieces=[finger.vertices for finger in fingers],
    )


def _held(task: Task, assembly: Assembly) -> Body:
    """Its frame is the tool frame when the grasp is perfect and at rest."""

    def spring(name: str, kind: Literal["slide", "ball"], axis: Array, stiffness: float, armature: float) -> Joint:
        # Without the armature, stiff contact on so light a body chatters.
        return Joint(name, kind, tuple(axis), None, stiffness, stiffness * _GRASP_DAMPING_S, armature)

    slides = [spring(f"grasp_{name}", "slide", axis, 1e4, 0.5) for name, axis in zip("xyz", np.eye(3), strict=True)]
    tip = np.array([0, 0, task.tip_offset_m])
    return Body(
        "held",
        "hand",
        joints=(*slides, spring("grasp_turn", "ball", np.eye(3)[2], 20.0, 5e-4)),
        mass_kg=assembly.held_mass_kg,
        centre_m=(0, 0, task.tip_offset_m / 3),
        gyration_m=0.012,
        surfaces={"held": assembly.held.surface.moved(tip, TOOL_DOWN)},
        pieces=[piece @ TOOL_DOWN.T + tip for piece in assembly.held.pieces],
    )
