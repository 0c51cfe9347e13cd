"""`pace eval`: score a bundle under the evaluation protocol, without ROS."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pace_cli.options import at_least, thread_count
from pace_core.bundle import find_bundle
from pace_core.errors import PaceError
from pace_core.files import new_folder
from pace_sim.perturbations import parse_perturbations


@dataclass(frozen=True)
class Arguments:
    task: str = "PegInsert"
    """A shipped task's name, or the folder of your own task."""
    bundle: Path | None = None
    """A bundle's folder. The default is the task's shipped bundle."""
    backend: str = "mujoco"
    """The simulator: mujoco or isaaclab."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where Isaac Lab runs."""
    episodes: int = 100
    seed: int = 0
    perturb: str = ""
    """Perturbations, as NAME[=VALUE],...: lighting, background, camera-shift, ft-bias, latency, stiffness,
    fine-physics, tilt, blind."""
    video: bool = False
    """Save a video and a plot of the first success and the first ten failures, in a new folder under ./videos."""
    runtime: Literal["tuned", "reference"] = "tuned"
    """`reference` is plain fp32 PyTorch."""
    threads: int | None = None
    """The default is every core."""


def run(arguments: Arguments) -> dict[str, object]:
    bundle, perturbations = find_bundle(arguments.task, arguments.bundle), parse_perturbations(arguments.perturb)
    count, seed = at_least("episodes", arguments.episodes, 1), at_least("seed", arguments.seed, 0)
    if arguments.device == "cuda" and arguments.backend == "mujoco":
        raise PaceError("MuJoCo runs on the CPU: leave out --device cuda, or add --backend isaaclab")
    from pace_core.results import summarise
    from pace_sim.episode import evaluation_episode
    from pace_sim.parts import assembly_of
    from pace_training.evaluation import Evaluator

    assembly_of(bundle.task)  # Missing parts are reported before there is a progress bar.
    threads = thread_count(arguments.threads)
    evaluator = Evaluator(bundle, arguments.backend, perturbations, arguments.runtime, threads, arguments.device)
    draw = functools.partial(evaluation_episode, bundle.task, bundle.rig, seed, perturbations=perturbations)
    outcomes = evaluator.run(count, draw)
    result: dict[str, object] = {"task": bundle.task.name, "backend": arguments.backend, "bundle": bundle.id}
    result |= {"seed": seed, "perturb": arguments.perturb or None, **summarise(outcomes)}
    if arguments.video:
        from pace_training.review import review

        result["videos"] = folder = new_folder(Path("videos", f"{bundle.task.name}-eval")).resolve()
        review(evaluator, draw, outcomes, folder)
    return result
