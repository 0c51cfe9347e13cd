"""Which unit a CAD file is in."""

import numpy as np

from pace_core.errors import PaceError
from pace_sim.cad.reading import Drawing
from pace_sim.cad.solids import MM, bounds

UNITS_M = {"mm": MM, "cm": 10 * MM, "m": 1.0, "in": 25.4 * MM}
_HELD_LENGTH_M, _FIXED_LENGTH_M = (5 * MM, 150 * MM), (5 * MM, 600 * MM)
_LEAST_THICKNESS_M, _OPENING_M = 1.5 * MM, 80 * MM


def find_units(held: Drawing, fixed: Drawing, given: str | None) -> tuple[str, str]:
    """Of the held and the fixed part's files. `given` is for those that name none."""
    held_unit, fixed_unit = (_declared(each) or given for each in (held, fixed))
    if held_unit:
        return held_unit, fixed_unit or _guess(fixed, _FIXED_LENGTH_M)
    held_unit = _guess(held, _HELD_LENGTH_M)
    return held_unit, fixed_unit or held_unit


def _declared(drawing: Drawing) -> str | None:
    """Some programs write millimetres into a GLB, which would make a part metres long."""
    return "m" if drawing.in_metres and np.ptp(bounds(drawing.solid), axis=0).max() < 2 else None


def _guess(drawing: Drawing, lengths_m: tuple[float, float]) -> str:
    size = np.sort(np.ptp(bounds(drawing.solid), axis=0))
    fitting = [
        unit
        for unit, metres in UNITS_M.items()
        if lengths_m[0] <= size[2] * metres <= lengths_m[1] and size[1] * metres >= _LEAST_THICKNESS_M
    ]
    graspable = [unit for unit in fitting if size[1] * UNITS_M[unit] <= _OPENING_M] or fitting
    if len(graspable) == 1:
        return graspable[0]
    measures = " x ".join(f"{each:.4g}" for each in size)
    doubt = (
        f"could be in {' or '.join(graspable)}"
        if graspable
        else f"in no unit is {lengths_m[0] / MM:.0f} to {lengths_m[1] / MM:.0f} mm long, as the gripper needs"
    )
    raise PaceError(f"{drawing.path} measures {measures}, which {doubt}; give --units {'|'.join(graspable or UNITS_M)}")
