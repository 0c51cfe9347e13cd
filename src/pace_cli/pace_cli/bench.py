"""`pace bench`: every speed figure in the docs, beside its baseline."""

from dataclasses import dataclass
from pathlib import Path

from pace_core.bundle import find_bundle
from pace_core.errors import PaceError


@dataclass(frozen=True)
class Arguments:
    only: str | None = None
    """One row's name."""
    task: str = "PegInsert"
    """A shipped task's name."""
    bundle: Path | None = None
    """A bundle's folder. The default is the task's shipped bundle."""


def run(arguments: Arguments) -> dict[str, object]:
    bundle = find_bundle(arguments.task, arguments.bundle)
    from pace_training.bench import ROWS

    if arguments.only not in (None, *ROWS):
        raise PaceError(f"unknown row {arguments.only!r}; choose one of {', '.join(ROWS)}")
    return {"rows": [measure(bundle) for name, measure in ROWS.items() if arguments.only in (None, name)]}
