"""Hands a graph to launch_ros. Only the launch files import this module, since the ROS wheels have no launch_ros."""

import dataclasses
import difflib
import shlex
import signal
from collections.abc import Callable, Iterable
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit, OnProcessStart, OnShutdown
from launch.events import matches_action
from launch.events.process import SignalProcess
from launch_ros.actions import Node

from pace_bringup.arguments import parse_arguments
from pace_bringup.nodes import STOP_WAIT_S, NodeDescription
from pace_bringup.preflight import preflight
from pace_core.errors import PaceError

# Ctrl-C then reaches the launcher alone, and a node still ends with the launcher, however that ends.
_DETACHED = ["setpriv", "--pdeathsig", "TERM", "setsid"]


def launch_description(kind: Any, graph: Callable[[Any], list[NodeDescription]]) -> LaunchDescription:
    """Declare the fields of the dataclass `kind` as launch arguments, and start what `graph` makes of them."""
    fields = dataclasses.fields(kind)

    def start(context: LaunchContext) -> list[Action]:
        texts = {field.name: context.launch_configurations[field.name] for field in fields}
        _refuse_mistyped(context.argv, list(texts))
        arguments = parse_arguments(kind, texts)
        nodes = graph(arguments)
        preflight(arguments, nodes)
        return _Supervisor(nodes).actions()

    declarations = [
        DeclareLaunchArgument(field.name, default_value=str(field.default), description=field.metadata["description"])
        for field in fields
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def _refuse_mistyped(words: Iterable[str], names: list[str]) -> None:
    """launch would ignore `dryrun:=true`. Names unlike ours pass, since an including file may declare them."""
    for name in (word.partition(":=")[0] for word in words):
        if name not in names and (meant := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.8)):
            raise PaceError(f"unknown launch argument '{name}': did you mean {meant[0]}?")


class _Node(Node):
    def _shutdown_process(self, context: LaunchContext, *, send_sigint: bool) -> Any:
        """Keep launch's deadlines, but leave the first signal to the supervisor."""
        return super()._shutdown_process(context, send_sigint=False)


class _Supervisor:
    """Stops the nodes one by one, as `pace up` does. All at once, the controller would miss the policy's release."""

    def __init__(self, descriptions: list[NodeDescription]) -> None:
        self._descriptions = {_node(each, place): each for place, each in enumerate(descriptions, 1)}
        self._running: set[Node] = set()
        self._signalled: set[Node] = set()

    def actions(self) -> list[Action]:
        def ours(action: Action) -> bool:
            return action in self._descriptions

        handlers = [
            OnProcessStart(target_action=ours, on_start=self._on_start),
            OnProcessExit(target_action=ours, on_exit=self._on_exit),
            OnShutdown(on_shutdown=lambda event, context: self._stop_next()),
        ]
        return [*map(RegisterEventHandler, handlers), *self._descriptions]

    def _on_start(self, event: Any, context: LaunchContext) -> list[Action]:
        self._running.add(event.action)
        return self._stop_next() if context.is_shutdown else []

    def _on_exit(self, event: Any, context: LaunchContext) -> list[Action]:
        self._running.discard(event.action)
        if context.is_shutdown:
            return self._stop_next()
        return [Shutdown()] if self._descriptions[event.action].stops_graph(event.returncode) else []

    def _stop_next(self) -> list[Action]:
        node = next((node for node in self._descriptions if node in self._running), None)
        if node is None or node in self._signalled:
            return []
        self._signalled.add(node)
        return [EmitEvent(event=SignalProcess(signal_number=signal.SIGTERM, process_matcher=matches_action(node)))]


def _node(description: NodeDescription, place: int) -> Node:
    return _Node(
        package=description.package,
        executable=description.executable,
        exec_name=description.label,
        arguments=description.words(),
        prefix=shlex.join([*_DETACHED, *description.prefix()]),
        additional_env=description.environment,
        output="screen",
        # launch counts from the shutdown, so each node gets the time of those before it too.
        sigterm_timeout=str(place * STOP_WAIT_S),
    )
