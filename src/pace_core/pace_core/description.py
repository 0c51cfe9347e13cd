"""The base of every setting that is stored as JSON."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pace_core.errors import PaceError

Vector3 = tuple[float, float, float]
JointVector = tuple[float, float, float, float, float, float, float]


class Description(BaseModel):
    """Immutable, finite, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            raise PaceError(f"cannot read {path}: {error}") from error
        except ValidationError as error:
            raise PaceError(f"{path} is damaged: {first_problem(error)}") from error


def first_problem(error: ValidationError) -> str:
    """One line: the key at fault, and what is wrong with it."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    reason = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {reason}" if key else reason
