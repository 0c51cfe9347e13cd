"""When simulated time moves on: in lockstep with the policy, or with the wall clock."""

import time
from collections.abc import Callable

from rosgraph_msgs.msg import Clock

from pace_core.rig import CONTROL_RATE_HZ
from pace_msgs.msg import PolicyStatus
from pace_ros import topics
from pace_ros.node import PaceNode
from pace_ros.stamps import period_index, to_ns, to_stamp
from pace_sim.simulator import PHYSICS_RATE_HZ, STEPS_PER_TICK
from pace_sim_bridge.drivers import Drivers

LOCKSTEP_WAIT_S = 2.0
# Until the policy node has answered once, the nodes may have missed the tick, so waiting long is of no use.
START_UP_WAIT_S = 0.25


class Pacing:
    """Moves the drivers on by control ticks, publishes /clock and follows the policy node's status."""

    def __init__(self, node: PaceNode, drivers: Drivers) -> None:
        self.status: PolicyStatus | None = None
        self.latencies_s: list[float] = []
        self._node = node
        self._drivers = drivers
        self._clock = node.create_publisher(Clock, "/clock", 10)
        node.create_subscription(PolicyStatus, topics.STATUS, self._keep_status, 10)

    def tick(self) -> None:
        """Let one control period pass."""
        raise NotImplementedError

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Wait for `condition` for about `timeout_s` of wall time at most, and return whether it holds."""
        raise NotImplementedError

    def goal_is_ending(self) -> bool:
        """Whether to await the goal's result now, without letting more time pass."""
        return False

    def _keep_status(self, status: PolicyStatus) -> None:
        self.status = status
        if status.commanded:
            self.latencies_s.append(status.latency_s)

    def _publish_clock(self) -> None:
        self._clock.publish(Clock(clock=to_stamp(self._drivers.now_ns)))


class Lockstep(Pacing):
    """Stays at each tick until the policy node has answered it, so that a busy machine changes no episode."""

    def tick(self) -> None:
        self._drivers.advance_to(self._drivers.step + STEPS_PER_TICK)
        self._publish_clock()
        if not self._node.count_publishers(topics.STATUS):
            self.status = None
            self.wait(lambda: False, 1 / CONTROL_RATE_HZ)
            return
        wait_s = LOCKSTEP_WAIT_S if self.status else START_UP_WAIT_S
        if not self.wait(self._answered, wait_s) and self.status:
            self._node.get_logger().warning(f"no answer on {topics.STATUS} within {wait_s:g} s; moving on")

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        return self._node.spin_until(condition, timeout_s)

    def goal_is_ending(self) -> bool:
        return self.status is not None and self._answered() and not self.status.active

    def _answered(self) -> bool:
        now_ns = self._drivers.now_ns
        if self.status is None or to_ns(self.status.header.stamp) < now_ns:
            return False
        return not self.status.commanded or self._drivers.target_stamp_ns >= now_ns


class Realtime(Pacing):
    """Follows the wall clock and waits for nobody. Time that it cannot make up is dropped, as a gap in the readings."""

    def tick(self) -> None:
        self.wait(lambda: False, 1 / CONTROL_RATE_HZ)

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not condition() and time.monotonic() < deadline:
            self._node.spin_once(1 / PHYSICS_RATE_HZ)
            due_step = period_index(time.time_ns(), PHYSICS_RATE_HZ)
            self._drivers.step = max(self._drivers.step, due_step - STEPS_PER_TICK)
            self._drivers.advance_to(due_step)
            self._publish_clock()
        return bool(condition())
