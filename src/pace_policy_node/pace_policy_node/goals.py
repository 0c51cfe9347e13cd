"""The bookkeeping of the Assemble and Move actions: one goal at a time, and faults that latch until a reset."""

import functools
import math
import time
from dataclasses import dataclass, field
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_srvs.srv import Trigger

from pace_core import jobs
from pace_core.policy import Policy
from pace_msgs.action import Assemble, Move
from pace_msgs.msg import Episode
from pace_policy_node.link import Link
from pace_ros import topics
from pace_ros.geometry import to_pose
from pace_ros.node import PaceNode
from pace_ros.stamps import header

Result = Assemble.Result
NOT_FAULTS = (
    Result.DONE,
    Result.TIMEOUT,
    Result.CANCELLED,
    Result.SHUTDOWN,
    Result.FAULT_LATCHED,
    Result.BAD_START,
    Result.JAMMED,
)
RESULTS_KEPT_S = 60


@dataclass
class Goal:
    action: Any
    handle: ServerGoalHandle
    job: jobs.Job
    result: Future = field(default_factory=Future)
    accepted_at: float = field(default_factory=time.monotonic)


class Goals:
    """Accepts goals and reports their ends. The node's loop does the work, and calls `finish`."""

    def __init__(self, node: PaceNode, cell: jobs.Cell, policy: Policy, link: Link) -> None:
        self.current: Goal | None = None
        self.fault = ""
        """The latched fault, in words."""
        self._node, self._cell, self._policy, self._link = node, cell, policy, link
        self._results: dict[bytes, Future] = {}
        self._episodes = node.create_publisher(Episode, topics.EPISODE, topics.EVENTS)
        self._servers = [
            ActionServer(
                node,
                action,
                name,
                execute_callback=self._await_result,
                goal_callback=self._admit,
                handle_accepted_callback=functools.partial(self._begin, action),
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                result_timeout=RESULTS_KEPT_S,
            )
            for action, name in ((Assemble, topics.ASSEMBLE), (Move, topics.MOVE))
        ]
        node.create_service(Trigger, topics.RESET_FAULT, self._reset_fault)

    def finish(self, end: jobs.End, now_ns: int) -> None:
        goal, self.current = self.current, None
        assert goal is not None
        if end.outcome not in NOT_FAULTS:
            self.fault = f"{end.outcome}: {end.message}"
            self._node.get_logger().error(f"{self.fault}; call {topics.RESET_FAULT} to go on")
            self._node.publish_diagnostics()
        self._announce(goal, now_ns, outcome=end.outcome, message=end.message, fault=end.outcome not in NOT_FAULTS)
        if end.outcome == Result.DONE:
            goal.handle.succeed()
        elif end.outcome == Result.CANCELLED:
            goal.handle.canceled()
        else:
            goal.handle.abort()
        figures = {"time_s": goal.job.time_s(now_ns), "peak_force_n": goal.job.peak_force_n}
        goal.result.set_result(goal.action.Result(outcome=end.outcome, message=end.message, **figures))

    def _job(self, request: Assemble.Goal | Move.Goal) -> jobs.Job | str:
        """The job that a request asks for, or what is wrong with the request."""
        if isinstance(request, Assemble.Goal):
            if not 0 <= request.time_limit_s < math.inf:
                return "time_limit_s must be finite and not negative"
            return jobs.Assembly(self._cell, self._policy, request.time_limit_s)
        if (pose := to_pose(request.goal)) is None:
            return "its goal is no pose"
        if not (0.001 <= request.speed_m_s <= jobs.MOVE_SPEED_M_S and request.force_limit_n > 0):
            return f"speed_m_s must be from 0.001 to {jobs.MOVE_SPEED_M_S}, and force_limit_n above zero"
        return jobs.Move(self._cell, pose, request.speed_m_s * self._policy.commander.speed, request.force_limit_n)

    def _admit(self, request: Assemble.Goal | Move.Goal) -> GoalResponse:
        job = "another is running" if self.current else self._job(request)
        if isinstance(job, str):
            self._node.get_logger().warning(f"rejected a goal: {job}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _begin(self, action: Any, handle: ServerGoalHandle) -> None:
        job = self._job(handle.request)
        assert isinstance(job, jobs.Job)
        goal = self.current = Goal(action, handle, job)
        self._results[bytes(handle.goal_id.uuid)] = goal.result
        self._link.begin()
        handle.execute()
        now_ns = self._node.now_ns()
        self._announce(goal, now_ns)
        if self.fault:
            self.finish(jobs.End(Result.FAULT_LATCHED, f"{self.fault}; call {topics.RESET_FAULT} first"), now_ns)

    def _announce(self, goal: Goal, now_ns: int, **ending: object) -> None:
        kind = goal.action.__name__.lower()
        self._episodes.publish(Episode(header=header(now_ns), kind=kind, bundle_id=self._cell.bundle.id, **ending))

    async def _await_result(self, handle: ServerGoalHandle) -> Any:
        return await self._results.pop(bytes(handle.goal_id.uuid))

    def _reset_fault(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = True
        response.message = f"cleared {self.fault}" if self.fault else "no fault was latched"
        self.fault = ""
        return response
