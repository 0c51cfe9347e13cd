"""rviz, and a model for it to show where no driver of ours publishes one."""

import dataclasses
from pathlib import Path

from pace_bringup.drivers import state_publisher
from pace_bringup.installed import require_packages
from pace_bringup.nodes import NodeDescription
from pace_bringup.urdf import sketch_urdf
from pace_core.rig import Rig

CONFIGURATION = Path(__file__).with_name("pace.rviz")
# A real controller takes its model from /robot_description and from the node robot_state_publisher.
# The sketch must never pass for that, so it has names of its own.
SKETCH_NODE = "pace_sketch"
SKETCH_TOPICS = {topic: f"/pace/sketch{topic}" for topic in ("/robot_description", "/tf", "/tf_static")}


def view_nodes(sketch: Rig | None, use_sim_time: bool) -> list[NodeDescription]:
    """With no rig to sketch, rviz shows the model that the arm's drivers publish."""
    clock: dict[str, object] = {"use_sim_time": use_sim_time}
    rviz = NodeDescription(
        "rviz2", "rviz2", clock, optional=True, third_party=True, arguments=("-d", str(CONFIGURATION))
    )
    nodes = [rviz]
    if sketch:
        model = state_publisher(sketch_urdf(sketch))
        nodes = [
            dataclasses.replace(rviz, remappings=SKETCH_TOPICS),
            dataclasses.replace(
                model,
                name=SKETCH_NODE,
                optional=True,
                parameters=model.parameters | clock,
                remappings=model.remappings | SKETCH_TOPICS,
            ),
        ]
    require_packages((node.package for node in nodes), "install them in a sourced ROS 2 Jazzy, or pass rviz:=false")
    return nodes
