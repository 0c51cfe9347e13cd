"""The node graph, written once: `ros2 launch` and `pace up` both start what this module describes."""

from dataclasses import dataclass
from pathlib import Path

from pace_bringup.arguments import RealArguments, SimArguments
from pace_bringup.network import LOOPBACK_ENVIRONMENT
from pace_core.site import site_path

NODE_ENVIRONMENT = LOOPBACK_ENVIRONMENT | {
    # Idle pools of numerical threads spin, and would take the cores from the other nodes.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class NodeDescription:
    """One process. When any of a graph's processes ends, the launcher stops the others."""

    package: str
    executable: str
    parameters: dict[str, object]
    environment: dict[str, str]
    module: str = ""
    """What `python -m` runs where colcon has made no executable. The default is the package."""
    finishes: bool = False
    """It does one job and exits, and only its failure stops the graph."""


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
    }
    return [
        NodeDescription("pace_policy_node", "policy_node", controller, NODE_ENVIRONMENT),
        NodeDescription("pace_encoder_node", "encoder_node", controller, NODE_ENVIRONMENT),
        NodeDescription("pace_sim_bridge", "sim_bridge", bridge, NODE_ENVIRONMENT),
    ]


def real_graph(arguments: RealArguments) -> list[NodeDescription]:
    """The robot's graph, in the order in which to stop it."""
    site = site_path(Path(arguments.site) if arguments.site else None)
    common: dict[str, object] = {
        "task": arguments.task,
        "bundle": arguments.bundle,
        "site": str(site),
        "use_sim_time": arguments.use_sim_time,
    }
    policy = common | {"dry_run": arguments.dry_run, "speed": arguments.speed}
    setup = common | {"dry_run": arguments.dry_run, "policy": arguments.policy}
    nodes = [
        NodeDescription("pace_policy_node", "policy_node", policy, NODE_ENVIRONMENT),
        NodeDescription("pace_encoder_node", "encoder_node", common, NODE_ENVIRONMENT),
    ]
    return [
        *nodes * arguments.policy,
        NodeDescription("pace_bringup", "arm_setup", setup, NODE_ENVIRONMENT, "pace_bringup.arm_setup", finishes=True),
    ]
