"""`pace up`: the node graph, without launch_ros."""

import contextlib
import signal
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import tyro

from pace_bringup.arguments import RealArguments, SimArguments, StandInArguments, parse_arguments, split_assignments
from pace_bringup.preflight import preflight
from pace_bringup.processes import require_ros, run_graph


@dataclass(frozen=True)
class Arguments:
    graph: tyro.conf.Positional[Literal["sim", "real", "stand-in"]]
    """The simulation; the robot; or a simulated robot, against which to rehearse
    `pace up real drivers:=false use_sim_time:=true`."""
    assignments: tyro.conf.Positional[tuple[str, ...]] = ()
    """Launch arguments as name:=value. All take task and bundle.
    sim: episodes, seed, perturb, backend, realtime, results, video, record, rviz.
    real: site, drivers, policy, dry_run, speed, record, rviz, robot_pc, use_sim_time.
    stand-in: site, seed, realtime."""


def run(arguments: Arguments) -> dict[str, object]:
    texts = split_assignments(arguments.assignments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a service manager stops the nodes in order too.
    with contextlib.suppress(KeyboardInterrupt):  # The ordinary way to end it.
        if arguments.graph == "sim":
            run_simulation(parse_arguments(SimArguments, texts), {})
        elif arguments.graph == "real":
            _run(parse_arguments(RealArguments, texts), {})
        else:
            _run(parse_arguments(StandInArguments, texts), {})
    return {}


def run_simulation(settings: SimArguments, environment: Mapping[str, str]) -> None:
    """Run the simulated graph to its end."""
    from pace_sim.parts import assembly_of  # Here, since a robot's PC may have no simulator.
    from pace_sim.perturbations import parse_perturbations
    from pace_sim.simulator import check_backend

    assembly_of(settings.find_bundle().task)
    parse_perturbations(settings.perturb)
    check_backend(settings.backend)
    _run(settings, environment)


def _run(settings: SimArguments | RealArguments | StandInArguments, environment: Mapping[str, str]) -> None:
    require_ros()
    from pace_bringup import graph  # It imports rclpy.

    if isinstance(settings, SimArguments):
        nodes = graph.sim_graph(settings)
    elif isinstance(settings, RealArguments):
        nodes = graph.real_graph(settings)
    else:
        nodes = graph.stand_in_graph(settings)
    preflight(settings, nodes)
    run_graph(nodes, environment)
