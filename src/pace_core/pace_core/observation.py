"""From raw sensor readings to the networks' inputs, at any sensor rate and image size."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.rig import Camera, Intrinsics, Rig
from pace_core.task import Task

HISTORY_S = 0.2
"""How far back force and joints must reach."""
WRENCH_BINS = 12
PROPRIO_SIZE = 14
_WRENCH_EDGES_S = np.linspace(-HISTORY_S, 0, WRENCH_BINS + 1)
_JOINT_BIN_S = 0.02


@dataclass(frozen=True)
class Samples:
    times_s: Array
    """(T,) ascending; now is zero."""
    values: Array
    """(N, T, channels)."""

    def means(self, starts_s: Array, ends_s: Array) -> Array:
        """(N, windows, channels) means over time. Each sample stands for the time nearest to it."""
        bounds = np.concatenate([[-np.inf], (self.times_s[1:] + self.times_s[:-1]) / 2, [np.inf]])
        overlap = np.diff(bounds.clip(starts_s[:, None], ends_s[:, None]), axis=1)
        return (overlap / (ends_s - starts_s)[:, None]) @ self.values


@dataclass(frozen=True)
class Frames:
    pixels: Array
    """(N, height, width, 3) RGB bytes."""
    intrinsics: Intrinsics


@dataclass(frozen=True)
class Sensors:
    frames: tuple[Frames, Frames]
    wrench: Samples
    """Force in N and torque in Nm, as the sensor reports them."""
    joints: Samples
    """Angles in radians."""


@dataclass(frozen=True)
class Observation:
    views: Array
    """(N, 2, size, size, 3) RGB bytes."""
    wrench: Array
    """(N, WRENCH_BINS, 6), oldest first: the load on the tool, in its axes and about the tool point."""
    proprio: Array
    """(N, 14) joint angles, then speeds."""


def observe(sensors: Sensors, task: Task, rig: Rig, view_size: int) -> Observation:
    return Observation(
        cut_views(sensors.frames, task, rig, view_size),
        wrench_window(sensors.wrench, rig),
        proprioception(sensors.joints),
    )


def tool_wrench(wrench: Array, rig: Rig) -> Array:
    """Move (..., 6) sensor readings to the tool frame."""
    force, torque = (half @ rig.force_sensor.rotation.T for half in (wrench[..., :3], wrench[..., 3:]))
    return np.concatenate([force, torque + np.cross(rig.force_sensor.position_m, force)], axis=-1)


def wrench_window(wrench: Samples, rig: Rig) -> Array:
    return tool_wrench(wrench.means(_WRENCH_EDGES_S[:-1], _WRENCH_EDGES_S[1:]), rig).astype(np.float32)


def proprioception(joints: Samples) -> Array:
    """Speeds come from the angles, because no two drivers filter theirs alike."""
    starts_s = joints.times_s[-1] - _JOINT_BIN_S * np.array([2, 1])
    earlier, later = joints.means(starts_s, starts_s + _JOINT_BIN_S).swapaxes(0, 1)
    return np.concatenate([joints.values[:, -1], (later - earlier) / _JOINT_BIN_S], axis=-1).astype(np.float32)


@functools.lru_cache(maxsize=64)
def view_window(task: Task, camera: Camera, intrinsics: Intrinsics) -> tuple[slice, slice, Intrinsics]:
    """Rows and columns around the place where the tip should be, and the intrinsics of that cut."""
    tip = (np.array([0, 0, task.tip_offset_m]) - camera.mount.position_m) @ camera.mount.rotation
    size = np.array([intrinsics.fx, intrinsics.fy]) * task.view_width_m / tip[2]
    width, height = np.rint(size).astype(int).tolist()
    corner = intrinsics.project(tip) + 0.5 - np.array([width, height]) / 2
    left, top = np.floor(corner + 0.501).astype(int).tolist()  # Ties go one way, so that a cut of a cut is whole.
    if min(left, top) < 0 or left + width > intrinsics.width or top + height > intrinsics.height:
        raise PaceError(
            f"a {intrinsics.width}x{intrinsics.height} image with these intrinsics does not cover the "
            f"{task.view_width_m * 1000:.0f} mm around the part; use the camera's full field of view"
        )
    cut = {"width": width, "height": height, "cx": intrinsics.cx - left, "cy": intrinsics.cy - top}
    return slice(top, top + height), slice(left, left + width), intrinsics.model_copy(update=cut)


def cut_views(frames: tuple[Frames, Frames], task: Task, rig: Rig, size: int) -> Array:
    views = np.empty((len(frames[0].pixels), 2, size, size, 3), np.uint8)
    for side, (camera, images) in enumerate(zip(rig.cameras, frames, strict=True)):
        rows, columns, cut = view_window(task, camera, images.intrinsics)
        method = cv2.INTER_AREA if cut.width >= size else cv2.INTER_LINEAR
        for index, image in enumerate(images.pixels):
            views[index, side] = cv2.resize(image[rows, columns], (size, size), interpolation=method)
    return views
