"""Starts a graph's nodes as child processes, for installations that have no launch_ros."""

import contextlib
import ctypes
import importlib.util
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence

from pace_bringup.installed import executable_path
from pace_bringup.nodes import STOP_WAIT_S, NodeDescription
from pace_core.errors import PaceError

PR_SET_PDEATHSIG = 1


def run_graph(nodes: Sequence[NodeDescription], environment: Mapping[str, str]) -> None:
    """Run until a node's end stops the graph, or none is left. Raises PaceError if that node failed."""
    with started(nodes, environment) as processes:
        while True:
            statuses = [process.poll() for process in processes.values()]
            ended = zip(nodes, statuses, strict=True)
            stopping = {node.label: status for node, status in ended if status is not None and node.stops_graph(status)}
            for label, status in stopping.items():
                if status:
                    raise PaceError(f"{label} {_describe_end(status)}, so the graph was stopped")
            if stopping or None not in statuses:
                return
            time.sleep(0.05)


@contextlib.contextmanager
def started(
    nodes: Sequence[NodeDescription], environment: Mapping[str, str]
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """The nodes' processes by label, with `environment` added to theirs. Leaving stops them, in the given order."""
    commands = {node.label: _command(node) for node in nodes}
    if len(commands) < len(nodes):
        raise PaceError(f"two nodes would have one name, among {', '.join(node.label for node in nodes)}: rename one")
    processes: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for node in nodes:
            processes[node.label] = subprocess.Popen(
                commands[node.label],
                env={**os.environ, **node.environment, **environment},
                stdin=subprocess.DEVNULL,
                # Ctrl-C then reaches this process alone, which stops the nodes in order.
                start_new_session=True,
                preexec_fn=_end_with_parent,
            )
        yield processes
    finally:
        for process in processes.values():
            _stop(process)


def require_ros() -> None:
    """Raise PaceError unless the nodes will find ROS 2 and PACE's messages."""
    for module in ("rclpy", "pace_msgs.msg"):
        with contextlib.suppress(ModuleNotFoundError):
            if importlib.util.find_spec(module):
                continue
        raise PaceError(f"{module} cannot be imported: start this through ./pace, or source a built workspace")


def _command(node: NodeDescription) -> list[str]:
    if node.third_party:
        return [*node.prefix(), executable_path(node.package, node.executable), *node.words()]
    return [*node.prefix(), sys.executable, "-P", "-m", node.module or node.package, *node.words()]


def _end_with_parent() -> None:
    """Have the kernel send SIGTERM to this child if its parent dies, even by SIGKILL."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(STOP_WAIT_S)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _describe_end(status: int) -> str:
    if status < 0:
        return f"was killed by {signal.Signals(-status).name}"
    return f"ended with status {status} for the reason printed above"
