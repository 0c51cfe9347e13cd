"""`pace train`: from a task to a bundle. The same command again resumes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from pace_cli.options import at_least, thread_count
from pace_core.bundle import Bundle, find_bundle, load_bundle
from pace_core.site import load_site
from pace_core.task import TASKS, find_task, is_named
from pace_training.recipes import resolve_recipe


@dataclass(frozen=True)
class Arguments:
    task: str
    """A shipped task's name, or the folder of your own task."""
    out: Path
    """The run's folder: new, empty, or one to resume. The bundle goes to OUT/bundle."""
    site: Path | None = None
    """A site file, to train for its rig. The default is the rig of the shipped bundles."""
    start: Annotated[str | None, tyro.conf.arg(name="from", metavar="BUNDLE")] = None
    """Begin with the weights of this bundle: its folder, or a shipped task's name."""
    method: Literal["pace"] = "pace"
    """How the encoder is trained."""
    recipe: str = "fast"
    """`fast` suits two CPU cores; `paper` follows the paper's stages and wants a GPU."""
    seed: int = 0
    stage: Literal["expert", "demonstrations", "encoder", "policy"] | None = None
    """Run this stage alone."""
    set: tuple[str, ...] = ()
    """Changes to the recipe, such as pretraining.steps=1000. OUT/settings.json shows the names."""
    backend: str = "mujoco"
    """The simulator: mujoco or isaaclab."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the networks and Isaac Lab run."""
    threads: int | None = None
    """The default is every core."""


def run(arguments: Arguments) -> dict[str, object]:
    task, recipe = find_task(arguments.task), resolve_recipe(arguments.recipe, arguments.set)
    seed, threads = at_least("seed", arguments.seed, 0), thread_count(arguments.threads)
    site = load_site(arguments.site) if arguments.site else None
    start = _bundle(arguments.start) if arguments.start else None
    from pace_training.pipeline import train  # Takes seconds, so mistakes in the options come first.
    from pace_training.run import Settings

    settings = Settings.of(task, recipe, seed, arguments.backend, site)
    return train(arguments.out.expanduser(), settings, arguments.stage, arguments.device, threads, start)


def _bundle(text: str) -> Bundle:
    return find_bundle(text) if any(is_named(task, text) for task in TASKS) else load_bundle(Path(text).expanduser())
