"""Running graphs whose time a test moves on. The simulator runs in the test, which can so spoil its messages."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from pace_core.site import EXAMPLE, Site
from pace_core.yaml_files import update_yaml
from pace_msgs.action import Assemble
from pace_ros import topics
from pace_ros.geometry import to_pose
from pace_ros.stamps import to_ns

PUSH_N = 5.0
DEADLINE_S = 180
SETTLE_TICKS = 7


def write_site(path, changes=()):
    """The example, filled in for the simulated hand, with `changes` by dotted keys."""
    path.write_text(EXAMPLE.read_text())
    blanks = {"force_sensor.rating_n": 130, "force_sensor.rating_nm": 10, "payload.mass_kg": 1.0}
    update_yaml(Site, path, blanks | dict(changes))
    return path


class Cell:
    """`node` is the bridge or the stand-in robot, and `processes` are the other nodes, by executable."""

    def __init__(self, node, processes):
        self.node, self.processes = node, processes
        self.targets, self.target_stamps_ns, self.statuses = [], [], []
        self.assemble = ActionClient(node, Assemble, topics.ASSEMBLE)
        self._reset_fault = node.create_client(Trigger, topics.RESET_FAULT)
        node.create_subscription(PoseStamped, topics.TARGET_POSE, self._keep_target, 100)
        node.create_subscription(
            DiagnosticArray, topics.DIAGNOSTICS, lambda each: self.statuses.extend(each.status), 10
        )

    def _keep_target(self, message):
        self.targets.append(to_pose(message.pose).tolist())
        self.target_stamps_ns.append(to_ns(message.header.stamp))

    def tick(self, count=1):
        for _ in range(count):
            self.node.pacing.tick()

    def tick_until(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            assert time.monotonic() < deadline
            self.tick()

    def reply(self, future):
        """With simulated time standing still."""
        assert self.node.spin_until(future.done, 30)
        return future.result()

    def reset_fault(self):
        return self.reply(self._reset_fault.call_async(Trigger.Request()))

    def new_scene(self, index):
        self.tick()
        self.node.begin_scene(index)

    def send_goal(self, **fields):
        self.goal = self.reply(self.assemble.send_goal_async(Assemble.Goal(**fields)))
        assert self.goal.accepted
        self.pending = self.goal.get_result_async()

    def result(self, within_ticks):
        """The goal's result, which must come within so many control ticks."""
        for _ in range(within_ticks):
            self.tick()
            if self.pending.done() or self.node.pacing.goal_is_ending():
                break
        return self.reply(self.pending).result

    def push(self):
        """Start a goal, and stop time while the policy presses the part against something short of its seat.

        Returns the goal's first target.
        """
        for scene in range(8):
            self.new_scene(scene)
            sent = len(self.targets)
            self.send_goal()
            self.tick()
            while self.node.pacing.status.active:
                if self.force_n() > PUSH_N and self.lead_m() > 0.005 and self.node.simulator.fit().distance_m > 0.005:
                    return self.targets[sent]
                self.tick()
        pytest.fail("the policy never pushed")

    def coast(self, seconds):
        """Let time pass for the arm alone."""
        self.node.drivers.advance_to(self.node.drivers.step + round(seconds * 300))
        self.node.spin_until(lambda: False, 0.1)

    def assert_released(self, within_m=0.003):
        assert self.node.spin_until(lambda: self.lead_m() < within_m, 10), "the target still leads the arm"
        self.node.spin_until(lambda: False, 0.1)
        count = len(self.targets)
        self.coast(0.6)
        assert self.force_n() < PUSH_N  # Joint friction can hold some force after the spring is gone.
        assert len(self.targets) == count

    def assert_diagnosed(self, outcome):
        def seen():
            return any(
                each.level == DiagnosticStatus.ERROR and each.message.startswith(outcome) for each in self.statuses
            )

        assert self.node.spin_until(seen, 10)

    def force_n(self):
        return self.node.simulator.truth().force_n[0]

    def lead_m(self):
        """How far the newest target is from the tool."""
        tool_m = self.node.simulator.engine.tool_frames(np.array([0]))[0][0]
        return np.linalg.norm(self.targets[-1][:3] - tool_m) if self.targets else 0.0

    @staticmethod
    def spoil(publisher, change):
        """From now on `change(message)` is published in place of each message, or nothing if that is None."""
        publish = publisher.publish
        publisher.publish = lambda message: (changed := change(message)) and publish(changed)

    @staticmethod
    def mend(publisher):
        del publisher.publish


class Rehearsal(Cell):
    """The real graph against the stand-in robot. `site` is the file that the graph was given."""

    def __init__(self, node, processes, site, environment):
        super().__init__(node, processes)
        self.site, self.environment, self.robot, self.drivers = site, environment, node.robot, node.drivers

    def new_scene(self, index):
        self.tick()
        self.node.set_scene(index)
        self.tick(SETTLE_TICKS)

    def pace(self, *words, answer=lambda prompt: "", each_tick=lambda process: None):
        """Run a `pace` command while time passes, and return it finished.

        A line on standard error that ends in "> " is a question to the operator: `answer(prompt)` may act, and types.
        """
        process = subprocess.Popen(
            [sys.executable, "-m", "pace_cli", *map(str, words)],
            env=os.environ | self.environment,
            cwd=self.site.parent,
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )
        os.set_blocking(process.stderr.fileno(), False)
        said, heard = "", 0

        def has_ended():
            nonlocal said, heard
            ended = process.poll() is not None
            said += (process.stderr.read() or b"").decode()
            if not ended and len(said) > heard and said.endswith("> "):
                prompt, heard = said[heard:], len(said)
                os.write(process.stdin.fileno(), f"{answer(prompt) or ''}\n".encode())
            each_tick(process)
            if not ended and f"pace_operator_{process.pid}" not in self.node.get_node_names():
                self.node.spin_until(lambda: False, 0.3)  # Leaves the cores to a command that is starting.
            return ended

        with process:
            try:
                self.tick_until(has_ended)
            finally:
                process.kill()
            return subprocess.CompletedProcess(words, process.returncode, process.stdout.read().decode(), said)
