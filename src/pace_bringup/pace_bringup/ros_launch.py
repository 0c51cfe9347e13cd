"""Hands a graph to launch_ros. Only the launch files import this module, since the ROS wheels have no launch_ros."""

import dataclasses
from collections.abc import Callable
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pace_bringup.arguments import parse_arguments
from pace_bringup.graph import NodeDescription


def launch_description(kind: Any, graph: Callable[[Any], list[NodeDescription]]) -> LaunchDescription:
    """Declare the fields of the dataclass `kind` as launch arguments, and start what `graph` makes of them."""
    fields = dataclasses.fields(kind)

    def nodes(context: LaunchContext) -> list[Node]:
        texts = {field.name: context.launch_configurations[field.name] for field in fields}
        return [_node(description) for description in graph(parse_arguments(kind, texts))]

    declarations = [
        DeclareLaunchArgument(field.name, default_value=str(field.default), description=field.metadata["description"])
        for field in fields
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def _node(description: NodeDescription) -> Node:
    # Without a stated type, launch_ros reads strings as YAML, and a folder named 2024 would become a number.
    parameters = {name: ParameterValue(value, value_type=type(value)) for name, value in description.parameters.items()}
    return Node(
        package=description.package,
        executable=description.executable,
        parameters=[parameters],
        additional_env=description.environment,
        output="screen",
        on_exit=Shutdown(),
    )
