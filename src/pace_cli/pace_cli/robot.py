"""`pace robot STEP`: the operator's steps, beside a running `real.launch.py`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import tyro

from pace_bringup.processes import require_ros
from pace_cli.options import at_least
from pace_core.errors import PaceError
from pace_core.files import write_text
from pace_core.site import DEFAULT_PATH, EXAMPLE

if TYPE_CHECKING:
    from pace_bringup.operator.steps import Operator


@dataclass(frozen=True)
class Arguments:
    step: tyro.conf.Positional[
        Literal["init", "teach", "guide", "grasp", "start", "assemble", "retract", "recover", "trials"]
    ]
    """init: write a site file to fill in. teach: store the seated pose by hand-guiding. guide: let the arm float.
    grasp: take a part. start: go to a random start. assemble: run the policy once. retract: pull the part out.
    recover: go on after a fault, a reflex or a user stop. trials: run and score a series."""
    site: Path | None = None
    """The site file. The default is ~/.config/pace/site.yaml."""
    nest: bool = False
    """teach: store the pose in which the gripper holds a part in the nest."""
    episodes: int = 30
    """trials: how many."""
    out: Path | None = None
    """trials: their folder. The same command again resumes."""
    unattended: bool = False
    """trials: accept each verdict without asking."""
    seed: int | None = None
    """start and trials: draws the starts. Trials take 0 by default."""


def run(arguments: Arguments) -> dict[str, object]:
    if arguments.step == "init":
        return _write_site((arguments.site or DEFAULT_PATH).expanduser())
    if arguments.step == "trials" and arguments.out is None:
        raise PaceError("trials need a folder for their results: add --out DIR")
    at_least("episodes", arguments.episodes, 1)
    at_least("seed", arguments.seed or 0, 0)
    require_ros()
    from pace_bringup.operator.console import console
    from pace_bringup.operator.steps import Operator

    with console(arguments.site) as node:
        return _take_step(Operator(node), arguments)


def _write_site(path: Path) -> dict[str, object]:
    if path.exists():
        raise PaceError(f"{path} exists already: edit it, or name another with --site")
    try:
        write_text(path, EXAMPLE.read_text(encoding="utf-8"))
    except OSError as error:
        raise PaceError(f"cannot write {path}: {error.strerror}") from error
    return {"site": str(path), "next": "fill in its blanks"}


def _take_step(operator: "Operator", arguments: Arguments) -> dict[str, object]:
    from pace_bringup.operator.floating import floating
    from pace_bringup.operator.steps import Result, stopped
    from pace_bringup.operator.trials import run_trials

    match arguments.step:
        case "teach":
            warnings = operator.teach("nest" if arguments.nest else "seat")
            return {"file": str(operator.taught.path), "warnings": warnings}
        case "guide":
            with floating(operator.console):
                operator.console.ask("Move the arm, and press Enter for it to hold again")
        case "grasp":
            operator.grasp()
        case "start":
            operator.start(np.random.default_rng(arguments.seed))
        case "assemble":
            result = operator.assemble()
            if result.outcome not in (Result.DONE, Result.TIMEOUT):
                raise stopped(result)
            return {"outcome": result.outcome, "time_s": result.time_s, "peak_force_n": result.peak_force_n}
        case "retract":
            operator.retract()
        case "recover":
            operator.recover()
        case "trials":
            assert arguments.out is not None
            folder = arguments.out.expanduser()
            return run_trials(operator, folder, arguments.episodes, arguments.seed or 0, ask=not arguments.unattended)
    return {"step": arguments.step, "outcome": "done"}
