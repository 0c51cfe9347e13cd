"""Whether the arm's 1 kHz loop can keep its deadlines, and whether it does."""

import os
import resource
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pace_bringup.operator.doctor.checks import Check, judged

KERNEL, SUCCESS_RATE = "real-time kernel", "command success rate"
_LOOP_PRIORITY = 98  # As in controllers.yaml.
_LEAST_MEAN_RATE, _LEAST_RATE = 0.99, 0.9


def kernel_check(flag: Path = Path("/sys/kernel/realtime")) -> Check:
    """Of this machine."""
    system = os.uname()
    if "PREEMPT_RT" not in system.version and not (flag.exists() and flag.read_text().strip() == "1"):
        return Check(KERNEL, "failed", f"Linux {system.release} is not real-time: boot a PREEMPT_RT kernel")
    # In a container root needs the limit too, so ask the kernel instead of reading the limit.
    problem = (
        ""
        if _may_run_in_real_time()
        else f"this user may use real-time priorities up to {resource.getrlimit(resource.RLIMIT_RTPRIO)[0]}, and the "
        f"loop needs {_LOOP_PRIORITY}: raise rtprio in /etc/security/limits.conf, or give Docker --ulimit rtprio=99"
    )
    return judged(KERNEL, problem, f"Linux {system.release}, PREEMPT_RT")


def _may_run_in_real_time() -> bool:
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_LOOP_PRIORITY))
    except PermissionError:
        return False
    os.sched_setscheduler(0, *before)
    return True


def success_rate_check(rates: Sequence[float]) -> Check:
    """`rates` are the arm's reports from while a controller ran, each about its last 100 commands."""
    if not rates:
        return Check(
            SUCCESS_RATE, "not run", "the arm is idle: launch with the policy, so that it holds under our load"
        )
    found = f"{np.mean(rates):.1%} of commands came in time, and {min(rates):.0%} at worst"
    is_sound = np.mean(rates) >= _LEAST_MEAN_RATE and min(rates) >= _LEAST_RATE
    mend = (
        "cable the arm straight to the PC, set the CPU governor to performance, keep `cpus` in the site file clear of "
        "the loop's cores, or move the drivers to a second machine"
    )
    return judged(SUCCESS_RATE, "" if is_sound else f"{found}: {mend}", found)
