"""What the arm is told before it moves: the impedance controller's parameters, and its own reflexes' thresholds."""

from collections.abc import Iterable, Sequence

import numpy as np

from pace_core.bundle import Bundle
from pace_core.guard import Limits

_AXES = ("pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z")
_CLIP_AXES = ("x", "y", "z", "rx", "ry", "rz")
# The arm estimates contact from its joint torques, and that is wrong by several newtons.
_REFLEX_MARGIN_N, _REFLEX_MARGIN_NM = 15.0, 8.0
_LONGEST_LEVERS_M = np.array([0.9, 0.9, 0.8, 0.7, 0.35, 0.35, 0.15])


def impedance_parameters(bundle: Bundle) -> dict[str, float]:
    """The gains that the bundle was trained under, and the error clips of its limits, by crisp_controllers' names."""
    gains = bundle.rig.gains
    groups: list[tuple[str, Sequence[str], Iterable[float]]] = [
        ("task.k_", _AXES, gains.stiffness),
        ("task.d_", _AXES, gains.damping),
        ("task.error_clip.", _CLIP_AXES, bundle.limits.error_clips(gains)),
        ("nullspace.", ("stiffness", "damping"), (gains.nullspace_stiffness, gains.nullspace_damping)),
    ]
    return {
        prefix + name: float(value)
        for prefix, names, values in groups
        for name, value in zip(names, values, strict=True)
    }


def collision_thresholds(limits: Limits) -> dict[str, list[float]]:
    """The fields of SetFullCollisionBehavior. A reflex comes above the guard's limits; the lower ones only report."""
    force_n, torque_nm = limits.force_n + _REFLEX_MARGIN_N, limits.torque_nm + _REFLEX_MARGIN_NM
    upper = {"force": np.repeat([force_n, torque_nm], 3), "torque": force_n * _LONGEST_LEVERS_M}
    return {
        f"{bound}_{kind}_thresholds_{phase}": (share * values).tolist()
        for bound, share in (("lower", 0.5), ("upper", 1.0))
        for kind, values in upper.items()
        for phase in ("acceleration", "nominal")
    }
