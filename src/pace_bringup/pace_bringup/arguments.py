"""Launch arguments: defined once as a dataclass, and read from the `name:=value` text of both launchers."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pace_core.errors import PaceError

Arguments = TypeVar("Arguments")


def _argument(default: Any, description: str) -> Any:
    return dataclasses.field(default=default, metadata={"description": description})


@dataclasses.dataclass(frozen=True)
class SimArguments:
    """The arguments of sim.launch.py and `pace up sim`."""

    task: str = _argument("PegInsert", "A shipped task's name.")
    bundle: str = _argument("", "A bundle's folder. Empty takes the task's shipped bundle.")
    episodes: int = _argument(0, "Run and score this many episodes, then stop. With 0 the scene waits for your goals.")
    seed: int = _argument(0, "Draws the same episodes as `pace eval --seed`.")
    perturb: str = _argument("", "Perturbations, as NAME[=VALUE],...")
    backend: str = _argument("mujoco", "The simulator: mujoco or isaaclab.")
    realtime: bool = _argument(False, "Run free on the wall clock, as a robot does, instead of in lockstep.")
    results: str = _argument("", "A JSON file to write the episodes' results to.")
    video: str = _argument("", "An MP4 file to write the first episodes to.")

    def __post_init__(self) -> None:
        for name in ("episodes", "seed"):
            if not 0 <= getattr(self, name) < 2**63:
                raise PaceError(f"{name} must be a whole number from 0 to 2^63 - 1, not {getattr(self, name)}")


@dataclasses.dataclass(frozen=True)
class RealArguments:
    """The arguments of real.launch.py and `pace up real`."""

    task: str = _argument("PegInsert", "A shipped task's name.")
    bundle: str = _argument("", "A bundle's folder. Empty takes the task's shipped bundle.")
    site: str = _argument("", "The site file. Empty takes ~/.config/pace/site.yaml.")
    drivers: bool = _argument(True, "Start the arm's, the cameras' and the force sensor's drivers.")
    policy: bool = _argument(True, "With false, the drivers run alone and the arm stays idle, as for calibration.")
    dry_run: bool = _argument(False, "Compute and show everything, and command nothing.")
    speed: float = _argument(1.0, "Share of the trained speed, from 0.1 to 1.")
    record: str = _argument("", "A new folder for a recording of sensors, features and commands.")
    use_sim_time: bool = _argument(False, "Follow /clock, for a rehearsal against the stand-in robot.")

    def __post_init__(self) -> None:
        if not 0.1 <= self.speed <= 1:
            raise PaceError(f"speed must be from 0.1 to 1, not {self.speed}")


def split_assignments(words: Sequence[str]) -> dict[str, str]:
    """`name:=value` words as a mapping."""
    for word in words:
        if ":=" not in word:
            raise PaceError(f"'{word}' is not a launch argument: write name:=value")
    return dict(word.split(":=", 1) for word in words)


def parse_arguments(kind: type[Arguments], texts: Mapping[str, str]) -> Arguments:
    """Build the dataclass `kind` from text values. Those left out keep their defaults."""
    types = kind.__annotations__
    for name in texts:
        if name not in types:
            raise PaceError(f"unknown launch argument '{name}': choose from {', '.join(types)}")
    return kind(**{name: _parse(name, types[name], text) for name, text in texts.items()})


def _parse(name: str, kind: type, text: str) -> object:
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        expected = "true or false" if kind is bool else f"of type {kind.__name__}"
        raise PaceError(f"launch argument {name} must be {expected}, not '{text}'") from None
