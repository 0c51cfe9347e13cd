"""The Assemble action's bookkeeping: one goal at a time, and faults that latch until someone resets them."""

import time
from dataclasses import dataclass, field

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_srvs.srv import Trigger

from pace_msgs.action import Assemble
from pace_ros import topics
from pace_ros.node import PaceNode
from pace_ros.stamps import NS_PER_S

Result = Assemble.Result
NOT_FAULTS = (Result.DONE, Result.TIMEOUT, Result.CANCELLED, Result.SHUTDOWN, Result.FAULT_LATCHED)


@dataclass
class Goal:
    handle: ServerGoalHandle
    result: Future = field(default_factory=Future)
    accepted_at: float = field(default_factory=time.monotonic)
    first_command_ns: int | None = None

    def time_s(self, now_ns: int) -> float:
        return 0.0 if self.first_command_ns is None else (now_ns - self.first_command_ns) / NS_PER_S


class Goals:
    """Accepts goals and reports their ends. The node's loop does the work, and calls `finish`."""

    def __init__(self, node: PaceNode) -> None:
        self.current: Goal | None = None
        self.fault = ""
        """The latched fault, in words."""
        self._node = node
        self._results: dict[bytes, Future] = {}
        self._server = ActionServer(
            node,
            Assemble,
            topics.ASSEMBLE,
            execute_callback=self._await_result,
            goal_callback=self._admit,
            handle_accepted_callback=self._begin,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        node.create_service(Trigger, topics.RESET_FAULT, self._reset_fault)

    def finish(self, outcome: str, message: str, now_ns: int) -> None:
        goal, self.current = self.current, None
        assert goal is not None
        if outcome not in NOT_FAULTS:
            self.fault = f"{outcome}: {message}"
            self._node.get_logger().error(f"{self.fault}; call {topics.RESET_FAULT} to go on")
            self._node.publish_diagnostics()
        if outcome == Result.DONE:
            goal.handle.succeed()
        elif outcome == Result.CANCELLED:
            goal.handle.canceled()
        else:
            goal.handle.abort()
        goal.result.set_result(Result(outcome=outcome, message=message, time_s=goal.time_s(now_ns)))

    def _admit(self, request: Assemble.Goal) -> GoalResponse:
        if self.current is None and 0 <= request.time_limit_s < float("inf"):
            return GoalResponse.ACCEPT
        reason = "another is running" if self.current else "time_limit_s must be finite and not negative"
        self._node.get_logger().warning(f"rejected a goal: {reason}")
        return GoalResponse.REJECT

    def _begin(self, handle: ServerGoalHandle) -> None:
        goal = self.current = Goal(handle)
        self._results[bytes(handle.goal_id.uuid)] = goal.result
        handle.execute()
        if self.fault:
            self.finish(Result.FAULT_LATCHED, f"{self.fault}; call {topics.RESET_FAULT} first", 0)

    async def _await_result(self, handle: ServerGoalHandle) -> Assemble.Result:
        return await self._results.pop(bytes(handle.goal_id.uuid))

    def _reset_fault(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = True
        response.message = f"cleared {self.fault}" if self.fault else "no fault was latched"
        self.fault = ""
        return response
