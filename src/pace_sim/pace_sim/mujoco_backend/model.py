"""A scene description as a MuJoCo model. MuJoCo's quaternions are wxyz."""

from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from pace_core.frames import Array
from pace_core.kinematics import JOINT_NAMES
from pace_core.rig import Rig
from pace_sim.assembly import Assembly
from pace_sim.engine import standing_frames
from pace_sim.episode import Episode
from pace_sim.scene import TORQUE_LIMITS_NM, Body

QPOS_TO_CONFIGURATION = [*range(10), 11, 12, 13, 10]
SPRINGS, DAMPERS = slice(0, 6), slice(6, 12)
_JOINT_TYPES = {
    "hinge": mujoco.mjtJoint.mjJNT_HINGE,
    "slide": mujoco.mjtJoint.mjJNT_SLIDE,
    "ball": mujoco.mjtJoint.mjJNT_BALL,
}


def wxyz(rotation: Rotation) -> Array:
    return rotation.as_quat(scalar_first=True)


def skeleton(bodies: Sequence[Body]) -> mujoco.MjSpec:
    """Bodies and joints without shapes. The bodies that stand are mocap bodies, the robot's base first."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    for body in bodies:
        parent = spec.body(body.parent) if body.parent else spec.worldbody
        made = parent.add_body(name=body.name, pos=body.position_m, quat=wxyz(body.rotation), mocap=not body.parent)
        if body.mass_kg:
            made.explicitinertial = True
            made.mass, made.ipos, made.inertia = body.mass_kg, body.centre_m, [body.mass_kg * body.gyration_m**2] * 3
            made.gravcomp = 1  # The FR3 does this itself, given the payload.
        for joint in body.joints:
            made.add_joint(
                name=joint.name,
                type=_JOINT_TYPES[joint.kind],
                axis=joint.axis,
                range=joint.limits or (0, 0),
                stiffness=joint.stiffness,
                damping=joint.damping,
                armature=joint.armature,
                frictionloss=joint.friction,
            )
    return spec


def standing_poses(episode: Episode, assembly: Assembly) -> tuple[Array, Array]:
    """Positions and quaternions of the fixed part, then its neighbours."""
    positions, rotations = standing_frames(episode, assembly)
    return positions, wxyz(rotations)


def physics_model(bodies: Sequence[Body], rig: Rig, step_s: float, *, fine: bool) -> mujoco.MjModel:
    """Its sensors are the wrist's force and torque, then the contact force. A `fine` model has no controller."""
    spec = skeleton(bodies)
    spec.option.timestep = step_s
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_DISCRETE
    spec.option.cone = mujoco.mjtCone.mjCONE_PYRAMIDAL if fine else mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 20  # At 1, a pressed part creeps sideways under half the force that should move it.
    spec.option.tolerance = 1e-6
    for name, limit in zip(JOINT_NAMES, TORQUE_LIMITS_NM, strict=True):
        joint = spec.joint(name)
        joint.actfrcrange = (-limit, limit)
        # MuJoCo's usual friction creeps under the smallest load; a real joint sticks.
        joint.solimp_friction, joint.solref_friction = (0.9999, 0.9999, 0.001, 0.5, 2), (2 * step_s, 1)
    for body in bodies:
        moves = body.parent is not None
        for index, piece in enumerate(body.pieces):
            mesh = spec.add_mesh(name=f"{body.name}{index}", uservert=piece.ravel())
            spec.body(body.name).add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=mesh.name,
                contype=int(moves),
                conaffinity=int(not moves),
                solref=(2 * step_s, 1),
                solimp=(0.5, 0.99, 3e-5, 0.5, 2),
            )
    _add_sensors(spec, rig)
    spec.worldbody.add_body(name="target", mocap=True).add_site(name="target")
    if not fine:
        _add_impedance(spec)
    return spec.compile()


def _add_sensors(spec: mujoco.MjSpec, rig: Rig) -> None:
    mount = rig.force_sensor
    spec.body("hand").add_site(name="sensor", pos=mount.position_m, quat=wxyz(Rotation.from_quat(mount.xyzw)))
    for kind in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="sensor")
    force_only, net_force = 1 << mujoco.mjtConDataField.mjCONDATA_FORCE.value, 3
    spec.add_sensor(
        type=mujoco.mjtSensor.mjSENS_CONTACT,
        reftype=mujoco.mjtObj.mjOBJ_XBODY,
        refname="hand",
        intprm=[force_only, net_force, 1],
    )


def _add_impedance(spec: mujoco.MjSpec) -> None:
    """The law's springs and dampers inside the engine, so that no Python runs in a physics step.

    The springs measure along the target's axes. Only the error clips can tell, as x and y share their gains.
    """
    spec.body("hand").add_site(name="tool")
    for _ in (SPRINGS, DAMPERS):  # Apart, because only the springs are clipped.
        for axis in np.eye(6):
            spec.add_actuator(
                trntype=mujoco.mjtTrn.mjTRN_SITE,
                target="tool",
                refsite="target",
                gear=axis,
                biastype=mujoco.mjtBias.mjBIAS_AFFINE,
                biasprm=[0, -1, -1] + [0] * 7,
                gainprm=[0] * 10,
                forcerange=(-1e4, 1e4),
            )
