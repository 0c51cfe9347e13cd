"""Starts a graph's nodes as child processes, for installations that have no launch_ros."""

import contextlib
import ctypes
import importlib.util
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence

from pace_bringup.graph import NodeDescription
from pace_core.errors import PaceError

STOP_WAIT_S = 5.0
PR_SET_PDEATHSIG = 1


def run_graph(nodes: Sequence[NodeDescription], environment: Mapping[str, str]) -> None:
    """Run until one node ends, then stop the rest. Raises PaceError if that node failed."""
    with started(nodes, environment) as processes:
        while all(process.poll() is None for process in processes.values()):
            time.sleep(0.05)
        for package, process in processes.items():
            if process.returncode:
                raise PaceError(f"{package} {_describe_end(process.returncode)}, so the graph was stopped")


@contextlib.contextmanager
def started(
    nodes: Sequence[NodeDescription], environment: Mapping[str, str]
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """The nodes' processes by executable, with `environment` added to theirs. Leaving stops them, in the given order."""
    processes: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for node in nodes:
            processes[node.executable] = subprocess.Popen(
                _command(node),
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
    command = [sys.executable, "-P", "-m", node.module or node.package, "--ros-args"]
    for name, value in node.parameters.items():
        # ROS reads the value as YAML, in which JSON keeps its type.
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return command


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
