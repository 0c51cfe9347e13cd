"""The node graph, written once: `ros2 launch` and `pace up` both start what this module describes."""

from dataclasses import dataclass

from pace_bringup.arguments import SimArguments
from pace_bringup.network import LOOPBACK_ENVIRONMENT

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
        NodeDescription("pace_policy_node", "policy_node", controller | {"simulated": True}, NODE_ENVIRONMENT),
        NodeDescription("pace_encoder_node", "encoder_node", controller, NODE_ENVIRONMENT),
        NodeDescription("pace_sim_bridge", "sim_bridge", bridge, NODE_ENVIRONMENT),
    ]
