"""The ChArUco board: printing it, and finding it in an image.

The board's frame has its origin at the top left corner of the pattern, x to the right and y down the page.
"""

from pathlib import Path

import cv2
import numpy as np

from pace_core.description import Description
from pace_core.errors import PaceError
from pace_core.files import atomic
from pace_core.frames import Array
from pace_core.rig import Intrinsics

COLUMNS, ROWS, SQUARE_M = 10, 7, 0.025
"""It fits both A4 and US Letter."""
FEWEST_CORNERS = 8
_BOARD = cv2.aruco.CharucoBoard(
    (COLUMNS, ROWS), SQUARE_M, 0.72 * SQUARE_M, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
)
_CORNERS = np.rint(np.array(_BOARD.getChessboardCorners()).reshape(-1, 3) / SQUARE_M)  # In squares.
_STRAY_CORNER_PX = 2.0
_PAGE_MM, _MM_PER_INCH = np.array([297.0, 210.0]), 25.4
_FORMATS = (".pdf", ".png", ".svg")


class Sighting(Description):
    """The board's inner corners in one image."""

    ids: tuple[int, ...]
    rays: tuple[tuple[float, float], ...]
    """x / z and y / z of each in the optical frame, free of the lens's distortion."""

    def corners_m(self, square_m: float) -> Array:
        """(N, 3) in the board's frame."""
        return _CORNERS[list(self.ids)] * square_m

    def board_frame(self, square_m: float) -> tuple[Array, Array]:
        """The board's position and rotation in the optical frame, by this image alone."""
        corners_m, rays, lens = self.corners_m(square_m), np.array(self.rays), (np.eye(3), np.zeros(5))
        _, turn, position = cv2.solvePnP(corners_m, rays, *lens, flags=cv2.SOLVEPNP_SQPNP)
        turn, position = cv2.solvePnPRefineLM(corners_m, rays, *lens, turn, position)
        return position.ravel(), cv2.Rodrigues(turn)[0]

    def seen_m(self, square_m: float) -> Array:
        """(N, 3) the corners in the optical frame, likewise."""
        position, rotation = self.board_frame(square_m)
        return self.corners_m(square_m) @ rotation.T + position


def pattern(pixels_per_square: int) -> Array:
    """The board as a grey image with no margin."""
    return _BOARD.generateImage((COLUMNS * pixels_per_square, ROWS * pixels_per_square))


def find_board(pixels: Array, lens: Intrinsics, distortion: Array) -> Sighting | None:
    """`pixels` are RGB, and `distortion` is in OpenCV's order. None unless enough of the board shows."""
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    corners, ids, _, _ = cv2.aruco.CharucoDetector(_BOARD).detectBoard(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    if ids is None or not _fixes_a_pose(ids := ids.ravel()):
        return None
    rays = cv2.undistortPoints(corners.reshape(-1, 1, 2).astype(float), matrix, distortion).reshape(-1, 2)
    # The edge of a finger can pass for a corner.
    _, agrees = cv2.findHomography(_CORNERS[ids, :2], rays * lens.fx, cv2.RANSAC, _STRAY_CORNER_PX)
    kept = agrees.ravel().astype(bool)
    return Sighting(ids=ids[kept].tolist(), rays=rays[kept].tolist()) if _fixes_a_pose(ids[kept]) else None


def _fixes_a_pose(ids: Array) -> bool:
    return len(ids) >= FEWEST_CORNERS and np.linalg.matrix_rank(_CORNERS[ids] - _CORNERS[ids[0]]) == 2


def write_board(path: Path) -> None:
    """An A4 page at true scale."""
    if path.suffix.lower() not in _FORMATS:
        raise PaceError(f"the board's file must end in one of {', '.join(_FORMATS)}, unlike {path}")
    if path.exists():
        raise PaceError(f"{path} exists already: print it, or name another")
    from matplotlib.figure import Figure  # Slow to import.

    width, height = np.array([COLUMNS, ROWS]) * SQUARE_M * 1000
    left, top = (_PAGE_MM[0] - width) / 2, 10.0
    figure = Figure(figsize=tuple(_PAGE_MM / _MM_PER_INCH))
    page = figure.add_axes((0, 0, 1, 1))
    page.imshow(pattern(250), cmap="gray", interpolation="none", extent=(left, left + width, top + height, top))
    ticks, bar = np.linspace(left, left + width, COLUMNS + 1), top + height + 7
    page.hlines(bar, ticks[0], ticks[-1], "black", linewidth=0.6)
    page.vlines(ticks, bar - 1.5, bar + 1.5, "black", linewidth=0.6)
    advice = f"This bar is {COLUMNS} squares: {width:.0f} mm at true scale. Give its length / {COLUMNS} as --square-mm."
    page.text(_PAGE_MM[0] / 2, bar + 6, f"PACE calibration board. {advice}", ha="center", size=9)
    page.set(xlim=(0, _PAGE_MM[0]), ylim=(_PAGE_MM[1], 0))
    page.set_axis_off()
    try:
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=300)
    except OSError as error:
        raise PaceError(f"cannot write {path}: {error.strerror}") from error
