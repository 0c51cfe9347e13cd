"""Frames and rotations, batched over leading axes.

A *pose* is six numbers in the robot's base frame: x, y, z in metres, then tilt_x, tilt_y and yaw in radians. Its
rotation is exp(tilt) Rz(yaw) TOOL_DOWN, so all zeros is a tool that points straight down. The *heading frame* is the
base frame turned by the pose's yaw; its z is up. Quaternions are xyzw.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[Any]

TOOL_DOWN = np.diag([1.0, -1.0, -1.0])
POSITION, TILT, YAW = slice(0, 3), slice(3, 5), 5


def wrap(angle: Array, period: float = 2 * np.pi) -> Array:
    """The equivalent angle nearest to zero."""
    return (angle + period / 2) % period - period / 2


def rotate(rotation: Array, vector: ArrayLike) -> Array:
    return (rotation @ np.asarray(vector)[..., None])[..., 0]


def turn(vector: Array, yaw: Array) -> Array:
    """Turn the first two components about z, and keep the rest."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    turned = np.array(vector, dtype=float)
    turned[..., 0] = cos * vector[..., 0] - sin * vector[..., 1]
    turned[..., 1] = sin * vector[..., 0] + cos * vector[..., 1]
    return turned


def limit_norm(vector: Array, limit: float) -> Array:
    return vector * (limit / np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), limit))


def pose_difference(pose: Array, origin: Array) -> Array:
    """`pose - origin`, with the yaw taken the short way round."""
    difference = pose - origin
    difference[..., YAW] = wrap(difference[..., YAW])
    return difference


def upright_rotation(pose: Array) -> Rotation:
    """exp(tilt) Rz(yaw): the pose's rotation for a frame whose z is up."""
    rotation_vectors = np.zeros((2, *pose.shape[:-1], 3))
    rotation_vectors[0, ..., :2] = pose[..., TILT]
    rotation_vectors[1, ..., 2] = pose[..., YAW]
    return Rotation.from_rotvec(rotation_vectors[0]) * Rotation.from_rotvec(rotation_vectors[1])


def pose_to_matrix(pose: Array) -> Array:
    return upright_rotation(pose).as_matrix() @ TOOL_DOWN


def pose_from_matrix(position: Array, rotation: Array) -> Array:
    up = -rotation[..., 2]
    lean = np.arctan2(np.hypot(up[..., 0], up[..., 1]), up[..., 2])
    lean_per_sine = 1 / np.sinc(lean / np.pi)
    # The twist of a swing-twist split, which for the upright rotation U is atan2(U10 - U01, U00 + U11).
    yaw = np.arctan2(rotation[..., 1, 0] + rotation[..., 0, 1], rotation[..., 0, 0] - rotation[..., 1, 1])
    angles = np.stack([-up[..., 1] * lean_per_sine, up[..., 0] * lean_per_sine, yaw], axis=-1)
    return np.concatenate([position, angles], axis=-1)


def pose_to_xyzw(pose: Array) -> Array:
    x, y, z, w = np.moveaxis(upright_rotation(pose).as_quat(), -1, 0)
    return np.stack([w, z, -y, -x], axis=-1)  # Times half a turn about x, so that the sign never flips near w = 0.


def pose_from_xyzw(position: Array, xyzw: Array) -> Array:
    return pose_from_matrix(position, Rotation.from_quat(xyzw).as_matrix())
