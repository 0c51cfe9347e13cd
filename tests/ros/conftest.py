"""The encoder and policy nodes run as real processes. The bridge runs in the test, which can so spoil its messages."""

import contextlib
import os
from dataclasses import replace

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from pace_bringup.arguments import SimArguments
from pace_bringup.graph import sim_graph
from pace_bringup.network import LOOPBACK_ENVIRONMENT, private_domain
from pace_bringup.processes import started
from pace_core.bundle import find_bundle
from pace_core.kinematics import tool_pose
from pace_core.runtime import prepare
from pace_msgs.action import Assemble
from pace_ros import topics
from pace_sim_bridge.node import SimBridge

os.environ.update(LOOPBACK_ENVIRONMENT)

PUSH_N = 5.0


class Cell:
    """A running graph whose time the test moves on."""

    def __init__(self, bridge, processes, bundle):
        self.bridge, self.processes, self.bundle = bridge, processes, bundle
        self.targets = []
        bridge.create_subscription(PoseStamped, topics.TARGET_POSE, self._keep_target, 100)

    def _keep_target(self, message):
        self.targets.append([message.pose.position.x, message.pose.position.y, message.pose.position.z])

    def tick(self, count=1):
        for _ in range(count):
            self.bridge.pacing.tick()

    def new_scene(self, index):
        self.tick()
        self.bridge.begin_scene(index)

    def send_goal(self, **fields):
        self.goal = self.bridge.reply(self.bridge.assemble.send_goal_async(Assemble.Goal(**fields)), "goal")
        assert self.goal.accepted
        self.pending = self.goal.get_result_async()

    def result(self, within_ticks):
        """The goal's result, which must come within so many control ticks."""
        for _ in range(within_ticks):
            self.tick()
            if self.pending.done() or self.bridge.pacing.goal_is_ending():
                break
        return self.bridge.reply(self.pending, "result").result

    def push(self):
        """Start a goal, and stop time while the policy presses the part against something."""
        for scene in range(8):
            self.new_scene(scene)
            self.send_goal()
            self.tick()
            while self.bridge.pacing.status.active:
                if self.force_n() > PUSH_N and self.lead_m() > 0.004:
                    return
                self.tick()
        pytest.fail("the policy never pushed")

    def assert_released(self):
        pushed_n = self.force_n()
        assert self.bridge.spin_until(lambda: self.lead_m() < 0.002, 5.0), "the target still leads the arm"
        count = len(self.targets)
        self.bridge.drivers.advance_to(self.bridge.drivers.step + 150)
        self.bridge.spin_until(lambda: False, 0.1)
        # Joint friction can hold some force after the spring is gone.
        assert self.force_n() < max(0.7 * pushed_n, 2.0)
        assert len(self.targets) == count

    def force_n(self):
        return self.bridge.simulator.truth().force_n[0]

    def lead_m(self):
        """How far the newest target is from the tool."""
        tool = tool_pose(self.bridge.simulator.joints().values[:, -1], self.bundle.rig)[0]
        return np.linalg.norm(self.targets[-1] - tool[:3]) if self.targets else 0.0

    @staticmethod
    def spoil(publisher, change):
        """From now on `change(message)` is published in place of each message, or nothing if that is None."""
        publish = publisher.publish
        publisher.publish = lambda message: (changed := change(message)) and publish(changed)


@pytest.fixture(scope="session")
def shipped_bundle():
    bundle = find_bundle("PegInsert", None)
    prepare(bundle)
    return bundle


@pytest.fixture
def new_context():
    """Makes rclpy contexts, each in a ROS domain of its own."""
    with contextlib.ExitStack() as stack:

        def make():
            context, domain = rclpy.Context(), stack.enter_context(private_domain())
            rclpy.init(args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(context.shutdown)
            return context

        yield make


@pytest.fixture
def start_cell(shipped_bundle, new_context):
    """Starts a graph. Blind cameras make the policy miss the hole, and so push."""
    with contextlib.ExitStack() as stack:

        def start(perturb="", encoder_bundle=""):
            context = new_context()
            policy, encoder, bridge = sim_graph(SimArguments(perturb=perturb))
            encoder = replace(encoder, parameters=encoder.parameters | {"bundle": str(encoder_bundle)})
            processes = stack.enter_context(started([policy, encoder], {"ROS_DOMAIN_ID": str(context.get_domain_id())}))
            parameters = [Parameter(name, value=value) for name, value in bridge.parameters.items()]
            node = SimBridge(context=context, parameter_overrides=parameters)
            stack.callback(node.destroy_node)
            stack.callback(node.simulator.close)
            cell = Cell(node, processes, shipped_bundle)
            node.await_nodes()
            node.begin_scene(0)
            return cell

        yield start
