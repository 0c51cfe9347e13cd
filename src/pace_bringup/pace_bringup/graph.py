"""The node graphs, written once: `ros2 launch` and `pace up` both start what this module describes."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pace_bringup.arguments import RealArguments, SimArguments, StandInArguments
from pace_bringup.cores import split_cpus
from pace_bringup.drivers import CONTROL_LOOP, driver_nodes
from pace_bringup.network import LOOPBACK_ENVIRONMENT, site_environment
from pace_bringup.nodes import NodeDescription
from pace_bringup.view import view_nodes
from pace_core.errors import PaceError
from pace_core.site import load_site

# Idle pools of numerical threads spin, and would take the cores from the other nodes.
_THREAD_CAPS = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
NODE_ENVIRONMENT = LOOPBACK_ENVIRONMENT | _THREAD_CAPS


def sim_graph(arguments: SimArguments) -> list[NodeDescription]:
    """The simulated graph, in the order in which to stop it: the policy first, while its release can be heard."""
    common: dict[str, object] = {"task": arguments.task, "bundle": arguments.bundle}
    controller = common | {"use_sim_time": not arguments.realtime}
    bridge = common | {
        "episodes": arguments.episodes,
        "seed": arguments.seed,
        "perturb": arguments.perturb,
        "backend": arguments.backend,
        "realtime": arguments.realtime,
        "results": arguments.results,
        "video": arguments.video,
        "await_recorder": bool(arguments.record),
    }
    nodes = [
        NodeDescription("pace_policy_node", "policy_node", controller),
        NodeDescription("pace_encoder_node", "encoder_node", controller),
        NodeDescription("pace_sim_bridge", "sim_bridge", bridge),
    ]
    if arguments.record:
        nodes.append(_recorder(controller | {"site": ""}, arguments.record))
    if arguments.rviz:
        nodes += view_nodes(arguments.find_bundle().rig, not arguments.realtime)
    return _within(LOOPBACK_ENVIRONMENT, nodes)


def real_graph(arguments: RealArguments) -> list[NodeDescription]:
    """This machine's part of the robot's graph, in the order in which to stop it: ours first, then the drivers."""
    site = load_site(arguments.site_path())
    if arguments.robot_pc and not site.network:
        raise PaceError("robot_pc:=true is for two machines: name both under `network` in the site file")
    has_arm = arguments.robot_pc or not site.network
    nodes = [] if arguments.robot_pc else _own_nodes(arguments)
    if arguments.drivers:
        nodes += driver_nodes(site, arm=has_arm, sensors=not arguments.robot_pc)
    if arguments.rviz:
        nodes += view_nodes(None if arguments.drivers else site.rig, arguments.use_sim_time)
    if arguments.use_sim_time:  # A rehearsal has no 1 kHz loop, and must not reach the robot PC.
        return _within(LOOPBACK_ENVIRONMENT, nodes)
    if has_arm:
        loop, rest = split_cpus(site.cpus)
        nodes = [replace(node, cpus=loop if node.executable == CONTROL_LOOP else rest) for node in nodes]
    return _within(site_environment(site, "robot_pc" if arguments.robot_pc else "main_pc"), nodes)


def stand_in_graph(arguments: StandInArguments) -> list[NodeDescription]:
    """The simulated robot that takes the drivers' place in a rehearsal. It stays on loopback, whatever the site."""
    parameters: dict[str, object] = {
        "task": arguments.task,
        "bundle": arguments.bundle,
        "site": str(arguments.site_path()),
        "seed": arguments.seed,
        "realtime": arguments.realtime,
    }
    return [NodeDescription("pace_sim_bridge", "stand_in", parameters, NODE_ENVIRONMENT, "pace_sim_bridge.stand_in")]


def _own_nodes(arguments: RealArguments) -> list[NodeDescription]:
    common: dict[str, object] = {
        "task": arguments.task,
        "bundle": arguments.bundle,
        "site": str(arguments.site_path()),
        "use_sim_time": arguments.use_sim_time,
    }
    policy = common | {"dry_run": arguments.dry_run, "speed": arguments.speed}
    setup = common | {"dry_run": arguments.dry_run, "policy": arguments.policy}
    arm_setup = NodeDescription("pace_bringup", "arm_setup", setup, module="pace_bringup.arm_setup", finishes=True)
    if not arguments.policy:
        return [arm_setup]
    return [
        NodeDescription("pace_policy_node", "policy_node", policy),
        NodeDescription("pace_encoder_node", "encoder_node", common),
        arm_setup,
        _recorder(common, arguments.record),
    ]


def _recorder(common: dict[str, object], record: str) -> NodeDescription:
    parameters = common | {"record": record and str(Path(record).expanduser())}
    return NodeDescription("pace_bringup", "recorder", parameters, module="pace_bringup.recorder")


def _within(network: dict[str, str], nodes: Iterable[NodeDescription]) -> list[NodeDescription]:
    """Every node gets its environment here, so that none can be left on the open network."""
    return [replace(node, environment=network | _THREAD_CAPS) for node in nodes]
