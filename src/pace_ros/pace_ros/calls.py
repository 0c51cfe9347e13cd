"""Services and actions as plain calls with deadlines, for tools that do one thing at a time."""

import math
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.task import Future

from pace_core.errors import PaceError
from pace_ros.node import PaceNode, StopRequested

DISCOVERY_DEADLINE_S = 15.0
REPLY_DEADLINE_S = 30.0
CANCEL_DEADLINE_S = 2.0


class Caller:
    def __init__(self, node: PaceNode) -> None:
        self._node = node
        self._clients: dict[str, Any] = {}

    def await_service(self, kind: Any, name: str, deadline_s: float = DISCOVERY_DEADLINE_S) -> Any:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(kind, name)
        if not self._node.spin_until(self._clients[name].service_is_ready, deadline_s):
            raise _absent(name)
        return self._clients[name]

    def call(self, kind: Any, name: str, /, **fields: Any) -> Any:
        return self._reply(self.await_service(kind, name).call_async(kind.Request(**fields)), name)

    def act(self, kind: Any, name: str, goal: Any) -> tuple[bool, Any]:
        """Whether the goal succeeded, and its result. A signal cancels the goal before it ends this process."""
        if name not in self._clients:
            self._clients[name] = ActionClient(self._node, kind, name)
        client = self._clients[name]
        if not self._node.spin_until(client.server_is_ready, DISCOVERY_DEADLINE_S):
            raise _absent(name)
        with self._node.uninterrupted():
            handle = self._reply(client.send_goal_async(goal), name)
        if not handle.accepted:
            raise PaceError(f"{name} refused the goal: another may be running; see its node's log")
        result = handle.get_result_async()
        try:
            self._node.spin_until(lambda: result.done() or not client.server_is_ready(), math.inf)
        except StopRequested:
            with self._node.uninterrupted():
                handle.cancel_goal_async()
                self._node.spin_until(result.done, CANCEL_DEADLINE_S)
            raise
        if not result.done():
            raise _absent(name)
        return result.result().status == GoalStatus.STATUS_SUCCEEDED, result.result().result

    def _reply(self, future: Future, name: str) -> Any:
        if not self._node.spin_until(future.done, REPLY_DEADLINE_S):
            raise PaceError(f"{name} gave no answer in {REPLY_DEADLINE_S:g} s: see its node's log")
        return future.result()


def _absent(name: str) -> PaceError:
    return PaceError(f"nothing serves {name}: is `pace up real` running, with this ROS_DOMAIN_ID?")
