"""A rig that is not ours, and a printed board as its cameras see it. No ROS."""

import functools

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pace_bringup.operator.calibration.board import COLUMNS, ROWS, find_board, pattern
from pace_bringup.operator.calibration.poses import Capture
from pace_core.frames import pose_to_matrix
from pace_core.kinematics import solve_joints, tool_frame
from pace_core.rig import CAMERA_NAMES, Rig

SQUARE_M = 0.0243
"""The printer shrank it."""
DISTORTION = np.array([-0.055, 0.06, 0.0006, -0.0004, -0.02])
MASS_KG, CENTRE_M = 0.9626, np.array([0, 0, -0.065])
"""Of the simulated hand."""
_LEANS = {"forward": (0, 1), "back": (0, -1), "left": (-1, 0), "right": (1, 0)}
_TEXELS = 50  # In a square.
_GRAIN = np.random.default_rng(0).normal(0, 4, 1 << 21).astype(np.int8)
_FINGERS_M = np.stack(np.meshgrid([-0.009, 0.009], [-0.016, 0.016], [-0.02, 0.04]), axis=-1).reshape(-1, 3)


def _moved_camera(side, way, axis, lens):
    """3 cm and 10 degrees from ours."""
    usual, key = Rig().cameras[side].mount, f"cameras.{CAMERA_NAMES[side]}"
    turn = Rotation.from_rotvec(np.radians(10) * np.array(axis) / np.linalg.norm(axis))
    return {
        f"{key}.mount.position_m": (usual.position_m + 0.03 * np.array(way) / np.linalg.norm(way)).tolist(),
        f"{key}.mount.xyzw": (turn * Rotation.from_quat(usual.xyzw)).as_quat().tolist(),
        f"{key}.intrinsics": {"width": 640, "height": 480} | dict(zip(("fx", "fy", "cx", "cy"), lens, strict=True)),
    }


DRAWN = {
    "tool.position_m": [0.0, 0.0, 0.1584],
    "force_sensor.mount.position_m": [0.0, 0.0, -0.1184],
    "fixture_m": [0.55, 0.15, 0.05],
    "payload.mass_kg": 1.1,
}
"""What a lab knows of the moved rig before it calibrates."""
MOVED = {
    **DRAWN,
    **_moved_camera(0, (3, 3, -4), (-1, 1, 1.2), (436.2, 435.7, 323.1, 236.4)),
    **_moved_camera(1, (-2, -5, -3), (1, -0.6, 0.4), (442.8, 442.1, 316.0, 243.2)),
    "force_sensor.mount.xyzw": Rotation.from_euler("z", -110, degrees=True).as_quat().tolist(),
    "force_sensor.sign": -1,
    "payload.mass_kg": MASS_KG,
}


def camera_errors(found, true):
    """The larger of two mounts' errors, in mm and in degrees."""
    pairs = list(zip(found, true, strict=True))
    return (
        max(1000 * np.linalg.norm(np.subtract(ours.position_m, theirs.position_m)) for ours, theirs in pairs),
        max(degrees_between(ours.rotation, theirs.rotation) for ours, theirs in pairs),
    )


def degrees_between(one, other):
    return np.degrees(Rotation.from_matrix(one @ other.T).magnitude())


class Board:
    """It lies above the simulated fixture, so that the hand touches nothing."""

    def __init__(self, rig):
        self.middle_m = np.add(rig.fixture_m, (-0.05, 0, 0.1))
        self._axes = Rotation.from_euler("xz", [180, 20], degrees=True).as_matrix()
        self._paper = cv2.copyMakeBorder(pattern(_TEXELS), *[_TEXELS // 2] * 4, cv2.BORDER_CONSTANT, value=255)
        self._paper = (30 + self._paper * 0.72).astype(np.uint8)

    def pose(self, request, rng):
        """What a person makes of a request."""
        angles_deg = np.r_[np.multiply(_LEANS[request.towards], request.lean_deg), request.twist_deg]
        pose = np.r_[0, 0, 0, np.radians(angles_deg + rng.uniform(-5, 5, 3))]
        pose[:3] = self.middle_m - pose_to_matrix(pose)[:, 2] * request.distance_cm / 100 + rng.uniform(-0.01, 0.01, 3)
        return pose

    def layer(self, eye_m, rotation, mount, lens):
        """The board's blurred pixels, and where they show past the fingers, from a camera frame in the base frame."""
        eye = (eye_m - self.middle_m) @ self._axes / SQUARE_M * _TEXELS
        size = np.array([COLUMNS + 1, ROWS + 1]) * _TEXELS
        sights = cv2.transform(_rays(lens), self._axes.T @ rotation)
        reach = np.float32(-eye[2]) / np.maximum(sights[..., 2], 1e-3)
        texels = [sights[..., axis] * reach + np.float32(eye[axis] + (size[axis] - 1) / 2) for axis in range(2)]
        fine = cv2.remap(self._paper, *texels, cv2.INTER_LINEAR)
        pixels = cv2.resize(fine, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
        shows = (pixels > 0).astype(np.uint8)
        fingers = lens.project((_FINGERS_M - mount.position_m) @ mount.rotation)
        cv2.fillConvexPoly(shows, cv2.convexHull(fingers.astype(np.int32)), 0)
        return cv2.cvtColor(cv2.GaussianBlur(pixels, (0, 0), 0.9), cv2.COLOR_GRAY2RGB), shows


def paint(image, layer, rng):
    """Put a layer with fresh noise into `image`."""
    pixels, shows = layer
    grain = _GRAIN[(start := rng.integers(len(_GRAIN) - pixels.size)) : start + pixels.size].reshape(pixels.shape)
    cv2.copyTo(cv2.add(pixels, grain, dtype=cv2.CV_8U), shows, image)
    return image


@functools.cache
def _rays(lens):
    """Through the distorting lens, four for each pixel."""
    fine = lens.scaled(2)
    matrix = np.array([[fine.fx, 0, fine.cx], [0, fine.fy, fine.cy], [0, 0, 1]])
    size = (fine.width, fine.height)
    x, y = cv2.initInverseRectificationMap(matrix, DISTORTION, np.eye(3), np.eye(3), size, cv2.CV_32FC1)
    return np.dstack([x, y, np.ones_like(x)])


def captures_of(site, plan):
    """What following `plan` would capture on the rig `site`. Its sensor has an offset, and its cables pull."""
    rig, rng, captures = site.rig, np.random.default_rng(0), []
    board, lenses, sensor = Board(rig), [camera.intrinsics for camera in site.cameras.both], rig.force_sensor
    for request in plan:
        q = solve_joints(board.pose(request, rng)[None], np.zeros(1), rig)
        (tool_m,), (tool,) = tool_frame(q, rig)
        sightings = []
        for mount, lens in zip((camera.mount for camera in rig.cameras), lenses, strict=True):
            layer = board.layer(tool_m + tool @ mount.position_m, tool @ mount.rotation, mount, lens)
            sightings.append(find_board(paint(np.full_like(layer[0], 90), layer, rng), lens, DISTORTION))
        force = tool.T @ (0.4, -0.3, -9.81 * MASS_KG)
        load = np.array([force, np.cross(CENTRE_M - sensor.position_m, force)]) @ sensor.rotation
        wrench = site.force_sensor.sign * load.ravel() + (3, -7, 12, 0.1, 0.2, -0.3)
        wrench += rng.normal(0, np.repeat([0.05, 0.002], 3))
        captures.append(Capture(joints_rad=q[0], wrench=wrench, lenses=lenses, sightings=sightings))
    return captures
