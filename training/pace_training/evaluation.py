"""The evaluation protocol, on the code that the robot runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pace_core.bundle import Bundle
from pace_core.guard import Fault
from pace_core.kinematics import tool_pose
from pace_core.perception import Features, Perception
from pace_core.policy import Policy
from pace_core.results import Outcome
from pace_core.rig import CONTROL_RATE_HZ
from pace_core.runtime import Runtime, backbone_network
from pace_sim.episode import Episode
from pace_sim.perturbations import NO_PERTURBATIONS, Perturbations
from pace_sim.scoring import judge
from pace_sim.simulator import Simulator, check_backend, make_simulator
from pace_training.progress import progress

_BATCH = 50


@dataclass(frozen=True)
class Tick:
    """What a watcher is shown, just before the policy acts."""

    time_s: float
    simulator: Simulator
    perception: Perception
    features: Features


@dataclass(frozen=True)
class Evaluator:
    bundle: Bundle
    backend: str = "mujoco"
    perturbations: Perturbations = NO_PERTURBATIONS
    runtime: Runtime = "tuned"
    threads: int = 1
    device: str = "cpu"
    """Where the simulator runs."""

    def run(self, count: int, draw: Callable[[int], Episode], label: str = "episodes") -> list[Outcome]:
        """Score the episodes `draw(0)` to `draw(count - 1)`."""
        # A mistake is reported alone, before there is a progress bar.
        check_backend(self.backend)
        backbone_network(self.bundle.manifest.architecture.backbone, self.runtime)
        outcomes: list[Outcome] = []
        with progress(label, count) as bar:
            for first in range(0, count, _BATCH):
                batch = [draw(index) for index in range(first, min(first + _BATCH, count))]
                outcomes += self.play(batch)
                bar.update(len(batch))
        return outcomes

    def play(self, episodes: Sequence[Episode], watch: Callable[[Tick], None] = lambda tick: None) -> list[Outcome]:
        """Run episodes side by side. None depends on the others."""
        bundle, count = self.bundle, len(episodes)
        perception = Perception(bundle, count, self.threads, self.runtime)
        policy = Policy(bundle, count, self.runtime)
        simulator = make_simulator(
            self.backend, bundle.task, bundle.rig, count, self.threads, self.perturbations, self.device
        )
        running = np.arange(count)
        simulator.reset(running, episodes)
        policy.start(simulator.joints().values[:, -1])
        features = perception.step(simulator.sensors())
        outcomes: dict[int, Outcome] = {}
        last_tick = round(bundle.task.time_limit_s * CONTROL_RATE_HZ)
        for tick in range(last_tick + 1):
            time_s = tick / CONTROL_RATE_HZ
            watch(Tick(time_s, simulator, perception, features))
            wrench, joints = simulator.wrench(), simulator.joints()
            astray = policy.guard.is_astray(
                policy.commander.target, wrench, tool_pose(joints.values[:, -1], bundle.rig)
            )
            faults = policy.guard.check(wrench, joints)
            faults[astray & (faults == Fault.NONE)] = Fault.TRACKING
            decision = policy.step(features)
            ended = (decision.done | (faults > 0) | (tick == last_tick))[running]
            truth = simulator.truth()
            for cell in running[ended].tolist():
                outcomes[cell] = judge(truth, cell, decision.done[cell], faults[cell], time_s)
            if not len(running := running[~ended]):
                break
            simulator.command(decision.target)
            simulator.advance(ids=running)
            for name, rows in vars(perception.step(simulator.sensors(running), running)).items():
                getattr(features, name)[running] = rows
        simulator.close()
        return [outcomes[cell] for cell in range(count)]
