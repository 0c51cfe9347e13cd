"""The cameras' mounts, from their sightings of a board that lies still."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from pace_bringup.operator.calibration.board import SQUARE_M
from pace_bringup.operator.calibration.poses import Capture, tool_frames
from pace_core.frames import Array, rotate
from pace_core.rig import Mount, Rig

LARGEST_MISS_M = 0.0015
"""Of any one pose. In metres at the board, so that it holds at every image size."""
_PRINT_SCALES = (0.9, 1.1)


@dataclass(frozen=True)
class HandEye:
    frames: Array
    """(3, 6) position and rotation vector: each camera's in the tool frame, then the board's in the base frame."""
    square_m: float
    reprojection_px: float
    """Root mean square."""
    misses_m: Array
    """For each pose, how far the rays pass from their corners, as a root mean square."""

    @property
    def mounts(self) -> list[Mount]:
        return [Mount.of(frame[:3], Rotation.from_rotvec(frame[3:])) for frame in self.frames[:2]]

    @property
    def misfits(self) -> Array:
        return self.misses_m / LARGEST_MISS_M


def fit_cameras(
    captures: Sequence[Capture], rig: Rig, square_m: float, *, start: HandEye | None = None, fit_square: bool = False
) -> HandEye:
    """Least reprojection error. With `fit_square` the arm's own motion measures the board."""
    seen = [
        (pose, side, sighting)
        for pose, capture in enumerate(captures)
        for side, sighting in enumerate(capture.sightings)
        if sighting
    ]
    poses, sides = np.array([(pose, side) for pose, side, sighting in seen for _ in sighting.ids]).T
    corners_m = np.concatenate([sighting.corners_m(square_m) for *_, sighting in seen])
    rays = np.concatenate([sighting.rays for *_, sighting in seen])
    focal_px = np.array([[lens.fx for lens in capture.lenses] for capture in captures])[poses, sides, None]
    tool_m, tool_rotations = (each[poses] for each in tool_frames(captures, rig))

    def in_cameras(values: Array) -> Array:
        frames, scale = values[:18].reshape(3, 6), values[18] if fit_square else 1.0
        rotations = Rotation.from_rotvec(frames[:, 3:]).as_matrix()
        in_base = scale * corners_m @ rotations[2].T + frames[2, :3]
        in_tool = np.einsum("ni,nij->nj", in_base - tool_m, tool_rotations)
        return np.einsum("ni,nij->nj", in_tool - frames[sides, :3], rotations[sides])

    def errors_px(values: Array) -> Array:
        points = in_cameras(values)
        return (points[:, :2] / points[:, 2:] - rays) * focal_px

    first = np.r_[(start.frames if start else _first_guess(captures, rig, square_m)).ravel(), [1.0] * fit_square]
    values = least_squares(lambda each: errors_px(each).ravel(), first, loss="soft_l1", x_scale="jac", max_nfev=50).x
    distances_px = np.linalg.norm(errors_px(values), axis=1)
    misses_m = distances_px / focal_px[:, 0] * in_cameras(values)[:, 2]
    sums, counts = np.bincount(poses, misses_m**2, len(captures)), np.bincount(poses, minlength=len(captures))
    return HandEye(
        frames=values[:18].reshape(3, 6),
        square_m=square_m * (values[18] if fit_square else 1.0),
        reprojection_px=float(np.sqrt(np.mean(distances_px**2))),
        misses_m=np.sqrt(sums / counts.clip(1)),
    )


def _first_guess(captures: Sequence[Capture], rig: Rig, square_m: float) -> Array:
    """In closed form, so that it owes nothing to where the cameras are believed to be."""
    frames = []
    for side in range(2):
        seeing = [capture for capture in captures if capture.sightings[side]]
        tool_m, tool_rotations = tool_frames(seeing, rig)
        boards = [sighting.board_frame(square_m) for each in seeing if (sighting := each.sightings[side])]
        boards_m, board_rotations = map(np.array, zip(*boards, strict=True))
        rotation, position = cv2.calibrateHandEye(
            list(tool_rotations), list(tool_m), list(board_rotations), list(boards_m), method=cv2.CALIB_HAND_EYE_HORAUD
        )
        frames.append(np.r_[position.ravel(), Rotation.from_matrix(rotation).as_rotvec()])
    board_m = np.median(tool_m + rotate(tool_rotations, boards_m @ rotation.T + position.ravel()), axis=0)
    board_turn = Rotation.from_matrix(tool_rotations @ rotation @ board_rotations).mean()
    return np.array([*frames, np.r_[board_m, board_turn.as_rotvec()]])


def standard_errors(
    captures: Sequence[Capture], rig: Rig, fit: HandEye, *, fit_square: bool = False
) -> tuple[float, float, float]:
    """Of the less certain camera's position (m) and rotation (rad), and of the square (m).

    By leaving out each pose in turn, since an error of the arm moves all of a pose's corners together.
    """
    fits = [
        fit_cameras([*captures[:out], *captures[out + 1 :]], rig, fit.square_m, start=fit, fit_square=fit_square)
        for out in range(len(captures))
    ]
    frames = np.array([each.frames[:2] for each in fits])
    turns = Rotation.from_rotvec(frames[..., 3:]) * Rotation.from_rotvec(fit.frames[:2, 3:]).inv()
    samples = frames[..., :3], turns.as_rotvec(), np.array([[each.square_m] for each in fits])
    position_m, turn_rad, square_m = (
        np.sqrt((len(fits) - 1) * each.var(axis=0).sum(axis=-1)).max() for each in samples
    )
    return position_m, turn_rad, square_m


def scatter_m(captures: Sequence[Capture], rig: Rig, mounts: Sequence[Mount]) -> float | None:
    """How far the board seems to move between images if the cameras sit on `mounts`, as a root mean square.

    The print's scale is whatever fits best. None if no corner was seen twice.
    """
    ids: list[int] = []
    rows = []
    for capture, tool_m, tool_rotation in zip(captures, *tool_frames(captures, rig), strict=True):
        for sighting, mount in zip(capture.sightings, mounts, strict=True):
            if sighting:
                eye_m = tool_m + tool_rotation @ mount.position_m
                rows += [(eye_m, each) for each in sighting.seen_m(SQUARE_M) @ (tool_rotation @ mount.rotation).T]
                ids += sighting.ids
    groups = [np.array(rows)[np.equal(ids, corner)] for corner in set(ids) if ids.count(corner) > 1]
    if not groups:
        return None
    eyes_m, sights_m = np.concatenate([group - group.mean(axis=0) for group in groups]).swapaxes(0, 1)
    scale = np.clip(-np.sum(eyes_m * sights_m) / np.sum(sights_m**2), *_PRINT_SCALES)
    return float(np.sqrt(np.sum((eyes_m + scale * sights_m) ** 2) / len(eyes_m)))
