"""The verdict on an episode and the figures over many, for simulators and the robot alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SEATED_WITHIN_M = 0.001


@dataclass(frozen=True)
class Outcome:
    seated: bool
    declared_done: bool
    failure: str | None
    """The cause, or None for a success."""
    time_s: float
    peak_force_n: float


def failure_cause(*, fault: str, seated: bool, declared_done: bool, engaged: bool) -> str | None:
    """None for a success. `fault` is the name of one, or empty."""
    if fault:
        return f"fault_{fault}"
    if seated:
        return None
    return "false_done" if declared_done else "jammed" if engaged else "never_entered"


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a success rate."""
    z = 1.959964
    middle = (successes + z**2 / 2) / (trials + z**2)
    half = z * (successes * (trials - successes) / trials + z**2 / 4) ** 0.5 / (trials + z**2)
    return max(middle - half, 0.0), min(middle + half, 1.0)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, object]:
    times_s = [outcome.time_s for outcome in outcomes if outcome.failure is None]
    return {
        "episodes": len(outcomes),
        "successes": len(times_s),
        "success_interval_95": [round(bound, 4) for bound in wilson_interval(len(times_s), len(outcomes))],
        "time_median_s": round(float(np.median(times_s)), 3) if times_s else None,
        "peak_force_p95_n": round(float(np.percentile([outcome.peak_force_n for outcome in outcomes], 95)), 2),
        "false_done": sum(outcome.declared_done and not outcome.seated for outcome in outcomes),
        "missed_done": sum(outcome.seated and not outcome.declared_done for outcome in outcomes),
        "failures": dict(Counter(outcome.failure for outcome in outcomes if outcome.failure)),
    }
