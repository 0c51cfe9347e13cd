"""Videos and plots of the episodes that a user most wants to see."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pace_core.results import Outcome
from pace_sim.episode import Episode
from pace_sim.video import Film
from pace_training.episode_plot import EpisodePlot
from pace_training.evaluation import Evaluator, Tick

_MOST_FAILURES = 10


def review(evaluator: Evaluator, draw: Callable[[int], Episode], outcomes: Sequence[Outcome], folder: Path) -> None:
    """Play the first success and the first failures again, and save a video and a plot of each."""
    failures = [index for index, outcome in enumerate(outcomes) if outcome.failure]
    successes = [index for index, outcome in enumerate(outcomes) if not outcome.failure]
    for index in successes[:1] + failures[:_MOST_FAILURES]:
        _replay(evaluator, draw(index), index, folder)


def _replay(evaluator: Evaluator, episode: Episode, index: int, folder: Path) -> None:
    bundle = evaluator.bundle
    film, plot = Film(bundle.task, bundle.rig, evaluator.backend), EpisodePlot(bundle)

    def watch(tick: Tick) -> None:
        film.capture(tick.simulator, 0, tick.time_s)
        plot.watch(tick)

    [outcome] = evaluator.play([episode], watch)
    stem = folder / f"episode-{index}-{outcome.failure or 'success'}"
    film.save(stem.with_suffix(".mp4"))
    plot.save(stem.with_suffix(".png"), f"{bundle.task.name}, episode {index}", outcome)
