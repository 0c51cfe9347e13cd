"""Speed, each figure beside its baseline in the same run."""

import time
from collections.abc import Callable

import cv2
import numpy as np
import torch

from pace_core.bundle import Bundle
from pace_core.observation import Sensors
from pace_core.perception import Perception
from pace_core.policy import Policy
from pace_core.runtime import Runtime
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.simulator import make_simulator

_TICKS = 25
_ROUNDS = 6


def inference(bundle: Bundle) -> dict[str, object]:
    """Median time from whole camera images, force and joints to a guarded target, on one thread."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    readings = _recorded_episode(bundle)
    timers = [_timer(bundle, runtime) for runtime in ("tuned", "reference")]
    # Taking turns shares out whatever else the machine is doing. The first round only warms up.
    times_ms = np.array([[timer(readings) for timer in timers] for _ in range(1 + _ROUNDS)])[1:]
    ours, baseline = np.median(times_ms, axis=(0, 2)).tolist()
    return {
        "name": "inference",
        "unit": "ms",
        "ours": round(ours, 2),
        "baseline": round(baseline, 2),
        "baseline_name": "the same networks in eager fp32 PyTorch",
        "speedup": round(baseline / ours, 2),
    }


ROWS: dict[str, Callable[[Bundle], dict[str, object]]] = {"inference": inference}


def _recorded_episode(bundle: Bundle) -> list[Sensors]:
    simulator = make_simulator("mujoco", bundle.task, bundle.rig)
    simulator.reset([0], [draw_episode(bundle.task, bundle.rig, episode_rng(Stream.VALIDATION, 0, 0))])
    perception, policy, readings = Perception(bundle), Policy(bundle), []
    policy.start(simulator.joints().values[:, -1])
    for _ in range(_TICKS):
        readings.append(Sensors(simulator.frames(full=True), simulator.wrench(), simulator.joints()))
        simulator.command(policy.step(perception.step(readings[-1])).target)
        simulator.advance()
    simulator.close()
    return readings


def _timer(bundle: Bundle, runtime: Runtime) -> Callable[[list[Sensors]], list[float]]:
    perception, policy = Perception(bundle, runtime=runtime), Policy(bundle, runtime=runtime)

    def time_ticks(readings: list[Sensors]) -> list[float]:
        perception.reset()
        policy.start(readings[0].joints.values[:, -1])
        times_ms = []
        for sensors in readings:
            start = time.perf_counter()
            policy.step(perception.step(sensors))
            times_ms.append((time.perf_counter() - start) * 1000)
        return times_ms

    return time_ticks
