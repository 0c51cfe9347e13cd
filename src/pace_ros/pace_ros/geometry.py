"""Between geometry_msgs and the core's poses and wrenches."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3, Wrench, WrenchStamped
from std_msgs.msg import Header

from pace_core.frames import POSITION, Array, pose_from_xyzw, pose_to_xyzw


def to_point(position: Array) -> Point:
    x, y, z = position.tolist()
    return Point(x=x, y=y, z=z)


def pose_message(pose: Array) -> Pose:
    x, y, z, w = pose_to_xyzw(pose).tolist()
    return Pose(position=to_point(pose[POSITION]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def to_pose(message: Pose) -> Array | None:
    """Six numbers, or None if the message is no pose."""
    point, turn = message.position, message.orientation
    values = np.array([point.x, point.y, point.z, turn.x, turn.y, turn.z, turn.w])
    if not (np.abs(values) < 1e3).all() or np.linalg.norm(values[3:]) < 1e-6:
        return None
    return pose_from_xyzw(values[:3], values[3:])


def wrench_message(header: Header, row: Sequence[float]) -> WrenchStamped:
    fx, fy, fz, tx, ty, tz = row
    return WrenchStamped(
        header=header, wrench=Wrench(force=Vector3(x=fx, y=fy, z=fz), torque=Vector3(x=tx, y=ty, z=tz))
    )


def wrench_row(message: WrenchStamped) -> list[float]:
    force, torque = message.wrench.force, message.wrench.torque
    return [force.x, force.y, force.z, torque.x, torque.y, torque.z]
