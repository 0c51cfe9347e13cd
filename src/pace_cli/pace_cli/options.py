"""Checks of the options that several verbs share."""

import os

from pace_core.errors import PaceError


def at_least(option: str, value: int, least: int) -> int:
    if value < least:
        raise PaceError(f"--{option} must be {least} or more, not {value}")
    return value


def thread_count(threads: int | None) -> int:
    return len(os.sched_getaffinity(0)) if threads is None else at_least("threads", threads, 1)
