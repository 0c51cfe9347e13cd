"""The robot cell: where the tool, the force sensor and the cameras sit, and the controller's gains.

The tool frame is between the finger pads: z points out of the hand, y is the way that the fingers close.
"""

import functools

import numpy as np
from pydantic import PositiveFloat, PositiveInt, field_validator
from scipy.spatial.transform import Rotation

from pace_core.description import Description, JointVector, Vector3
from pace_core.frames import Array

CONTROL_RATE_HZ = 15
CAMERA_NAMES = ("wrist_left", "wrist_right")
HAND_LENGTH_M = 0.1034
"""From the hand's mounting face to the tool point."""


class Mount(Description):
    """A frame, given in its parent's."""

    position_m: Vector3
    xyzw: tuple[float, float, float, float]

    @field_validator("position_m")
    @classmethod
    def _in_metres(cls, position_m: Vector3) -> Vector3:
        if max(map(abs, position_m)) > 0.5:
            raise ValueError("it is over 0.5; give it in metres")
        return position_m

    @field_validator("xyzw")
    @classmethod
    def _unit(cls, xyzw: tuple[float, ...]) -> tuple[float, ...]:
        if abs(np.linalg.norm(xyzw) - 1) > 0.01:
            raise ValueError("it is not a unit quaternion")
        return xyzw

    @classmethod
    def of(cls, position_m: Array, rotation: Rotation) -> "Mount":
        return cls(position_m=tuple(position_m), xyzw=tuple(rotation.as_quat()))

    @property
    def rotation(self) -> Array:
        return _matrix(self.xyzw)


@functools.lru_cache(maxsize=64)
def _matrix(xyzw: tuple[float, float, float, float]) -> Array:
    matrix = Rotation.from_quat(xyzw).as_matrix()
    matrix.flags.writeable = False
    return matrix


class Intrinsics(Description):
    """A pinhole camera in pixels, as in ROS: the centre of the first pixel is (0, 0)."""

    width: PositiveInt
    height: PositiveInt
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float

    def scaled(self, factor: float) -> "Intrinsics":
        """The same view with `factor` times as many pixels along each side."""
        cx, cy = ((centre + 0.5) * factor - 0.5 for centre in (self.cx, self.cy))
        width, height = round(self.width * factor), round(self.height * factor)
        return Intrinsics(width=width, height=height, fx=self.fx * factor, fy=self.fy * factor, cx=cx, cy=cy)

    def project(self, points_m: Array) -> Array:
        """Pixel (column, row) of points in the optical frame."""
        return points_m[..., :2] / points_m[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


class Camera(Description):
    mount: Mount
    """The optical frame (x right, y down, z forward) in the tool frame."""
    intrinsics: Intrinsics


class Gains(Description):
    """Of the Cartesian impedance controller, along and about the base's x, y and z."""

    stiffness: tuple[float, float, float, float, float, float] = (900, 900, 900, 60, 60, 15)
    """N/m, then Nm/rad."""
    damping: tuple[float, float, float, float, float, float] = (130, 130, 130, 5, 5, 1.5)
    """Ns/m, then Nms/rad."""
    nullspace_stiffness: float = 1.0
    nullspace_damping: float = 2.0


def _wrist_d405(side: int) -> Camera:
    """A D405 beside the hand's broad face, upright, looking at a point 30 mm beyond the tool point."""
    position = np.array([side * 0.085, 0.0, -0.04])
    forward = np.array([0.0, 0.0, 0.03]) - position
    rotation, _ = Rotation.align_vectors([forward, [0, 0, 1]], [[0, 0, 1], [0, 1, 0]], weights=[np.inf, 1])
    return Camera(
        mount=Mount.of(position, rotation),
        intrinsics=Intrinsics(width=424, height=240, fx=220.0, fy=220.0, cx=211.5, cy=119.5),
    )


def _along_axis(z_m: float, yaw_deg: float) -> Mount:
    return Mount.of(np.array([0.0, 0.0, z_m]), Rotation.from_euler("z", yaw_deg, degrees=True))


class Rig(Description):
    tool: Mount = _along_axis(0.04 + HAND_LENGTH_M, -45)
    """In the flange frame: a Franka Hand under 40 mm of force sensor and adapters."""
    force_sensor: Mount = _along_axis(-HAND_LENGTH_M, 45)
    """In the tool frame. The sensor reports the load on its tool face, in its own axes."""
    cameras: tuple[Camera, Camera] = (_wrist_d405(1), _wrist_d405(-1))
    gains: Gains = Gains()
    fixture_m: Vector3 = (0.55, 0.0, 0.05)
    """The middle of the region in which the fixed part stands, in the base frame."""
    posture_rad: JointVector = (0.0, 0.35, 0.0, -2.1, 0.0, 2.45, np.pi / 4)
    """Joint angles near the work; the third sets the elbow."""
