"""The checks of a running cell, in order. Nothing here commands the arm: at most it floats for the operator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pace_bringup.drivers import driver_nodes
from pace_bringup.network import site_environment
from pace_bringup.operator.calibration.poses import QUICK_PLAN, Capture, gravity_shortfall
from pace_bringup.operator.console import Console, DryRun
from pace_bringup.operator.doctor import motion
from pace_bringup.operator.doctor.checks import Check, attempted
from pace_bringup.operator.doctor.computer import KERNEL, SUCCESS_RATE, kernel_check, success_rate_check
from pace_bringup.operator.doctor.inputs import JOINTS, image_name, input_checks
from pace_bringup.operator.doctor.views import save_views
from pace_bringup.operator.floating import sees_policy
from pace_bringup.operator.guiding import take_poses
from pace_bringup.operator.senses import Senses, Tap
from pace_core.bundle import Bundle, load_bundle
from pace_core.errors import PaceError
from pace_core.observation import Frames
from pace_core.site import Site, require_covered
from pace_ros import topics

VIEWS = "views"


@dataclass(frozen=True)
class Visit:
    bundle: Bundle
    """Unless a policy node is running, whose own then counts."""
    watch_s: float
    guide: bool
    out: Path
    simulate: Callable[[Bundle], tuple[Frames, Frames] | None]
    """A bundle's training scene, or None where there is no simulator."""


def cell_checks(console: Console, visit: Visit) -> Iterator[Check]:
    assert console.site is not None and console.site_path is not None
    site, path = console.site, console.site_path
    try:
        senses = Senses(console)
    except PaceError as error:
        yield Check("graph", "failed", str(error))
        yield attempted("drivers", lambda: _drivers(site))
        yield attempted("bundle", lambda: _covered(site, visit.bundle, path))
        yield _kernel(site)
        return
    bundle, policy = visit.bundle, "no policy"
    if sees_policy(console):
        bundle = load_bundle(console.launched()[0].folder)  # As it was trained, not as fitted to the site.
        policy = f"the policy for {bundle.task.name}"
    yield Check("graph", "passed", f"{'the stand-in robot' if senses.is_simulated else 'real drivers'}, {policy}")
    yield attempted("bundle", lambda: _covered(site, bundle, path))
    yield Check(KERNEL, "not run", "the stand-in robot has no 1 kHz loop") if senses.is_simulated else _kernel(site)
    yield _watch(console, senses, visit.watch_s)
    inputs = list(input_checks(console, senses, site, bundle))
    yield from inputs
    unsound = {check.name for check in inputs if check.status != "passed"}
    images = {image_name(0), image_name(1)}
    if unsound & images:
        yield Check(VIEWS, "not run", "mend the images first")
    else:
        yield attempted(VIEWS, lambda: _views(senses, bundle, visit))
    if unsound & {JOINTS, *images} or not all(tap.record.messages for tap in senses.taps):
        yield from _not_guided("mend the topics first")
    elif visit.guide and _will_guide(console):
        yield from _guided(console, senses, site)
    else:
        yield from _not_guided("it needs hand-guided poses: run this in a terminal, without --no-guide")


def _drivers(site: Site) -> str:
    is_robot_pc = _is_robot_pc(site)
    driver_nodes(site, arm=is_robot_pc, sensors=not (site.network and is_robot_pc))
    return "installed, with their addresses and serials in the site file"


def _covered(site: Site, bundle: Bundle, path: Path) -> str:
    require_covered(site, bundle, path)
    _ = site.adapt(bundle), site.extra_load  # Each refuses a payload that cannot be right.
    return f"{bundle.folder} covers this site"


def _is_robot_pc(site: Site) -> bool:
    try:
        site_environment(site, "robot_pc")
    except PaceError:
        return False
    return True


def _kernel(site: Site) -> Check:
    if _is_robot_pc(site):
        return kernel_check()
    return Check(KERNEL, "not run", "the loop runs on the robot PC: run `pace doctor --no-guide` there")


def _watch(console: Console, senses: Senses, seconds: float) -> Check:
    """Watch the drivers, and judge the arm's own report of that time."""
    try:
        from franka_msgs.msg import FrankaRobotState as State
    except ImportError:
        senses.watch(seconds)
        return Check(SUCCESS_RATE, "failed", "franka_msgs is missing: source the workspace that holds franka_ros2")
    states = _StateTap(console, State)
    senses.await_message(states)
    senses.watch(seconds, states)
    if states.newest is None:
        return Check(SUCCESS_RATE, "failed", f"{topics.ROBOT_STATE} is silent: run `pace robot recover`")
    return success_rate_check(states.rates)


class _StateTap(Tap):
    """Samples the arm's large state message, rather than load this machine with all of them."""

    def __init__(self, console: Console, message_type: type) -> None:
        super().__init__(console, message_type, topics.ROBOT_STATE, topics.NEWEST_SAMPLE, depth=1)
        self.rates: list[float] = []

    def _take(self, message: Any, time_ns: int) -> bool:
        if message.robot_mode == message.ROBOT_MODE_MOVE:  # The rate reads zero while nothing commands the arm.
            self.rates.append(message.control_command_success_rate)
        return True


def _views(senses: Senses, bundle: Bundle, visit: Visit) -> str:
    simulated = visit.simulate(bundle)
    path = save_views(visit.out, bundle, (senses.frames(0), senses.frames(1)), simulated).resolve()
    return (
        f"compare them in {path}" if simulated else f"nothing can be simulated here, so {path} has the live ones alone"
    )


def _will_guide(console: Console) -> bool:
    try:
        return not console.ask("The last checks need five hand-guided poses over the board. Enter goes on; or (s)kip")
    except PaceError:  # Nobody is there.
        return False


def _guided(console: Console, senses: Senses, site: Site) -> Iterator[Check]:
    captures: list[Capture] = []
    try:
        take_poses(console, senses, QUICK_PLAN, captures, lambda: gravity_shortfall(captures, site.rig))
    except DryRun as error:
        yield from _not_guided(str(error))
    except PaceError as error:
        yield Check("guiding", "failed", str(error))
        yield from _not_guided("mend 'guiding' first")
    else:
        yield from motion.motion_checks(captures, site)


def _not_guided(reason: str) -> Iterator[Check]:
    return (Check(name, "not run", reason) for name in motion.NAMES)
