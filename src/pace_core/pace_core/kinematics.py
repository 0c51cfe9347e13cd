"""Kinematics of the FR3, batched. Joint angles are (N, 7) in radians; results are in the base frame."""

import numpy as np
from scipy.spatial.transform import Rotation

from pace_core.frames import POSITION, Array, pose_from_matrix, pose_to_matrix, rotate
from pace_core.rig import Rig

JOINT_NAMES = tuple(f"fr3_joint{number}" for number in range(1, 8))
JOINT_LOWER_RAD = np.array([-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159])
JOINT_UPPER_RAD = np.array([2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159])
JOINT_ORIGINS_M = np.array(
    [[0, 0, 0.333], [0, 0, 0], [0, -0.316, 0], [0.0825, 0, 0], [-0.0825, 0.384, 0], [0, 0, 0], [0.088, 0, 0]]
)
JOINT_ROLLS = Rotation.from_euler("x", [[0], [-90], [90], [90], [-90], [90], [90]], degrees=True)
"""Each joint's frame in the link before it, with the origins above. Every joint turns about its own z."""
FLANGE_M = np.array([0.0, 0.0, 0.107])
ELBOW_JOINT = 2

_ORIGINS = np.tile(np.eye(4), (7, 1, 1))
_ORIGINS[:, :3, :3] = JOINT_ROLLS.as_matrix()
_ORIGINS[:, :3, 3] = JOINT_ORIGINS_M


def _links(q: Array) -> Array:
    """(7, N, 4, 4) transforms of the links."""
    cos, sin = np.cos(q.T), np.sin(q.T)
    links = np.zeros((7, len(q), 4, 4))
    links[..., 0, 0] = links[..., 1, 1] = cos
    links[..., 0, 1], links[..., 1, 0] = -sin, sin
    links[..., 2, 2] = links[..., 3, 3] = 1
    links = _ORIGINS[:, None] @ links
    for joint in range(1, 7):
        links[joint] = links[joint - 1] @ links[joint]
    return links


def _tool(last_link: Array, rig: Rig) -> tuple[Array, Array]:
    rotation = last_link[:, :3, :3]
    return last_link[:, :3, 3] + rotate(rotation, FLANGE_M + rig.tool.position_m), rotation @ rig.tool.rotation


def tool_frame(q: Array, rig: Rig) -> tuple[Array, Array]:
    """Position (N, 3) and rotation (N, 3, 3) of the tool."""
    return _tool(_links(q)[-1], rig)


def tool_pose(q: Array, rig: Rig) -> Array:
    return pose_from_matrix(*tool_frame(q, rig))


def tool_frame_and_jacobian(q: Array, rig: Rig) -> tuple[Array, Array, Array]:
    """Also the (N, 6, 7) map from joint speeds to the tool point's velocity, then angular velocity."""
    links = _links(q)
    position, rotation = _tool(links[-1], rig)
    axes = links[..., :3, 2]
    columns = np.concatenate([np.cross(axes, position - links[..., :3, 3]), axes], axis=-1)
    return position, rotation, columns.transpose(1, 2, 0)


def frame_error(goal_position: Array, goal_rotation: Array, position: Array, rotation: Array) -> Array:
    """(N, 6) translation and rotation vector that take a frame to a goal."""
    turn = Rotation.from_matrix(goal_rotation @ rotation.swapaxes(-1, -2), assume_valid=True)
    return np.concatenate([goal_position - position, turn.as_rotvec()], axis=-1)


def solve_joints(pose: Array, elbow_rad: Array, rig: Rig) -> Array:
    """Joint angles near the rig's posture that reach `pose`, with the elbow joint moved by `elbow_rad`."""
    q = np.tile(rig.posture_rad, (len(pose), 1))
    q[:, ELBOW_JOINT] += elbow_rad
    free = np.arange(7) != ELBOW_JOINT
    goal_rotation = pose_to_matrix(pose)
    for _ in range(30):
        position, rotation, jacobian = tool_frame_and_jacobian(q, rig)
        error = frame_error(pose[:, POSITION], goal_rotation, position, rotation)
        if np.abs(error).max() < 1e-9:
            return q
        q[:, free] += np.linalg.solve(jacobian[:, :, free], error[..., None])[..., 0].clip(-0.8, 0.8)
    raise ValueError("the arm cannot reach this pose from the rig's posture")
