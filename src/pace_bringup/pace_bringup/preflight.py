"""What both launchers do before a graph starts. A mistake is caught here once, or each node would report it."""

import tempfile
from pathlib import Path

from pace_bringup.arguments import RealArguments, SimArguments, StandInArguments
from pace_bringup.installed import executable_path, require_packages
from pace_bringup.nodes import NodeDescription
from pace_core.errors import PaceError
from pace_core.runtime import prepare
from pace_core.site import load_site, require_covered


def preflight(arguments: SimArguments | RealArguments | StandInArguments, nodes: list[NodeDescription]) -> None:
    """Raise PaceError if `nodes` could not run. Then fill the networks' cache, so that they start at once."""
    for node in nodes:
        if node.third_party:
            executable_path(node.package, node.executable)
    if isinstance(arguments, StandInArguments):
        _require_arm_interfaces()
        load_site(arguments.site_path())
        arguments.find_bundle()
    elif isinstance(arguments, SimArguments):
        _check_sim(arguments)
    elif not arguments.robot_pc:
        _check_real(arguments)


def _check_sim(arguments: SimArguments) -> None:
    bundle = arguments.find_bundle()
    for path in map(Path, filter(None, (arguments.results, arguments.video))):
        if path.is_dir():
            raise PaceError(f"{path} is a folder: name a file")
        _require_writable(path.parent, path)
    _check_record(arguments.record)
    prepare(bundle)


def _check_real(arguments: RealArguments) -> None:
    _require_arm_interfaces()
    if arguments.policy:
        bundle, site = arguments.find_bundle(), load_site(arguments.site_path())
        require_covered(site, bundle, arguments.site_path())
        _ = site.adapt(bundle), site.extra_load  # Each refuses a payload that cannot be right.
        _check_record(arguments.record)
        prepare(bundle)


def _require_arm_interfaces() -> None:
    require_packages(("controller_manager_msgs", "franka_msgs"), "source the workspace that holds franka_ros2")


def _check_record(record: str) -> None:
    if not record:
        return
    folder = Path(record).expanduser()
    try:
        taken = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    except OSError as error:
        raise _unwritable(folder, error) from error
    if taken:
        raise PaceError(f"{folder} exists and is not an empty folder: name a new one for `record`")
    _require_writable(folder if folder.exists() else folder.parent, folder)


def _require_writable(folder: Path, path: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> PaceError:
    return PaceError(f"cannot write {path} ({error.strerror}): name another place")
