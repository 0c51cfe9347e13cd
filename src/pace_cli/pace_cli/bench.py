"""`pace bench`: every speed figure in the docs, beside its baseline."""

import sys
from dataclasses import dataclass
from pathlib import Path

from pace_cli.options import at_least
from pace_core.bundle import Bundle, find_bundle
from pace_core.errors import PaceError

SOAK_EPISODES = 500


@dataclass(frozen=True)
class Arguments:
    only: str | None = None
    """One row's name: inference, simulation or soak. Without it, `soak` is left out, and so is `simulation` until Isaac
    Lab is set up."""
    episodes: int | None = None
    """How many episodes `soak` runs, a tenth of them on the wall clock. The default is 500."""
    task: str = "PegInsert"
    """A shipped task's name, or a task's folder."""
    bundle: Path | None = None
    """A bundle's folder. The default is the task's shipped bundle."""


def run(arguments: Arguments) -> dict[str, object]:
    bundle = find_bundle(arguments.task, arguments.bundle)
    if arguments.only == "soak":
        return _soak(arguments, bundle)
    if arguments.episodes is not None:
        raise PaceError("--episodes belongs to the soak: add `--only soak`, or leave it out")
    from pace_sim.isaaclab_backend.process import is_set_up
    from pace_training.bench import ROWS

    if arguments.only not in (None, *ROWS):
        raise PaceError(f"unknown row {arguments.only!r}; choose one of {', '.join(ROWS)}, soak")
    names = [arguments.only] if arguments.only else list(ROWS)
    if not arguments.only and not is_set_up():
        print("pace: `--only simulation` sets up Isaac Lab (8 GB) and measures that row too", file=sys.stderr)
        names.remove("simulation")
    return {"rows": [ROWS[name](bundle) for name in names]}


def _soak(arguments: Arguments, bundle: Bundle) -> dict[str, object]:
    episodes = SOAK_EPISODES if arguments.episodes is None else at_least("episodes", arguments.episodes, 2)
    from pace_bringup.arguments import SimArguments
    from pace_bringup.processes import require_ros
    from pace_core.runtime import prepare

    require_ros()
    prepare(bundle)
    from pace_cli.soak import soak

    return soak(SimArguments(task=arguments.task, bundle=str(arguments.bundle or "")), episodes)
