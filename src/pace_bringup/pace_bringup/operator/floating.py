"""Letting the arm float for a person to guide, with or without a policy node in the graph."""

import contextlib
from collections.abc import Iterator

from pace_bringup.operator.console import Console, DryRun
from pace_ros import topics


@contextlib.contextmanager
def floating(console: Console, briefing: str = "") -> Iterator[None]:
    """However the block ends, the arm is then as it was found: under its impedance controller, or idle."""
    from pace_bringup.arm import Arm  # Here, so that a missing driver package is reported as one line.

    assert console.site is not None
    arm, bundle = Arm(console, console.site), None
    active = arm.active()
    # The pose broadcaster gives away a policy node that has not been discovered yet.
    if active & {topics.POSE_BROADCASTER, topics.IMPEDANCE_CONTROLLER} or sees_policy(console):
        bundle, dry_run = console.launched()
        if dry_run:
            raise DryRun
    if briefing:
        console.say(briefing)
    console.ask("Hold the arm above the sensor: it will float, and sink or rise if the payload is wrong. Press Enter")
    try:
        arm.guide()
        yield
    finally:
        with console.uninterrupted():
            if bundle and topics.IMPEDANCE_CONTROLLER in active:
                arm.hold(bundle)
            else:
                arm.idle()


def sees_policy(console: Console) -> bool:
    return topics.POLICY_NODE in console.get_node_names()
