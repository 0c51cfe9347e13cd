"""What shows only when the arm moves.

Each camera of a symmetric pair sees the same from a resting arm, and a force sensor's offset hides any steady load.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from pace_bringup.operator.calibration.hand_eye import scatter_m
from pace_bringup.operator.calibration.payload import Payload, fit_payload
from pace_bringup.operator.calibration.poses import Capture
from pace_bringup.operator.calibration.solution import SWAPPED
from pace_bringup.operator.doctor.checks import Check, judged
from pace_core.site import Site

NAMES = MOUNTS, WEIGHT, FRAME, TORQUE, PAYLOAD = (
    "camera mounts",
    "force follows gravity",
    "force sign and axes",
    "torque unit",
    "payload",
)
_SCATTER_M = 0.004
_TURN_DEG, _MASS_KG, _CENTRE_M = 8.0, 0.15, 0.02
_CALIBRATE = "run `pace calibrate`"


def motion_checks(captures: Sequence[Capture], site: Site) -> Iterator[Check]:
    yield _mounts(captures, site)
    fit = fit_payload(captures, site.rig)
    problem = fit.misfit_problem() or fit.force_problem()
    yield judged(WEIGHT, problem, f"within {fit.errors_n.max():.2f} N in {len(captures)} poses")
    if problem:
        yield from (Check(name, "not run", f"mend '{WEIGHT}' first") for name in (FRAME, TORQUE, PAYLOAD))
        return
    yield _frame(fit, site)
    yield judged(
        TORQUE, fit.torque_problem(), f"the payload is {np.linalg.norm(fit.lever_m) * 1000:.0f} mm from the sensor"
    )
    yield _payload(fit, site)


def _mounts(captures: Sequence[Capture], site: Site) -> Check:
    rig = site.rig
    mounts = [camera.mount for camera in rig.cameras]
    as_named_m, exchanged_m = (scatter_m(captures, rig, each) for each in (mounts, mounts[::-1]))
    both_saw = all(any(capture.sightings[side] for capture in captures) for side in range(2))
    if as_named_m is None or exchanged_m is None or not both_saw or max(as_named_m, exchanged_m) <= _SCATTER_M:
        return Check(MOUNTS, "not run", "too little of the board was seen: let both cameras see it as the hand leans")
    found = f"the board seems to move by {as_named_m * 1000:.1f} mm between images"
    if exchanged_m < as_named_m / 2:
        return Check(MOUNTS, "failed", f"{found}, and by {exchanged_m * 1000:.1f} mm the other way round, so {SWAPPED}")
    problem = f"{found}, so it slid or a camera is not where the site file says: tighten them, and {_CALIBRATE}"
    return judged(MOUNTS, problem if as_named_m > _SCATTER_M else "", f"each on its side, and {found}")


def _frame(fit: Payload, site: Site) -> Check:
    sensor = site.force_sensor
    if fit.sign != sensor.sign:
        problem = f"the force is negated: set force_sensor.sign to {fit.sign} in the site file, or {_CALIBRATE}"
        return Check(FRAME, "failed", problem)
    turn_deg = np.degrees((fit.rotation * Rotation.from_quat(sensor.mount.xyzw).inv()).magnitude())
    found = f"the sensor is turned by {turn_deg:.1f} degrees from the site file's"
    return judged(FRAME, f"{found}: {_CALIBRATE}" if turn_deg > _TURN_DEG else "", found)


def _payload(fit: Payload, site: Site) -> Check:
    found = f"the payload weighs {fit.mass_kg:.2f} kg, and the site file says {site.payload.mass_kg:.2f}"
    is_wrong = abs(fit.mass_kg - site.payload.mass_kg) > _MASS_KG
    if not fit.torque_problem():
        away_m = np.linalg.norm(site.force_sensor.mount.position_m + fit.lever_m - site.payload.centre_m)
        found += f"; its centre is {away_m * 1000:.0f} mm off"
        is_wrong |= bool(away_m > _CENTRE_M)
    return judged(PAYLOAD, f"{found}: mend `payload`, or {_CALIBRATE}" if is_wrong else "", found)
