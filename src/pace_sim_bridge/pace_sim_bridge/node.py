"""The simulated cell as a ROS node: it sets up scenes, asks for assemblies and scores them."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from rclpy.task import Future
from std_srvs.srv import Trigger

from pace_core.errors import PaceError
from pace_core.files import write_text
from pace_core.guard import Fault
from pace_core.results import Outcome, summarise
from pace_core.rig import CONTROL_RATE_HZ
from pace_msgs.action import Assemble
from pace_ros import topics
from pace_ros.node import PaceNode, StopRequested
from pace_sim.episode import evaluation_episode
from pace_sim.perturbations import parse_perturbations
from pace_sim.scoring import judge
from pace_sim.simulator import make_simulator
from pace_sim.video import Film
from pace_sim_bridge.drivers import Drivers
from pace_sim_bridge.pacing import Lockstep, Realtime

NEXT_SCENE = "/pace/sim/next_scene"
# Three ticks flush the last scene out of the force and joint history, and four more out of the encoder's memory.
SETTLE_TICKS = 7
START_UP_DEADLINE_S = 300.0  # The encoder may have to fetch and convert its backbone first.
REPLY_DEADLINE_S = 10.0


class SimBridge(PaceNode):
    def __init__(self, **options: Any) -> None:
        super().__init__(topics.BRIDGE_NODE, **options)
        self._bundle = self.load_bundle()
        self._episodes, self._seed = self.setting("episodes", 0), self.setting("seed", 0)
        self._results_path, self._video_path = self.setting("results", ""), self.setting("video", "")
        self._backend = self.setting("backend", "mujoco")
        self._perturbations = parse_perturbations(self.setting("perturb", ""))
        task, rig = self._bundle.task, self._bundle.rig
        self.simulator = make_simulator(self._backend, task, rig, perturbations=self._perturbations)
        self._film = Film(task, rig, self._backend) if self._video_path else None
        self._scene = 0
        self._set_scene(0)
        self.refuse_real_robot()
        self.drivers = Drivers(self, self.simulator)
        self.pacing = (Realtime if self.setting("realtime", False) else Lockstep)(self, self.drivers)
        self.assemble = ActionClient(self, Assemble, topics.ASSEMBLE)
        self.reset_fault = self.create_client(Trigger, topics.RESET_FAULT)

    def run(self) -> None:
        try:
            self.await_nodes()
            if self._episodes:
                self._report([self._run_episode(index) for index in range(self._episodes)])
            else:
                self._serve()
        finally:
            self.simulator.close()

    def request_stop(self) -> None:
        """Stop at once: the bridge has no push to release, and rendering a video never spins."""
        super().request_stop()
        raise StopRequested

    def await_nodes(self) -> None:
        """Tick until features have gone round the graph and the policy node takes requests."""
        awaited: dict[str, Callable[[], object]] = {
            topics.ASSEMBLE: self.assemble.server_is_ready,
            topics.RESET_FAULT: self.reset_fault.service_is_ready,
            topics.FEATURES: lambda: self.count_publishers(topics.FEATURES),
        }
        if self.setting("await_recorder", False):
            awaited[topics.EPISODE] = lambda: self.count_subscribers(topics.EPISODE)
        for name, is_ready in awaited.items():
            if not self.spin_until(is_ready, START_UP_DEADLINE_S):
                raise _silence(name, START_UP_DEADLINE_S)
        deadline = time.monotonic() + REPLY_DEADLINE_S
        while self.pacing.status is None:
            if time.monotonic() > deadline:
                raise _silence(topics.STATUS, REPLY_DEADLINE_S)
            self.pacing.tick()

    def reply(self, future: Future, name: str) -> Any:
        """The answer to a request, awaited with simulated time standing still if it is in lockstep."""
        if not self.pacing.wait(future.done, REPLY_DEADLINE_S):
            raise _silence(name, REPLY_DEADLINE_S)
        return future.result()

    def _set_scene(self, index: int) -> None:
        """Resetting also zeroes the force sensor."""
        self._scene = index
        episode = evaluation_episode(self._bundle.task, self._bundle.rig, self._seed, index, self._perturbations)
        self.simulator.reset([0], [episode])

    def begin_scene(self, index: int) -> None:
        """Set up an episode, and return once the nodes have no fault latched and no memory of the one before."""
        self._set_scene(index)
        self.refuse_real_robot()  # Its policy node would answer our requests too.
        self.reply(self.reset_fault.call_async(Trigger.Request()), topics.RESET_FAULT)
        for _ in range(SETTLE_TICKS):
            self.pacing.tick()

    def _run_episode(self, index: int) -> Outcome:
        self.begin_scene(index)
        result = self._assemble()
        fault = Fault.__members__.get(result.outcome.upper(), Fault.NONE)
        if not fault and result.outcome not in (result.DONE, result.TIMEOUT):
            raise PaceError(f"episode {index + 1} ended with {result.outcome}: {result.message}")
        outcome = judge(self.simulator.truth(), 0, result.outcome == result.DONE, fault, result.time_s)
        self.get_logger().info(
            f"episode {index + 1} of {self._episodes}: {outcome.failure or 'seated'} "
            f"after {outcome.time_s:.1f} s, peak force {outcome.peak_force_n:.1f} N"
        )
        self.pacing.tick()  # The release must land in this scene, not the next.
        return outcome

    def _assemble(self) -> Assemble.Result:
        self.refuse_real_robot()
        goal = self.reply(self.assemble.send_goal_async(Assemble.Goal()), topics.ASSEMBLE)
        if not goal.accepted:
            raise PaceError(f"{topics.ASSEMBLE} is busy with another client's goal: send your own with episodes:=0")
        result = goal.get_result_async()
        for tick in range(round((self._bundle.task.time_limit_s + 1) * CONTROL_RATE_HZ)):
            self.pacing.tick()
            if self._film:
                self._film.capture(self.simulator, 0, tick / CONTROL_RATE_HZ)
            if result.done() or self.pacing.goal_is_ending():
                break
        return self.reply(result, topics.ASSEMBLE).result

    def _report(self, outcomes: list[Outcome]) -> None:
        results = {"task": self._bundle.task.name, "backend": self._backend, **summarise(outcomes)}
        latencies_s = self.pacing.latencies_s
        results["latency_p99_ms"] = round(1000 * float(np.percentile(latencies_s, 99)), 2) if latencies_s else None
        if self._film:
            self.get_logger().info(f"rendering {self._video_path}")
            self.simulator.close()  # Frees a back end's worker for the video.
            self._film.save(Path(self._video_path))
        if self._results_path:
            details = {"outcomes": list(map(asdict, outcomes)), "published": self.drivers.published}
            write_text(Path(self._results_path), json.dumps(results | details))
        self.get_logger().info(f"{results['successes']}/{len(outcomes)} assembled")

    def _serve(self) -> None:
        """Keep the scene running, no faster than the wall clock, for someone else's goals."""
        self.create_service(Trigger, NEXT_SCENE, self._next_scene)
        self.get_logger().info(f"ready for goals on {topics.ASSEMBLE}; {NEXT_SCENE} sets up another scene")
        while True:
            started = time.monotonic()
            self.pacing.tick()
            self.pacing.latencies_s.clear()
            self.pacing.wait(lambda: False, started + 1 / CONTROL_RATE_HZ - time.monotonic())

    def _next_scene(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = not (self.pacing.status and self.pacing.status.active)
        if response.success:
            self._set_scene(self._scene + 1)
        response.message = f"scene {self._scene}" if response.success else "a goal is running: cancel it first"
        return response


def _silence(name: str, deadline_s: float) -> PaceError:
    return PaceError(f"{name} was silent for {deadline_s:g} s: see the encoder and policy nodes' logs and /diagnostics")
