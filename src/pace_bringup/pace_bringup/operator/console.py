"""A tool's node in the robot's graph, and its questions to the person at the terminal."""

import contextlib
import os
import select
import sys
import termios
from collections.abc import Iterator
from pathlib import Path

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter, parameter_value_to_python

from pace_bringup.cores import split_cpus
from pace_bringup.network import site_environment
from pace_core.bundle import Bundle, find_bundle
from pace_core.errors import PaceError
from pace_core.site import load_site, site_path
from pace_ros import topics
from pace_ros.calls import Caller
from pace_ros.node import POLL_S, PaceNode, running


class DryRun(PaceError):
    """Nothing is wrong with the cell, but its arm may not move."""

    def __init__(self) -> None:
        super().__init__("the graph is in a dry run, in which the arm stays idle: launch it without dry_run:=true")


class Console(PaceNode):
    def __init__(self, site_file: Path) -> None:
        super().__init__(f"pace_operator_{os.getpid()}", parameter_overrides=[Parameter("site", value=str(site_file))])
        self.caller = Caller(self)

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def ask(self, question: str) -> str:
        """The line that the operator types, in lower case. What was typed before the question is no answer to it."""
        if sys.stdin.isatty():
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        print(f"{question} > ", end="", file=sys.stderr, flush=True)
        line = b""
        while not line.endswith(b"\n"):
            while not select.select([sys.stdin], [], [], 0)[0]:
                self.spin_once(POLL_S)
            if not (character := os.read(sys.stdin.fileno(), 1)):
                raise PaceError("this step needs an operator's answer: run it in a terminal")
            line += character
        return line.decode(errors="replace").strip().lower()

    def launched(self) -> tuple[Bundle, bool]:
        """The bundle of the running policy node, fitted to the site, and whether that node is in a dry run."""
        assert self.site is not None and self.site_path is not None
        names = ["task", "bundle", "site", "dry_run"]
        values = self.caller.call(GetParameters, f"/{topics.POLICY_NODE}/get_parameters", names=names).values
        task, folder, site, dry_run = map(parameter_value_to_python, values)
        if not site or Path(site).resolve() != self.site_path:
            raise PaceError(
                f"the running graph uses {site or 'no site file'}, not {self.site_path}: give both the same"
            )
        return self.site.adapt(find_bundle(task, Path(folder) if folder else None)), dry_run


@contextlib.contextmanager
def console(site_file: Path | None) -> Iterator[Console]:
    path = site_path(site_file)
    site = load_site(path)
    os.environ.update(site_environment(site))
    if not site.network:  # This machine runs the arm's 1 kHz loop too.
        os.sched_setaffinity(0, split_cpus(site.cpus)[1])
    with running(lambda: Console(path)) as node:
        yield node
