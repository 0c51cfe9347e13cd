"""What an evaluation may add to the protocol without telling the policy."""

from pydantic import Field, ValidationError

from pace_core.description import Description, first_problem
from pace_core.errors import PaceError

MAX_IMAGE_DELAY_S = 1.0


class Perturbations(Description):
    lighting: bool = False
    background: bool = False
    camera_shift: float = Field(0.0, ge=0, le=0.1)
    """Metres."""
    ft_bias: float = Field(0.0, ge=0, le=1000)
    """Newtons."""
    latency: float = Field(0.0, ge=0, le=MAX_IMAGE_DELAY_S)
    """Seconds."""
    stiffness: float = Field(1.0, gt=0, le=10)
    fine_physics: bool = False
    tilt: float = Field(0.0, ge=0, le=45)
    """Degrees."""
    blind: bool = False


NO_PERTURBATIONS = Perturbations()
_USUAL_VALUES = {"camera_shift": 0.02, "ft_bias": 2.0, "latency": 0.066, "stiffness": 0.8, "tilt": 0.5}


def parse_perturbations(text: str) -> Perturbations:
    """Read a list such as `lighting,ft-bias=3`."""
    values: dict[str, object] = {}
    for item in filter(str.strip, text.split(",")):
        name, equals, value = (part.strip() for part in item.partition("="))
        key = name.lower().replace("-", "_")
        if key not in Perturbations.model_fields:
            known = ", ".join(Perturbations.model_fields).replace("_", "-")
            raise PaceError(f"unknown perturbation {name!r}; choose from {known}")
        if key in values:
            raise PaceError(f"the perturbation {name!r} is given twice; give it once")
        values[key] = value if equals else _USUAL_VALUES.get(key, True)
    try:
        return Perturbations.model_validate(values)
    except ValidationError as error:
        raise PaceError(f"bad perturbation in {text!r}: {first_problem(error)}") from error
