"""The protocol's verdict on a simulated episode."""

from pace_core.guard import Fault
from pace_core.results import Outcome, failure_cause
from pace_sim.truth import Truth


def judge(truth: Truth, index: int, declared_done: bool, fault: Fault | int, time_s: float) -> Outcome:
    """Call when the policy declares that it is done, the guard raises a fault, or the time ends."""
    seated, name = bool(truth.seated[index]), Fault(fault).name.lower() if fault else ""
    failure = failure_cause(fault=name, seated=seated, declared_done=declared_done, engaged=truth.engaged[index])
    return Outcome(seated, bool(declared_done), failure, float(time_s), float(truth.peak_force_n[index]))
