"""Features to guarded pose targets, for as long as a goal runs."""

import math
import time

from geometry_msgs.msg import WrenchStamped
from visualization_msgs.msg import MarkerArray

from pace_core.frames import Array
from pace_core.guard import Fault
from pace_core.jobs import Assembly, Cell, End, Sight
from pace_core.observation import tool_wrench
from pace_core.policy import Policy
from pace_msgs.action import Assemble
from pace_msgs.msg import Features, PolicyStatus, PoseIncrement
from pace_policy_node import messages
from pace_policy_node.goals import Goal, Goals, Result
from pace_policy_node.link import RealLink, SimulatedLink
from pace_ros import topics
from pace_ros.geometry import wrench_message
from pace_ros.node import PaceNode
from pace_ros.stamps import NS_PER_S, header, to_ns
from pace_ros.streams import JointStream, WrenchStream

GUARD_PERIOD_S = 0.01
FIRST_FEATURES_WAIT_S = 30.0
FAREWELL_S = 0.2


class PolicyNode(PaceNode):
    """Reads force and joints from their own topics, so that it can release the push when the encoder is dead."""

    def __init__(self) -> None:
        super().__init__(topics.POLICY_NODE)
        bundle, wrench, joints = self.load_bundle(), WrenchStream(self, self.site), JointStream(self)
        self._cell = Cell(bundle, wrench.history, joints.history, self.site is not None, self.setting("dry_run", False))
        policy = Policy(bundle, speed=min(self.setting("speed", 1.0), 1.0))
        self._link = RealLink(self, self._cell) if self.site else SimulatedLink(self)
        self.streams = (wrench, joints, *self._link.streams)
        self._tares = self.create_publisher(WrenchStamped, topics.TARE, topics.LATCHED)
        self._increments = self.create_publisher(PoseIncrement, topics.INCREMENT, 10)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, topics.NEWEST)
        self._status = self.create_publisher(PolicyStatus, topics.STATUS, 10)
        self._features: Features | None = None
        self._answered = True
        self._updated_ns = 0
        self.create_subscription(Features, topics.FEATURES, self._keep_features, topics.NEWEST)
        self._goals = Goals(self, self._cell, policy, self._link)

    def problem(self) -> str:
        return self._goals.fault

    def run(self) -> None:
        try:
            while True:
                self.spin_once(GUARD_PERIOD_S)
                self._update(self.read_streams())
        finally:
            if self._goals.current:
                self._end(self._goals.current, End(Result.SHUTDOWN, "the policy node is stopping"), self.now_ns())
                self.flush(FAREWELL_S)

    def _keep_features(self, message: Features) -> None:
        self._features, self._answered = message, False

    def _update(self, now_ns: int) -> None:
        features, goal = self._features, self._goals.current
        # Features can overtake the simulated clock. They wait for it, so that the guard has seen their moment.
        due = features if features and not self._answered and to_ns(features.header.stamp) <= now_ns else None
        status = PolicyStatus()
        if goal:
            try:
                if goal.handle.is_cancel_requested:
                    raise End(Result.CANCELLED, "the goal was cancelled")
                if due or now_ns != self._updated_ns:
                    self._advance(goal, due, now_ns, status)
            except End as end:
                self._end(goal, end, now_ns)
        self._updated_ns = now_ns
        if due:
            self._answered = True
            status.header, status.active = due.header, self._goals.current is not None
            self._status.publish(status)

    def _advance(self, goal: Goal, due: Features | None, now_ns: int, status: PolicyStatus) -> None:
        job, wrench, tare_ns = goal.job, self._cell.wrench, self._cell.wrench.tare_ns
        if not isinstance(job, Assembly):
            sight = Sight(None, math.inf)
        elif self._features is None and time.monotonic() < goal.accepted_at + FIRST_FEATURES_WAIT_S:
            return
        else:
            sight = self._sight(due, now_ns)
        try:
            target = job.update(now_ns, sight)
        finally:
            if wrench.tare_ns != tare_ns:
                self._tares.publish(wrench_message(header(wrench.tare_ns, topics.WRENCH_FRAME), wrench.tare.tolist()))
        self._link.check(now_ns)
        if target is None:
            return
        self._link.send(target, now_ns)
        if due and isinstance(job, Assembly):
            status.commanded = not self._cell.dry_run
            status.latency_s = (time.time_ns() - to_ns(due.taken_wall_time)) / NS_PER_S
            self._report(goal, job, due, target[0], now_ns)
            if job.done:
                self._goals.finish(End(Result.DONE, "the policy judges the part seated"), now_ns)

    def _sight(self, due: Features | None, now_ns: int) -> Sight:
        newest, ours = self._features, self._cell.bundle.id
        if newest is None:
            return Sight(None, math.inf)
        if newest.encoder_id != ours:
            bundles = f"the encoder loaded bundle {newest.encoder_id} and the policy {ours}"
            raise End(Result.BUNDLE_MISMATCH, f"{bundles}: give both nodes the same one")
        features = messages.to_features(due) if due else None
        return Sight(features, messages.feature_age_s(newest, now_ns), to_ns(newest.tare_stamp))

    def _end(self, goal: Goal, end: End, now_ns: int) -> None:
        if (target := goal.job.release()) is not None:
            self._link.release(target, now_ns)
        if end.outcome.upper() in Fault.__members__:
            end.message += f" ({', '.join(f'{each.topic} {each.describe(now_ns)}' for each in self.streams)})"
        self._goals.finish(end, now_ns)

    def _report(self, goal: Goal, job: Assembly, features: Features, target: Array, now_ns: int) -> None:
        stamp = header(now_ns, topics.BASE_FRAME)
        self._increments.publish(messages.increment_message(stamp, job.increment))
        phase = Assemble.Feedback.INSERT if features.engagement > 0.5 else Assemble.Feedback.APPROACH
        goal.handle.publish_feedback(Assemble.Feedback(phase=phase, time_s=job.time_s(now_ns), force_n=job.force_n))
        if self._markers.get_subscription_count():
            force_n = tool_wrench(self._cell.wrench.samples(now_ns).values[0, -1], self._cell.bundle.rig)[:3]
            self._markers.publish(messages.marker_message(stamp, self._cell.pose[0], target, features.offset, force_n))
