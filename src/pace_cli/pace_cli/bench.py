"""`pace bench`: every speed figure in the docs, beside its baseline."""

import sys
from dataclasses import dataclass
from pathlib import Path

from pace_core.bundle import find_bundle
from pace_core.errors import PaceError


@dataclass(frozen=True)
class Arguments:
    only: str | None = None
    """One row's name: inference or simulation. Without it, `simulation` is left out until Isaac Lab is set up."""
    task: str = "PegInsert"
    """A shipped task's name."""
    bundle: Path | None = None
    """A bundle's folder. The default is the task's shipped bundle."""


def run(arguments: Arguments) -> dict[str, object]:
    bundle = find_bundle(arguments.task, arguments.bundle)
    from pace_sim.isaaclab_backend.process import is_set_up
    from pace_training.bench import ROWS

    if arguments.only not in (None, *ROWS):
        raise PaceError(f"unknown row {arguments.only!r}; choose one of {', '.join(ROWS)}")
    names = [arguments.only] if arguments.only else list(ROWS)
    if not arguments.only and not is_set_up():
        print("pace: `--only simulation` sets up Isaac Lab (8 GB) and measures that row too", file=sys.stderr)
        names.remove("simulation")
    return {"rows": [ROWS[name](bundle) for name in names]}
