"""A series of trials from random starts, each judged by where the part is and whether it bears a push."""

import dataclasses
from pathlib import Path
from typing import Literal

import filelock
import numpy as np

from pace_bringup.operator.steps import Operator, Result, stopped
from pace_core.description import Description
from pace_core.errors import PaceError
from pace_core.files import write_text
from pace_core.results import SEATED_WITHIN_M, Outcome, failure_cause, summarise

FILE = "trials.json"
BESIDE_M = 0.002
"""How far from the taught seat the tip may seem to be sideways, where the grasp's give adds to the clearance."""
PROBE_M, PROBE_SPEED_M_S, PROBE_FORCE_N = 0.004, 0.01, 3.0

Ruling = Literal["success", "failure", "discard"]
_RULINGS: dict[str, Ruling | None] = {"": None, "s": "success", "f": "failure", "d": "discard"}


class Trial(Description):
    start: tuple[float, ...]
    ended_by: str = "interrupted"
    """The Assemble action's outcome."""
    tip_from_seat_m: tuple[float, ...] | None = None
    bears_push: bool = False
    judged: Outcome | None = None
    """None for one that was interrupted, which does not count."""
    ruling: Ruling | None = None
    """The operator's, if it overrules."""

    @property
    def outcome(self) -> Outcome | None:
        if self.judged is None or self.ruling == "discard":
            return None
        if self.ruling == "success":
            return dataclasses.replace(self.judged, seated=True, failure=None)
        if self.ruling == "failure" and self.judged.failure is None:
            return dataclasses.replace(self.judged, seated=False, failure="overruled")
        return self.judged


class Series(Description):
    format_version: Literal[1] = 1
    task: str
    bundle: str
    seed: int
    trials: tuple[Trial, ...] = ()

    @property
    def outcomes(self) -> list[Outcome]:
        return [trial.outcome for trial in self.trials if trial.outcome]


def run_trials(operator: Operator, folder: Path, episodes: int, seed: int, *, ask: bool) -> dict[str, object]:
    """Go on until `episodes` count. Each trial is on disk from before it begins, so the same call resumes."""
    operator.seat()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".lock", timeout=0).acquire()
    except filelock.Timeout as error:
        raise PaceError(f"other trials are using {folder}: name another folder") from error
    except OSError as error:
        raise PaceError(f"cannot keep trials in {folder}: {error.strerror}") from error
    with lock:
        series = _open(folder / FILE, Series(task=operator.bundle.task.name, bundle=operator.bundle.id, seed=seed))
        while len(series.outcomes) < episodes:
            series = _add_trial(operator, series, folder / FILE, ask=ask)
    return {
        "task": series.task,
        "backend": "robot",
        "bundle": series.bundle,
        "seed": seed,
        "perturb": None,
        **summarise(series.outcomes),
        "overruled": sum(trial.outcome not in (None, trial.judged) for trial in series.trials),
        "not_counted": len(series.trials) - len(series.outcomes),
        "file": str(folder / FILE),
    }


def _open(path: Path, new: Series) -> Series:
    if not path.exists():
        return new
    stored = Series.read(path)
    if stored.model_copy(update={"trials": ()}) != new:
        raise PaceError(f"{path} is of {stored.task}, bundle {stored.bundle}, seed {stored.seed}: name a new folder")
    return stored


def _add_trial(operator: Operator, series: Series, path: Path, *, ask: bool) -> Series:
    def keep(trial: Trial) -> Series:
        longer = series.model_copy(update={"trials": (*series.trials, trial)})
        write_text(path, longer.model_dump_json(indent=2))
        return longer

    trial = Trial(start=tuple(operator.start(np.random.default_rng([series.seed, len(series.trials)]))))
    keep(trial)
    result = operator.assemble()
    if result.outcome in (Result.BAD_START, Result.FAULT_LATCHED, Result.CANCELLED, Result.SHUTDOWN):
        raise stopped(result)
    fault = "" if result.outcome in (Result.DONE, Result.TIMEOUT) else result.outcome
    trial = _judged(operator, trial, result, fault)
    longer = keep(trial)
    assert trial.judged is not None
    verdict = f"trial {len(longer.outcomes)}: {trial.judged.failure or 'success'} after {result.time_s:.1f} s"
    if ask:
        while (
            key := operator.console.ask(f"{verdict}. Enter agrees, or: (s)uccess, (f)ailure, (d)iscard")
        ) not in _RULINGS:
            pass
        longer = keep(trial.model_copy(update={"ruling": _RULINGS[key]}))
    else:
        operator.console.say(verdict)
    if fault:
        raise PaceError(f"{stopped(result)}, then this command again")
    return longer


def _judged(operator: Operator, trial: Trial, result: Result, fault: str) -> Trial:
    """The pose is taken before the probe, which could push home a part that the policy had not."""
    away_m, bears_push, engaged = None, False, False
    if not fault:
        pose = operator.pose()
        away_m = operator.tip_m(pose) - operator.tip_m(operator.seat())
        engaged = bool(np.linalg.norm(away_m[:2]) <= BESIDE_M and away_m[2] < operator.bundle.task.travel_m - 0.001)
        if engaged and abs(away_m[2]) <= SEATED_WITHIN_M:
            probe = operator.move(pose - np.r_[0, 0, PROBE_M, 0, 0, 0], PROBE_SPEED_M_S, PROBE_FORCE_N)
            if probe.outcome not in (Result.JAMMED, Result.DONE, Result.TIMEOUT):
                raise stopped(probe)
            bears_push = probe.outcome == Result.JAMMED
    declared_done = result.outcome == Result.DONE
    failure = failure_cause(fault=fault, seated=bears_push, declared_done=declared_done, engaged=engaged)
    return Trial(
        start=trial.start,
        ended_by=result.outcome,
        tip_from_seat_m=None if away_m is None else tuple(away_m),
        bears_push=bears_push,
        judged=Outcome(bears_push, declared_done, failure, result.time_s, result.peak_force_n),
    )
