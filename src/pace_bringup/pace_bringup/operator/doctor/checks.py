"""One finding about the install or the cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pace_core.errors import PaceError


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["passed", "failed", "not run"]
    detail: str
    """What was found. Unless the check passed, also what to do."""


def judged(name: str, problem: str, found: str) -> Check:
    """Failed if there is a `problem`."""
    return Check(name, "failed", problem) if problem else Check(name, "passed", found)


def attempted(name: str, action: Callable[[], str]) -> Check:
    """Failed if `action` raises PaceError. Otherwise it returns what it found."""
    try:
        return Check(name, "passed", action())
    except PaceError as error:
        return Check(name, "failed", str(error))
