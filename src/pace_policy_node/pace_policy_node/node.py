"""Features to guarded pose targets, for as long as an Assemble goal runs."""

import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from visualization_msgs.msg import MarkerArray

from pace_core.frames import Array
from pace_core.guard import Fault
from pace_core.kinematics import tool_pose
from pace_core.observation import tool_wrench
from pace_core.policy import Policy
from pace_msgs.action import Assemble
from pace_msgs.msg import Features, PolicyStatus, PoseIncrement
from pace_policy_node import messages
from pace_policy_node.goals import Goal, Goals, Result
from pace_policy_node.interlock import sign_of_real_robot
from pace_ros import topics
from pace_ros.node import PaceNode
from pace_ros.stamps import NS_PER_S, header, to_ns
from pace_ros.streams import JointStream, WrenchStream

GUARD_PERIOD_S = 0.01
FIRST_FEATURES_WAIT_S = 30.0
FAREWELL_S = 0.2


class EndOfGoal(Exception):
    def __init__(self, outcome: str, message: str) -> None:
        self.outcome, self.message = outcome, message


class PolicyNode(PaceNode):
    """Reads force and joints from their own topics, so that it can release the push when the encoder is dead."""

    def __init__(self) -> None:
        super().__init__("pace_policy_node")
        self._bundle = self.load_bundle()
        self._simulated = self.setting("simulated", False)
        self._policy = Policy(self._bundle, count=1)
        self._wrench, self._joints = self.streams = (WrenchStream(self), JointStream(self))
        self._targets = self.create_publisher(PoseStamped, topics.TARGET_POSE, topics.NEWEST)
        self._increments = self.create_publisher(PoseIncrement, topics.INCREMENT, 10)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, topics.NEWEST)
        self._status = self.create_publisher(PolicyStatus, topics.STATUS, 10)
        self._features: Features | None = None
        self._answered = True
        self._guarded_ns = 0
        self.create_subscription(Features, topics.FEATURES, self._keep_features, topics.NEWEST)
        self._goals = Goals(self)

    def problem(self) -> str:
        return self._goals.fault

    def run(self) -> None:
        try:
            while True:
                self.spin_once(GUARD_PERIOD_S)
                self._update(self.read_streams())
        finally:
            if self._goals.current:
                self._end(Result.SHUTDOWN, "the policy node is stopping", self.now_ns())
                self.flush(FAREWELL_S)

    def _keep_features(self, message: Features) -> None:
        self._features, self._answered = message, False

    def _update(self, now_ns: int) -> None:
        features, goal = self._features, self._goals.current
        # Features can overtake the simulated clock. They wait for it, so that the guard has seen their moment.
        due = features if features and not self._answered and to_ns(features.header.stamp) <= now_ns else None
        status = PolicyStatus()
        try:
            if goal and goal.handle.is_cancel_requested:
                raise EndOfGoal(Result.CANCELLED, "the goal was cancelled")
            if goal and (due or now_ns != self._guarded_ns):
                self._guard(goal, now_ns)
            if goal and due:
                self._step(goal, due, now_ns, status)
        except EndOfGoal as end:
            self._end(end.outcome, end.message, now_ns)
        if due:
            self._answered = True
            status.header, status.active = due.header, self._goals.current is not None
            self._status.publish(status)

    def _guard(self, goal: Goal, now_ns: int) -> None:
        self._guarded_ns = now_ns
        if self._features is None and time.monotonic() < goal.accepted_at + FIRST_FEATURES_WAIT_S:
            return
        if goal.first_command_ns is None and np.isfinite(self._joints.last_finite).all():
            self._policy.start(self._joints.last_finite)
        age_s = messages.feature_age_s(self._features, now_ns) if self._features else math.inf
        fault = Fault(self._policy.guard.check(self._wrench.samples(now_ns), self._joints.samples(now_ns), age_s)[0])
        if fault:
            ages = ", ".join(f"{stream.topic} {stream.describe(now_ns)}" for stream in self.streams)
            features = f"from readings {age_s * 1000:.0f} ms old" if self._features else "silent"
            raise EndOfGoal(fault.name.lower(), f"the guard stopped the arm ({ages}, {topics.FEATURES} {features})")

    def _step(self, goal: Goal, message: Features, now_ns: int, status: PolicyStatus) -> None:
        if message.encoder_id != self._bundle.id:
            bundles = f"the encoder loaded bundle {message.encoder_id} and the policy {self._bundle.id}"
            raise EndOfGoal(Result.BUNDLE_MISMATCH, f"{bundles}: give both nodes the same one")
        features = messages.to_features(message)
        if not all(np.isfinite(values).all() for values in vars(features).values()):
            raise EndOfGoal(Result.NOT_FINITE, f"{topics.FEATURES} holds NaN or infinity")
        decision = self._policy.step(features, self._joints.last_finite)
        time_limit_s = goal.handle.request.time_limit_s or self._bundle.task.time_limit_s
        if not decision.done[0] and goal.time_s(now_ns) >= time_limit_s:
            raise EndOfGoal(Result.TIMEOUT, "the time ran out before the part was seated")
        if sign := self._send(decision.target[0], now_ns):
            raise EndOfGoal(Result.REAL_ROBOT_PRESENT, f"{sign}: give the simulation a ROS_DOMAIN_ID of its own")
        status.commanded = True
        status.latency_s = (time.time_ns() - to_ns(message.taken_wall_time)) / NS_PER_S
        if goal.first_command_ns is None:
            goal.first_command_ns = now_ns
        self._increments.publish(messages.increment_message(header(now_ns, topics.BASE_FRAME), decision.increment[0]))
        self._report(goal, message, decision.target[0], now_ns)
        if decision.done[0]:
            self._goals.finish(Result.DONE, "the policy judges the part seated", now_ns)

    def _send(self, target: Array, now_ns: int) -> str:
        """The only way to the controller. Returns why the target was held back, or an empty string."""
        sign = sign_of_real_robot(self) if self._simulated else ""
        if not sign:
            self._targets.publish(messages.target_message(header(now_ns, topics.BASE_FRAME), target))
        return sign

    def _end(self, outcome: str, message: str, now_ns: int) -> None:
        """Release the push, since the controller would hold its last target for ever, and end the goal."""
        goal = self._goals.current
        if goal and goal.first_command_ns is not None:
            self._send(self._policy.release(self._joints.last_finite)[0], now_ns)
        self._goals.finish(outcome, message, now_ns)

    def _report(self, goal: Goal, features: Features, target: Array, now_ns: int) -> None:
        force_n = tool_wrench(self._wrench.last_finite, self._bundle.rig)[0, :3]
        phase = Assemble.Feedback.INSERT if features.engagement > 0.5 else Assemble.Feedback.APPROACH
        feedback = Assemble.Feedback(phase=phase, time_s=goal.time_s(now_ns), force_n=float(np.linalg.norm(force_n)))
        goal.handle.publish_feedback(feedback)
        if self._markers.get_subscription_count():
            tool = tool_pose(self._joints.last_finite, self._bundle.rig)[0]
            stamp = header(now_ns, topics.BASE_FRAME)
            self._markers.publish(messages.marker_message(stamp, tool, target, features.offset, force_n))
