"""The base class of PACE's nodes, and their `main`."""

import contextlib
import gc
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pace_core.bundle import Bundle, find_bundle
from pace_core.errors import PaceError
from pace_core.site import load_site, require_covered
from pace_ros import topics
from pace_ros.neighbours import sign_of_real_robot
from pace_ros.stamps import header
from pace_ros.streams import Stream

USER_ERROR_STATUS = 2
DIAGNOSTICS_PERIOD_S = 1.0
CATCH_UP_WAIT_S = 0.5
POLL_S = 0.05
DISCOVERY_S = 1.0
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
Kind = TypeVar("Kind", bound="PaceNode")


class StopRequested(KeyboardInterrupt):
    """SIGINT or SIGTERM came."""


class PaceNode(Node):
    """A node that drives its own loop in `run`, calling `spin_once` for callbacks and diagnostics."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._stop_requested = self._uninterrupted = False
        self._made_at = time.monotonic()
        named = self.setting("site", "")
        self.site_path = Path(named) if named else None
        self.site = load_site(self.site_path) if self.site_path else None
        """None in a simulated launch."""
        self.streams: Sequence[Stream] = ()
        self._simulated_time = self.get_parameter("use_sim_time").value
        self._caught_up_ns = 0
        self._diagnostics = self.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._diagnostics_due = 0.0
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self)

    def run(self) -> None:
        """The node's work. Returns when it is finished, or leaves through StopRequested."""
        raise NotImplementedError

    def problem(self) -> str:
        """What keeps the node from working, or an empty string."""
        return ""

    def request_stop(self) -> None:
        """Called on a signal. The next `spin_once` raises StopRequested, so no callback is cut short."""
        self._stop_requested = True

    def setting(self, name: str, default: Any) -> Any:
        """Declare a parameter that is read once, and return its value."""
        return self.declare_parameter(name, default, ParameterDescriptor(read_only=True)).value

    def find_bundle(self) -> Bundle:
        """The bundle that the `task` and `bundle` parameters name."""
        folder = self.setting("bundle", "")
        return find_bundle(self.setting("task", "PegInsert"), Path(folder) if folder else None)

    def load_bundle(self) -> Bundle:
        """That bundle, fitted to the site if there is one."""
        bundle = self.find_bundle()
        if self.site is None or self.site_path is None:
            return bundle
        require_covered(self.site, bundle, self.site_path)
        return self.site.adapt(bundle)

    def refuse_real_robot(self) -> None:
        """Call before a simulation sends anything: its readings, goals and targets could all move a real arm."""
        time.sleep(max(self._made_at + DISCOVERY_S - time.monotonic(), 0))
        if sign_of_real_robot(self):
            time.sleep(DISCOVERY_S)  # Our own bridge's publishers are seen a moment before its name is.
        if sign := sign_of_real_robot(self):
            raise PaceError(f"{sign}, so a simulation cannot run here: give it a ROS_DOMAIN_ID of its own")

    @contextlib.contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """A stop request waits until this block ends."""
        before, self._uninterrupted = self._uninterrupted, True
        try:
            yield
        finally:
            self._uninterrupted = before

    def now_ns(self) -> int:
        return self.get_clock().now().nanoseconds

    def spin_once(self, timeout_s: float) -> None:
        """Run at most one callback, waiting up to `timeout_s` of wall time for it."""
        if self._stop_requested and not self._uninterrupted:
            raise StopRequested
        if time.monotonic() >= self._diagnostics_due:
            self.publish_diagnostics()
        self._executor.spin_once(timeout_s)

    def spin_until(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Run callbacks until `condition` holds, for at most `timeout_s` of wall time. Returns whether it does."""
        deadline = time.monotonic() + timeout_s
        while not condition() and (left_s := deadline - time.monotonic()) > 0:
            self.spin_once(min(left_s, POLL_S))
        return bool(condition())

    def flush(self, duration_s: float) -> None:
        """Run callbacks for a little longer after a stop request, so that last messages and results get out."""
        with self.uninterrupted():
            self.spin_until(lambda: False, duration_s)

    def read_streams(self) -> int:
        """Take in the sensors' messages and return the time (ns) at which they are to be judged.

        Simulated time can jump ahead of the readings that led up to it. Waiting for them makes an episode independent
        of the order of delivery. A stream that stays behind is then stale, as it would be on the wall clock.
        """
        if self._simulated_time and self.now_ns() == self._caught_up_ns:
            return self._caught_up_ns
        live = [stream for stream in self.streams if (stream.stamp_ns or -1) >= self._caught_up_ns]
        for stream in self.streams:
            stream.read()
        now_ns = self.now_ns()
        if self._simulated_time:
            self._caught_up_ns = now_ns
            deadline = time.monotonic() + CATCH_UP_WAIT_S
            for stream in live:
                while (stream.stamp_ns or 0) < now_ns and time.monotonic() < deadline:
                    time.sleep(0.0005)
                    stream.read()
        return now_ns

    def publish_diagnostics(self) -> None:
        self._diagnostics_due = time.monotonic() + DIAGNOSTICS_PERIOD_S
        now_ns, problem = self.now_ns(), self.problem()
        status = DiagnosticStatus(
            name=self.get_name(),
            hardware_id="pace",
            level=DiagnosticStatus.ERROR if problem else DiagnosticStatus.OK,
            message=problem or "running",
            values=[KeyValue(key=stream.topic, value=stream.describe(now_ns)) for stream in self.streams],
        )
        self._diagnostics.publish(DiagnosticArray(header=header(now_ns), status=[status]))


@contextlib.contextmanager
def running(make_node: Callable[[], Kind]) -> Iterator[Kind]:
    """A node for the length of a block, which SIGINT or SIGTERM ends with StopRequested."""
    node: Kind | None = None

    def request_stop(number: int, frame: FrameType | None) -> None:
        if node is None:
            raise StopRequested
        node.request_stop()

    # rclpy's own handlers shut the context down at once, and nothing could release the push after that.
    for number in STOP_SIGNALS:
        signal.signal(number, request_stop)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        gc.freeze()  # A full collection over everything imported would take longer than a control period.
        yield node
    finally:
        for number in STOP_SIGNALS:  # A late one would cut short the clean-up of shared memory.
            signal.signal(number, signal.SIG_IGN)
        if node is not None:
            node.destroy_node()
        rclpy.shutdown()


def run_node(make_node: Callable[[], PaceNode]) -> int:
    """Run a node as a process and return its exit status."""
    try:
        with contextlib.suppress(StopRequested), running(make_node) as node:
            node.run()
    except PaceError as error:
        print(f"pace: {error}", file=sys.stderr)
        return USER_ERROR_STATUS
    return 0
