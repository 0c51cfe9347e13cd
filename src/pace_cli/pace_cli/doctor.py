"""`pace doctor`: checks of the install and of a running cell."""

import importlib.util
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from pace_bringup.operator.doctor.checks import Check, attempted
from pace_bringup.operator.doctor.install import install_checks, networks_check
from pace_core.bundle import Bundle, find_bundle
from pace_core.errors import PaceError
from pace_core.observation import Frames
from pace_core.site import DEFAULT_PATH, load_site, site_path

_WATCH_S = (1.0, 600.0)


@dataclass(frozen=True)
class Arguments:
    site: Path | None = None
    """The site file. The default is ~/.config/pace/site.yaml."""
    task: str = "PegInsert"
    """Whose bundle to check the site against, unless a policy is running."""
    bundle: Path | None = None
    """That bundle's folder. The default is the task's shipped bundle."""
    guide: bool = True
    """Ask for five hand-guided poses. Only they show swapped cameras, the force's sign and the payload."""
    watch_s: float = 2.0
    """How long to watch the topics and the arm's command success rate."""
    out: Path = Path("runs")
    """The picture of the views goes into a new folder under this one."""


def run(arguments: Arguments) -> dict[str, object]:
    if not _WATCH_S[0] <= arguments.watch_s <= _WATCH_S[1]:
        raise PaceError(f"--watch-s must be from {_WATCH_S[0]:g} to {_WATCH_S[1]:g}, not {arguments.watch_s:g}")
    checks = list(_checks(arguments, find_bundle(arguments.task, arguments.bundle)))
    failed, not_run = ([each.name for each in checks if each.status == status] for status in ("failed", "not run"))
    return {"checks": list(map(asdict, checks)), "not_run": not_run, "failed": failed, "ok": not failed}


def _checks(arguments: Arguments, bundle: Bundle) -> Iterator[Check]:
    ros, *others = install_checks()
    yield from (ros, *others, networks_check(bundle))
    yield (simulator := _simulator_check())
    if arguments.site is None and not DEFAULT_PATH.expanduser().exists():
        yield Check("site file", "not run", "a simulation needs none. For a robot, `pace robot init` writes one")
        return
    yield (site := attempted("site file", lambda: _readable_site(arguments.site)))
    if "failed" in (ros.status, site.status):
        yield Check("graph", "not run", "mend ROS 2 and the site file first")
        return
    from pace_bringup.operator.console import console
    from pace_bringup.operator.doctor.cell import Visit, cell_checks

    simulate = _simulate if simulator.status == "passed" else lambda _: None
    visit = Visit(bundle, arguments.watch_s, arguments.guide, arguments.out.expanduser(), simulate)
    try:
        with console(arguments.site) as node:
            node.say("Watching the drivers. Let nothing touch the hand.")
            yield from cell_checks(node, visit)
    except PaceError as error:
        yield Check("graph", "failed", str(error))


def _readable_site(path: Path | None) -> str:
    is_calibrated = bool(load_site(path).residuals)
    return f"{site_path(path)}, {'calibrated' if is_calibrated else 'not calibrated yet'}"


def _simulator_check() -> Check:
    if not all(map(importlib.util.find_spec, ("pace_sim", "mujoco"))):
        return Check("simulator", "not run", "it is not installed, and a robot does not need it")
    try:
        _simulate(find_bundle(Arguments.task))
    except Exception as error:  # MuJoCo, PyOpenGL and the graphics driver each have their own.
        return Check(
            "simulator", "failed", f"MuJoCo cannot draw ({error}): start this through ./pace, which installs EGL"
        )
    return Check("simulator", "passed", "MuJoCo draws")


def _simulate(bundle: Bundle) -> tuple[Frames, Frames] | None:
    """The start of an evaluation episode. None for a user's task whose parts are not here."""
    if bundle.task.is_imported and not bundle.task.folder:
        return None
    from pace_sim.episode import evaluation_episode
    from pace_sim.simulator import make_simulator

    simulator = make_simulator("mujoco", bundle.task, bundle.rig)
    try:
        simulator.reset([0], [evaluation_episode(bundle.task, bundle.rig, 0, 0)])
        return simulator.frames()
    finally:
        simulator.close()
