"""Shares the processor between the arm's 1 kHz loop and everything else."""

import os
from collections.abc import Sequence
from pathlib import Path

from pace_core.errors import PaceError

TOPOLOGY = Path("/sys/devices/system/cpu")


def split_cpus(named: Sequence[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The CPUs for the loop, and those for the rest: the `named` ones, or else the upper half of the cores."""
    available = sorted(os.sched_getaffinity(0))
    if absent := sorted(set(named) - set(available)):
        raise PaceError(f"`cpus` in the site file names {absent}, which cannot be used here: choose from {available}")
    rest = sorted(set(named)) or _upper_half(available)
    loop = tuple(cpu for cpu in available if cpu not in rest)
    if not loop:
        mend = "take one out of `cpus` in the site file" if len(available) > 1 else "PACE needs two or more"
        raise PaceError(f"no CPU is left for the arm's 1 kHz loop: {mend}")
    return loop, tuple(rest)


def _upper_half(cpus: list[int]) -> list[int]:
    """By whole cores: Linux often numbers every core's second thread after all the first ones."""
    core_of = {cpu: _core(cpu) for cpu in cpus}
    cores = list(dict.fromkeys(core_of.values()))
    if len(cores) == 1:
        return cpus[len(cpus) // 2 :]
    return [cpu for cpu in cpus if core_of[cpu] in cores[len(cores) // 2 :]]


def _core(cpu: int) -> str:
    try:
        return (TOPOLOGY / f"cpu{cpu}/topology/thread_siblings_list").read_text().strip()
    except OSError:
        return str(cpu)
