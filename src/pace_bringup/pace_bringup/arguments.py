"""Launch arguments: defined once as a dataclass, and read from the `name:=value` text of both launchers."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pace_core.bundle import Bundle, find_bundle
from pace_core.errors import PaceError
from pace_core.site import site_path

Arguments = TypeVar("Arguments")
_REALTIME = "Run free on the wall clock, as a robot does, instead of in lockstep."
_RECORD = "A new folder for a recording of sensors, features and commands."
_RVIZ = "Show the robot, the cameras, the force, the target and the predicted direction."


def _argument(default: Any, description: str) -> Any:
    return dataclasses.field(default=default, metadata={"description": description})


def _require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not 0 <= count < 2**63:
            raise PaceError(f"{name} must be a whole number from 0 to 2^63 - 1, not {count}")


@dataclasses.dataclass(frozen=True)
class _TaskArguments:
    task: str = _argument("PegInsert", "A shipped task's name, or a task's folder.")
    bundle: str = _argument("", "A bundle's folder. Empty takes the task's shipped bundle.")

    def find_bundle(self) -> Bundle:
        return find_bundle(self.task, Path(self.bundle) if self.bundle else None)


@dataclasses.dataclass(frozen=True)
class _SiteArguments(_TaskArguments):
    site: str = _argument("", "The site file. Empty takes ~/.config/pace/site.yaml.")

    def site_path(self) -> Path:
        return site_path(Path(self.site) if self.site else None)


@dataclasses.dataclass(frozen=True)
class SimArguments(_TaskArguments):
    """The arguments of sim.launch.py and `pace up sim`."""

    episodes: int = _argument(0, "Run and score this many episodes, then stop. With 0 the scene waits for your goals.")
    seed: int = _argument(0, "Draws the same episodes as `pace eval --seed`.")
    perturb: str = _argument("", "Perturbations, as NAME[=VALUE],...")
    backend: str = _argument("mujoco", "The simulator: mujoco or isaaclab.")
    realtime: bool = _argument(False, _REALTIME)
    results: str = _argument("", "A JSON file to write the episodes' results to.")
    video: str = _argument("", "An MP4 file to write the first episodes to.")
    record: str = _argument("", _RECORD)
    rviz: bool = _argument(False, _RVIZ)

    def __post_init__(self) -> None:
        _require_counts(episodes=self.episodes, seed=self.seed)


@dataclasses.dataclass(frozen=True)
class RealArguments(_SiteArguments):
    """The arguments of real.launch.py and `pace up real`."""

    drivers: bool = _argument(True, "Start the arm's, the cameras' and the force sensor's drivers.")
    policy: bool = _argument(True, "With false, the drivers run alone and the arm stays idle, as for calibration.")
    dry_run: bool = _argument(False, "Compute and show everything, and command nothing.")
    speed: float = _argument(1.0, "Share of the trained speed, from 0.1 to 1.")
    record: str = _argument("", _RECORD)
    rviz: bool = _argument(False, _RVIZ)
    robot_pc: bool = _argument(False, "Start only the arm's drivers: this is the robot PC of the site's `network`.")
    use_sim_time: bool = _argument(False, "Follow /clock, for a rehearsal against the stand-in robot.")

    def __post_init__(self) -> None:
        if not 0.1 <= self.speed <= 1:
            raise PaceError(f"speed must be from 0.1 to 1, not {self.speed}")
        if self.use_sim_time and self.drivers:
            raise PaceError("a real arm cannot follow simulated time: use_sim_time:=true needs drivers:=false")
        if self.record and not self.policy:
            raise PaceError("the recorder runs only with the policy: leave out either record or policy:=false")
        # Nobody may think that the robot PC holds the arm back: the main PC's launch decides how it moves.
        if self.robot_pc and (not self.drivers or self.dry_run or self.speed < 1 or self.record or self.rviz):
            raise PaceError(
                "robot_pc:=true starts only the arm's drivers: give drivers, dry_run, speed, record and rviz "
                "to the main PC's launch"
            )


@dataclasses.dataclass(frozen=True)
class StandInArguments(_SiteArguments):
    """The arguments of `pace up stand-in`."""

    seed: int = _argument(0, "Draws the scenes.")
    realtime: bool = _argument(False, _REALTIME)

    def __post_init__(self) -> None:
        _require_counts(seed=self.seed)


def split_assignments(words: Sequence[str]) -> dict[str, str]:
    """`name:=value` words as a mapping."""
    for word in words:
        if ":=" not in word:
            raise PaceError(f"'{word}' is not a launch argument: write name:=value")
    return dict(word.split(":=", 1) for word in words)


def parse_arguments(kind: type[Arguments], texts: Mapping[str, str]) -> Arguments:
    """Build the dataclass `kind` from text values. Those left out keep their defaults."""
    types = get_type_hints(kind)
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
