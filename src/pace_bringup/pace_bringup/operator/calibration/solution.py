"""From captured poses to the site file's values, or to the reason why they cannot be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pace_bringup.operator.calibration.hand_eye import LARGEST_MISS_M, HandEye, fit_cameras, standard_errors
from pace_bringup.operator.calibration.payload import Payload, fit_payload
from pace_bringup.operator.calibration.poses import Capture, shortfall, without_strays
from pace_core.description import Vector3
from pace_core.errors import PaceError
from pace_core.rig import CAMERA_NAMES, Intrinsics, Rig

SWAPPED = "the cameras are swapped: exchange their serials in the site file and launch again"
LARGEST_DOUBT_M, LARGEST_DOUBT_RAD = 0.002, np.radians(1)
"""Of the standard errors: the error of the mounts that every training run allows for."""
_SQUARE_SHARE = 0.01
_FARTHEST_CAMERA_M = 0.4


@dataclass(frozen=True)
class Solution:
    cameras: HandEye
    lenses: tuple[Intrinsics, Intrinsics]
    payload: Payload
    sensor_m: Vector3
    """The force sensor's position in the tool frame, which is taken on trust."""
    residuals: dict[str, float]
    left_out: list[int]
    """The numbers of the poses, from one, that disagreed with the rest."""

    def site_changes(self) -> dict[str, Any]:
        """By dotted keys."""
        centre_m = self.sensor_m + self.payload.lever_m
        changes = {
            "force_sensor.sign": self.payload.sign,
            "force_sensor.mount.position_m": _rounded(self.sensor_m),
            "force_sensor.mount.xyzw": _rounded(self.payload.rotation.as_quat(canonical=True)),
            "payload": {"mass_kg": _rounded(self.payload.mass_kg, 3), "centre_m": _rounded(centre_m, 4)},
            "residuals": self.residuals,
        }
        for name, mount, lens in zip(CAMERA_NAMES, self.cameras.mounts, self.lenses, strict=True):
            changes[f"cameras.{name}.mount"] = {key: _rounded(value) for key, value in mount}
            changes[f"cameras.{name}.intrinsics"] = {key: _rounded(value, 3) for key, value in lens}
        return changes


def solve(captures: Sequence[Capture], rig: Rig, square_m: float) -> Solution:
    """Of `rig`, only the tool and the force sensor's position are used. Raises PaceError rather than guess."""
    if lack := shortfall(captures, rig):
        raise PaceError(lack)
    cameras, seen = without_strays(captures, rig, lambda some: fit_cameras(some, rig, square_m))
    doubt_m, doubt_rad = _vouch_for_cameras([captures[index] for index in seen], rig, cameras)
    payload, weighed = without_strays(captures, rig, lambda some: fit_payload(some, rig))
    if problem := payload.misfit_problem() or payload.force_problem() or payload.torque_problem():
        raise PaceError(f"{problem}; then take new poses")
    residuals = {
        "reprojection_px": cameras.reprojection_px,
        "worst_pose_mm": cameras.misses_m.max() * 1000,
        "camera_standard_error_mm": doubt_m * 1000,
        "camera_standard_error_deg": np.degrees(doubt_rad),
        "worst_force_n": payload.errors_n.max(),
        "worst_torque_nm": payload.errors_nm.max(),
        "sideways_pull_n": np.linalg.norm(payload.weight_n[:2]),
    }
    return Solution(
        cameras=cameras,
        lenses=captures[-1].lenses,
        payload=payload,
        sensor_m=rig.force_sensor.position_m,
        residuals={name: _rounded(value, 4) for name, value in residuals.items()},
        left_out=[index + 1 for index in range(len(captures)) if index not in seen or index not in weighed],
    )


def _vouch_for_cameras(captures: Sequence[Capture], rig: Rig, fit: HandEye) -> tuple[float, float]:
    """Raise PaceError unless the mounts are sound, and return their standard errors (m, rad)."""
    # A wrong size of square moves the cameras along their lines of sight, and leaves little residual.
    free = fit_cameras(captures, rig, fit.square_m, start=fit, fit_square=True)
    excess_m = abs(free.square_m - fit.square_m) - _SQUARE_SHARE * fit.square_m
    if (
        excess_m > 0
        and free.misfits.max() <= 1
        and excess_m > 2 * standard_errors(captures, rig, free, fit_square=True)[2]
    ):
        raise PaceError(
            f"by the arm's motion a square is {free.square_m * 1000:.1f} mm, not {fit.square_m * 1000:g}: "
            "measure the board's bar again and mend --square-mm"
        )
    if not fit.misfits.max() <= 1:
        raise PaceError(
            f"the board's corners miss by up to {fit.misses_m.max() * 1000:.1f} mm, and {LARGEST_MISS_M * 1000:g} are "
            "allowed: glue the board flat, fix it to the table, tighten the cameras, and take new poses"
        )
    if np.abs(fit.frames[:2, :3]).max() > _FARTHEST_CAMERA_M:
        raise PaceError(
            f"a camera seems over {_FARTHEST_CAMERA_M} m from the tool point: check `tool` in the site file"
        )
    if fit.frames[0, 0] < fit.frames[1, 0]:
        raise PaceError(f"{CAMERA_NAMES[0]} must be on the tool's +x side, so {SWAPPED}")
    doubt_m, doubt_rad, _ = standard_errors(captures, rig, fit)
    if doubt_m > LARGEST_DOUBT_M or doubt_rad > LARGEST_DOUBT_RAD:
        raise PaceError(
            f"the cameras are known only to {doubt_m * 1000:.1f} mm and {np.degrees(doubt_rad):.1f} degrees: "
            "add poses that lean and turn further"
        )
    return doubt_m, doubt_rad


def _rounded(values: ArrayLike, digits: int = 6) -> Any:
    """As plain Python numbers."""
    return np.asarray(values).round(digits).tolist()
