"""Other people's ROS packages, found through the ament index."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from pace_core.errors import PaceError


def require_packages(packages: Iterable[str], mend: str) -> None:
    if missing := [package for package in packages if _prefix(package) is None]:
        raise PaceError(f"ROS packages are missing ({', '.join(missing)}): {mend}")


def share_folder(package: str) -> Path:
    return _required_prefix(package) / "share" / package


def executable_path(package: str, executable: str) -> str:
    """Where launch_ros looks for it too."""
    folder = _required_prefix(package) / "lib" / package
    if (path := shutil.which(executable, path=folder)) is None:
        raise PaceError(f"{folder} holds no executable named {executable}: check the name, and build {package} again")
    return path


def _required_prefix(package: str) -> Path:
    if (prefix := _prefix(package)) is None:
        raise PaceError(f"the ROS package {package} is missing: source the workspace that holds it")
    return prefix


def _prefix(package: str) -> Path | None:
    from ament_index_python import get_package_prefix  # Here, so that a missing ROS 2 can be reported first.

    try:
        return Path(get_package_prefix(package))
    except (LookupError, ValueError, OSError):  # Not installed, no package's name, or no workspace at all.
        return None
