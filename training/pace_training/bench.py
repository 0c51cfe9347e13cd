"""Speed, each figure beside its baseline in the same run."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator

import cv2
import numpy as np
import torch

from pace_core.bundle import Bundle
from pace_core.frames import POSITION, YAW, limit_norm, turn
from pace_core.kinematics import tool_pose
from pace_core.observation import Sensors
from pace_core.perception import Perception
from pace_core.policy import Policy
from pace_core.runtime import Runtime
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.simulator import Simulator, make_simulator

_TICKS = 25
_ROUNDS = 6
_CELLS = 16
_SIMULATION_ROUNDS = 2
_LEAD_M = 0.012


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


def simulation(bundle: Bundle) -> dict[str, object]:
    """Control steps a second, summed over the cells, with both cameras and on one core.

    Both back ends get the same episodes, time step, image size and scripted motion into contact.
    """
    cv2.setNumThreads(1)
    with _one_core():
        simulators = [make_simulator(name, bundle.task, bundle.rig, _CELLS) for name in ("mujoco", "isaaclab")]
        for simulator in simulators:
            _time_simulation(simulator, ticks=1)  # Loads the renderer.
        times_s = [[_time_simulation(each, _TICKS) for each in simulators] for _ in range(_SIMULATION_ROUNDS)]
        for simulator in simulators:
            simulator.close()
    ours, baseline = (_CELLS * _TICKS / np.mean(times_s, axis=0)).tolist()
    return {
        "name": "simulation",
        "unit": "steps/s",
        "ours": round(ours, 1),
        "baseline": round(baseline, 1),
        "baseline_name": "Isaac Lab on the CPU: PhysX and Newton's ray tracer",
        "speedup": round(ours / baseline, 2),
    }


ROWS: dict[str, Callable[[Bundle], dict[str, object]]] = {"inference": inference, "simulation": simulation}


@contextlib.contextmanager
def _one_core() -> Iterator[None]:
    """For this thread, and the threads and processes that it starts."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _time_simulation(simulator: Simulator, ticks: int) -> float:
    """Seconds of wall time, with each tool pulled straight towards its seat."""
    task, rig = simulator.task, simulator.rig
    simulator.reset(
        range(_CELLS), [draw_episode(task, rig, episode_rng(Stream.VALIDATION, 0, i)) for i in range(_CELLS)]
    )
    targets = tool_pose(simulator.configurations()[:, :7], rig)
    start = time.perf_counter()
    for _ in range(ticks):
        pose = tool_pose(simulator.sensors().joints.values[:, -1], rig)
        targets[:, POSITION] = pose[:, POSITION] + limit_norm(turn(simulator.fit().offset_m, pose[:, YAW]), _LEAD_M)
        simulator.command(targets)
        simulator.advance()
    return time.perf_counter() - start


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
