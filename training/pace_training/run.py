"""A training run's folder: its settings, checkpoints and logs. Everything is written whole, and none is a pickle."""

import functools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import filelock
import torch
from pydantic import NonNegativeInt
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from pace_core.action import ActionRule
from pace_core.bundle import Bundle, limits_for
from pace_core.description import Description
from pace_core.errors import PaceError
from pace_core.files import SCRATCH_PREFIX, atomic, write_text
from pace_core.guard import Limits
from pace_core.rig import Rig
from pace_core.runtime import Runtime
from pace_core.site import Site
from pace_core.task import Task
from pace_training.recipes import Recipe, flatten

_SETTINGS = "settings.json"
_LOCK = ".lock"


class Settings(Description):
    """All that decides what a run learns."""

    format_version: Literal[1] = 1
    task: Task
    rig: Rig
    limits: Limits
    action_rule: ActionRule
    backend: str
    recipe: Recipe
    seed: NonNegativeInt
    started_from: str | None = None
    """The id of the bundle whose weights the run begins with."""

    @classmethod
    def of(
        cls, task: Task, recipe: Recipe, seed: int = 0, backend: str = "mujoco", site: Site | None = None
    ) -> "Settings":
        rig, limits = (site.rig, site.lower(limits_for(task))) if site else (Rig(), limits_for(task))
        rule = ActionRule.for_task(task)
        return cls(task=task, rig=rig, limits=limits, action_rule=rule, backend=backend, recipe=recipe, seed=seed)


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: Settings
    device: str = "cpu"
    threads: int = 1
    start: Bundle | None = None

    @property
    def runtime(self) -> Runtime:
        return "cuda" if self.device == "cuda" else "tuned"

    @functools.cached_property
    def board(self) -> SummaryWriter:
        return SummaryWriter(str(self.folder / "logs"), flush_secs=10)

    def log(self, stage: str, step: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.board.add_scalar(f"{stage}/{name}", value, step)


@contextmanager
def open_run(folder: Path, settings: Settings, device: str, threads: int, start: Bundle | None = None) -> Iterator[Run]:
    """Start a run, or take up one that has the same settings."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _SETTINGS).exists() and any(_is_users(path) for path in folder.iterdir()):
            raise PaceError(f"{folder} holds other files and is not a run; name a new or empty folder")
        lock = filelock.FileLock(folder / _LOCK, timeout=0)
        lock.acquire()
    except filelock.Timeout as error:
        raise PaceError(f"another `pace train` is using {folder}; wait for it, or name another folder") from error
    except OSError as error:
        raise PaceError(f"cannot keep a run in {folder}: {error.strerror}") from error
    run = Run(folder, settings, device, threads, start)
    try:
        if (folder / _SETTINGS).exists():
            _check_same(Settings.read(folder / _SETTINGS), settings, folder)
        else:
            write_text(folder / _SETTINGS, settings.model_dump_json(indent=2))
        for scratch in [*folder.glob(f"{SCRATCH_PREFIX}*"), *folder.glob(f"*/{SCRATCH_PREFIX}*")]:
            shutil.rmtree(scratch)  # Left by a kill.
        yield run
    finally:
        if "board" in vars(run):
            run.board.close()
        lock.release()


def _is_users(path: Path) -> bool:
    return path.name != _LOCK and not path.name.startswith(SCRATCH_PREFIX)


def _check_same(stored: Settings, asked: Settings, folder: Path) -> None:
    was, now = flatten(stored.model_dump()), flatten(asked.model_dump())
    for key in now:
        if was[key] != now[key]:
            raise PaceError(
                f"{folder} holds a run with {key}={was[key]}, not {now[key]}; "
                "repeat that run's command to resume it, or name a new folder"
            )


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    with atomic(path) as scratch:
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, scratch)


def load_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise PaceError(f"{path} is damaged ({error}); delete it, and the run will make it again") from error


class Checkpoint:
    """A module and its optimisers, after some number of steps."""

    def __init__(self, path: Path, module: nn.Module, *optimisers: torch.optim.Optimizer) -> None:
        self._path, self._module, self._optimisers = path, module, optimisers

    def save(self, steps: int) -> None:
        tensors = {"steps": torch.tensor(steps), **self._module.state_dict(prefix="module/")}
        for number, optimiser in enumerate(self._optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser/{number}/{index}/{name}": value for name, value in state.items()}
        save_tensors(self._path, tensors)

    def restore(self) -> int:
        """Return the number of steps already taken."""
        if not self._path.exists():
            return 0
        tensors = load_tensors(self._path)
        self._module.load_state_dict(section(tensors, "module/"))
        for number, optimiser in enumerate(self._optimisers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, value in section(tensors, f"optimiser/{number}/").items():
                index, name = key.split("/")
                state.setdefault(int(index), {})[name] = value
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(tensors["steps"])


def section(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
