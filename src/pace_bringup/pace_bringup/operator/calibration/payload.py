"""The force sensor's frame and what hangs on it, from how its reading changes as the hand turns.

In a pose whose rotation is T, a sensor whose rotation in the tool frame is R reads

    force  = sign R' T' weight           + offset
    torque = sign R' (lever x T' weight) + offset

No rotation has a determinant of -1, so the handedness of sign R' tells the sign. The lever runs from the sensor to the
payload's centre, and neither of its ends can be found alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from pace_bringup.operator.calibration.poses import Capture, tool_frames
from pace_core.frames import Array
from pace_core.rig import Rig
from pace_core.site import GRAVITY_M_S2

LARGEST_ERROR_N, LARGEST_ERROR_NM = 0.7, 0.05
"""Of any one pose."""
_MASSES_KG = (0.5, 3.0)  # Less than a bare hand, and all that an FR3 carries.
_LONGEST_LEVER_M = 0.2
_MILLIMETRE_LEVER_M = 5.0


@dataclass(frozen=True)
class Payload:
    sign: int
    rotation: Rotation
    """The sensor's, in the tool frame."""
    weight_n: Array
    """In the base frame. A steady pull of the cables, or a base that leans, gives it a sideways part."""
    lever_m: Array
    """In the tool's axes."""
    offset: Array
    """What the sensor would read under no load."""
    errors_n: Array
    errors_nm: Array
    """One for each pose."""

    @property
    def mass_kg(self) -> float:
        return -self.weight_n[2] / GRAVITY_M_S2

    @property
    def misfits(self) -> Array:
        """Readings that are in too small a unit are allowed as much more, so that the unit is what gets the blame."""
        force_unit = max(self.mass_kg / _MASSES_KG[1], 1)
        torque_unit = force_unit * max(np.linalg.norm(self.lever_m).item() / _LONGEST_LEVER_M, 1)
        return np.maximum(self.errors_n / LARGEST_ERROR_N / force_unit, self.errors_nm / LARGEST_ERROR_NM / torque_unit)

    def misfit_problem(self) -> str:
        if self.misfits.max() <= 1:
            return ""
        return (
            f"the readings are up to {self.errors_n.max():.1f} N and {self.errors_nm.max():.2f} Nm from any weight's: "
            "touch nothing beyond the sensor, slacken the cameras' cables, and let the sensor warm up"
        )

    def force_problem(self) -> str:
        if _MASSES_KG[0] <= self.mass_kg <= _MASSES_KG[1]:
            return ""
        return f"the hand seems to weigh {self.mass_kg:.3g} kg, so the force is not in N: set the sensor's driver to N"

    def torque_problem(self) -> str:
        length_m = np.linalg.norm(self.lever_m)
        if length_m > _LONGEST_LEVER_M:
            unit = "in N mm" if length_m > _MILLIMETRE_LEVER_M else "not in Nm"
            return (
                f"the payload seems {length_m:.3g} m from the sensor, so the torque is {unit}: "
                "set the sensor's driver to Nm"
            )
        if self.lever_m[2] <= 0:
            return (
                "the payload seems to lie behind the sensor, so one of force and torque is negated or missing: "
                "have the sensor's driver give both with one sign"
            )
        return ""


def fit_payload(captures: Sequence[Capture], rig: Rig) -> Payload:
    tools = tool_frames(captures, rig)[1]
    readings = np.array([capture.wrench for capture in captures])
    forces, torques = np.split(_centred(readings), 2, axis=1)  # Which takes out the offset.
    downs = _centred(-tools[:, 2])
    to_tool, size = orthogonal_procrustes(forces, downs)
    sign = 1 if np.linalg.det(to_tool) > 0 else -1

    def force_errors(values: Array) -> Array:
        return sign * Rotation.from_rotvec(values[:3]).apply(forces) - _centred(values[3:] @ tools)

    first = np.r_[Rotation.from_matrix(sign * to_tool.T).as_rotvec(), 0, 0, -size / np.sum(downs**2)]
    values = least_squares(lambda each: force_errors(each).ravel(), first).x
    rotation, weights = Rotation.from_rotvec(values[:3]), values[3:] @ tools
    by_lever = np.cross(np.eye(3), _centred(weights)[:, None]).swapaxes(1, 2)
    moments = sign * rotation.apply(torques)
    lever_m = np.linalg.lstsq(by_lever.reshape(-1, 3), moments.ravel(), rcond=None)[0]
    mean_load = [weights.mean(axis=0), np.cross(lever_m, weights.mean(axis=0))]
    return Payload(
        sign=sign,
        rotation=rotation,
        weight_n=values[3:],
        lever_m=lever_m,
        offset=readings.mean(axis=0) - sign * rotation.inv().apply(mean_load).ravel(),
        errors_n=np.linalg.norm(force_errors(values), axis=1),
        errors_nm=np.linalg.norm(moments - by_lever @ lever_m, axis=1),
    )


def _centred(rows: Array) -> Array:
    return rows - rows.mean(axis=0)
