"""PACE's nodes run as real processes, in a ROS domain for each test."""

import contextlib
import os
import re
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import rclpy
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from cells import SETTLE_TICKS, Cell, Rehearsal, write_site
from pace_bringup.arguments import RealArguments, SimArguments
from pace_bringup.graph import real_graph, sim_graph
from pace_bringup.network import LOOPBACK_ENVIRONMENT, private_domain
from pace_bringup.processes import started
from pace_core.bundle import find_bundle
from pace_core.runtime import prepare
from pace_ros import topics
from pace_sim_bridge.node import SimBridge

os.environ.update(LOOPBACK_ENVIRONMENT)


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
def kill():
    """Kills a node by its process id, and afterwards removes the shared memory that it had no time to."""
    locks = []

    def kill_node(pid):
        node = psutil.Process(pid)
        locks.extend(Path(file.path) for file in node.open_files() if re.search(r"fastrtps_[0-9a-f]+_el$", file.path))
        node.kill()

    yield kill_node
    for lock in locks:
        lock.with_name(lock.name.removesuffix("_el")).unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def in_process(stack, kind, context, parameters):
    node = kind(context=context, parameter_overrides=[Parameter(name, value=each) for name, each in parameters.items()])
    stack.callback(node.destroy_node)
    stack.callback(node.simulator.close)
    return node


@pytest.fixture
def start_cell(shipped_bundle, new_context):
    """Starts the simulated graph."""
    with contextlib.ExitStack() as stack:

        def start(perturb=""):
            context = new_context()
            policy, encoder, bridge = sim_graph(SimArguments(perturb=perturb))
            processes = stack.enter_context(started([policy, encoder], {"ROS_DOMAIN_ID": str(context.get_domain_id())}))
            cell = Cell(in_process(stack, SimBridge, context, bridge.parameters), processes)
            cell.node.await_nodes()
            cell.node.begin_scene(0)
            return cell

        yield start


@pytest.fixture
def rehearse(new_context, tmp_path):
    """Starts the real graph without drivers against the stand-in robot, and waits until the arm is set up.

    `truth` changes the site of the robot, and `belief` that of the graph, which is otherwise the same. `changes` gives
    one node other parameters, by its executable. The other arguments are the launch's.
    """
    pytest.importorskip("franka_msgs")
    from pace_sim_bridge.stand_in.node import StandIn

    with contextlib.ExitStack() as stack:

        def start(task="GearMesh", truth=(), belief=None, changes=(), **arguments):
            context = new_context()
            true_site = write_site(tmp_path / "truth.yaml", truth)
            site = write_site(tmp_path / "site.yaml", truth if belief is None else belief)
            arguments = RealArguments(task=task, site=str(site), drivers=False, use_sim_time=True, **arguments)
            nodes = [
                replace(node, parameters=node.parameters | dict(changes).get(node.executable, {}))
                for node in real_graph(arguments)
            ]
            if arguments.policy:
                prepare(arguments.find_bundle())
            environment = {"ROS_DOMAIN_ID": str(context.get_domain_id()), "XDG_STATE_HOME": str(tmp_path / "state")}
            processes = stack.enter_context(started(nodes, environment))
            robot = in_process(stack, StandIn, context, {"task": task, "site": str(true_site)})
            cell = Rehearsal(robot, processes, site, environment)
            assert robot.spin_until(lambda: processes["arm_setup"].poll() is not None, 120)
            assert processes["arm_setup"].returncode == 0
            if arguments.policy:
                assert robot.spin_until(cell.assemble.server_is_ready, 120)
                assert robot.spin_until(lambda: robot.count_publishers(topics.FEATURES), 120)
                cell.tick_until(lambda: robot.pacing.status)
            cell.tick(SETTLE_TICKS)
            return cell

        yield start
