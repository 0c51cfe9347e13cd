"""`pace demo`: assemble in simulation through the ROS graph, in a domain of its own."""

import json
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pace_bringup.arguments import SimArguments
from pace_bringup.network import private_domain
from pace_cli.up import run_simulation
from pace_core.bundle import find_bundle
from pace_core.errors import PaceError


@dataclass(frozen=True)
class Arguments:
    task: str = "PegInsert"
    """A shipped task's name, or the folder of your own task."""
    bundle: Path | None = None
    """A bundle's folder. The default is the task's shipped bundle."""
    backend: str = "mujoco"
    """The simulator: mujoco or isaaclab."""
    episodes: int = 3
    """How many parts to assemble."""
    seed: int = 0
    """Draws the same episodes as `pace eval --seed`."""
    perturb: str = ""
    """Perturbations, as NAME[=VALUE],..."""
    realtime: bool = False
    """Run free on the wall clock, as a robot does, instead of in lockstep."""
    video: Path | None = None
    """A new MP4 file for the first episodes. The default is a dated one under ./videos."""


def run(arguments: Arguments) -> dict[str, object]:
    if arguments.episodes < 1:
        raise PaceError(f"--episodes must be 1 or more, not {arguments.episodes}")
    if arguments.video and (arguments.video.exists() or arguments.video.suffix != ".mp4"):
        raise PaceError(f"--video must name a new .mp4 file, and {arguments.video} is not one")
    task = find_bundle(arguments.task, arguments.bundle).task
    with private_domain() as domain, tempfile.TemporaryDirectory(prefix="pace-demo-") as scratch:
        # Demos that start in the same second differ in their domains.
        video = arguments.video or Path("videos", f"{task.name}-{time.strftime('%Y%m%d-%H%M%S')}-{domain}.mp4")
        results_path = Path(scratch, "results.json")
        settings = SimArguments(
            task=arguments.task,
            bundle=str(arguments.bundle or ""),
            episodes=arguments.episodes,
            seed=arguments.seed,
            perturb=arguments.perturb,
            backend=arguments.backend,
            realtime=arguments.realtime,
            results=str(results_path),
            video=str(video),
        )
        run_simulation(settings, {"ROS_DOMAIN_ID": str(domain)})
        if not results_path.exists():
            raise PaceError("a node was stopped before the last episode ended: run the demo again")
        results = json.loads(results_path.read_text())
    del results["outcomes"], results["published"]
    return results | {"video": str(video.resolve())}
