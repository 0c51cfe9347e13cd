"""`pace up`: the node graph, without launch_ros."""

import contextlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from pace_bringup.arguments import SimArguments, parse_arguments, split_assignments
from pace_bringup.graph import sim_graph
from pace_bringup.processes import require_ros, run_graph
from pace_core.bundle import find_bundle
from pace_core.errors import PaceError
from pace_core.runtime import prepare
from pace_sim.perturbations import parse_perturbations
from pace_sim.simulator import check_backend


@dataclass(frozen=True)
class Arguments:
    graph: tyro.conf.Positional[Literal["sim"]]
    """Which graph to start."""
    assignments: tyro.conf.Positional[tuple[str, ...]] = ()
    """Launch arguments as name:=value: task, bundle, episodes, seed, perturb, backend, realtime, results, video."""


def run(arguments: Arguments) -> dict[str, object]:
    settings = parse_arguments(SimArguments, split_assignments(arguments.assignments))
    with contextlib.suppress(KeyboardInterrupt):  # The ordinary way to end it.
        run_simulation(settings, {})
    return {}


def run_simulation(settings: SimArguments, environment: Mapping[str, str]) -> None:
    """Run the simulated graph to its end. Mistakes are caught here first, or each node would report them."""
    bundle = find_bundle(settings.task, Path(settings.bundle) if settings.bundle else None)
    parse_perturbations(settings.perturb)
    check_backend(settings.backend)
    for path in filter(None, (settings.results, settings.video)):
        _require_writable(Path(path))
    require_ros()
    prepare(bundle)
    run_graph(sim_graph(settings), environment)


def _require_writable(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise PaceError(f"cannot write {path} ({error.strerror}): name another place") from error
    if path.is_dir():
        raise PaceError(f"{path} is a folder: name a file")
