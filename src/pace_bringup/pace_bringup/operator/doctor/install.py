"""Whether this machine has what the nodes need."""

import importlib
from collections.abc import Iterator

from pace_bringup.operator.doctor.checks import Check, attempted
from pace_bringup.processes import require_ros
from pace_core.bundle import Bundle, find_bundle
from pace_core.errors import PaceError
from pace_core.task import TASKS


def install_checks() -> Iterator[Check]:
    yield attempted("ROS 2", _ros)
    yield attempted("shipped bundles", lambda: ", ".join(find_bundle(task.name).task.name for task in TASKS))


def networks_check(bundle: Bundle) -> Check:
    """The first time, this fetches and converts the backbone, as a launch would."""

    def load() -> str:
        _require_import("pace_core.runtime")
        from pace_core.runtime import prepare

        prepare(bundle)
        return f"those of {bundle.task.name} load"

    return attempted("networks", load)


def _ros() -> str:
    require_ros()
    for module in ("rclpy.node", "pace_msgs.action"):
        _require_import(module)
    return "rclpy and pace_msgs load"


def _require_import(module: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError as error:
        raise PaceError(f"{module} does not load ({error}): start this through ./pace, which installs it") from error
