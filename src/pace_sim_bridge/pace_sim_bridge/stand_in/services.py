"""The services and actions of franka_ros2 and ros2_control that PACE calls, served by the stand-in robot."""

from collections.abc import Callable
from typing import Any

from controller_manager_msgs import srv as manager
from controller_manager_msgs.msg import ControllerState
from franka_msgs import action, srv
from lifecycle_msgs.msg import State
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionServer
from rclpy.node import Node

from pace_ros import topics
from pace_sim_bridge.stand_in.robot import Robot


def serve(node: Node, robot: Robot, grip_width_m: float) -> None:
    """The part stays in the simulated hand whatever the gripper is told."""

    def service(kind: Any, name: str, field: str, answer: Callable[[Any], object]) -> None:
        node.create_service(kind, name, lambda request, _: kind.Response(**{field: answer(request)}))

    def managed(kind: Any, name: str, answer: Callable[[Any], bool]) -> None:
        service(kind, f"{topics.MANAGER}/{name}", "ok", answer)

    def goal(kind: Any, name: str, answer: Callable[[Any], bool]) -> None:
        def execute(handle: Any) -> Any:
            result = kind.Result()
            (handle.succeed if (success := answer(handle.request)) else handle.abort)()
            if hasattr(result, "success"):
                result.success = success
            return result

        ActionServer(node, kind, name, execute)

    def listed(_: Any) -> list[ControllerState]:
        return [ControllerState(name=name, state=state) for name, state in robot.controllers.items()]

    def set_gains(request: Any) -> SetParametersResult:
        gains = {each.name: each.value.double_value for each in request.parameters}
        return SetParametersResult(successful=topics.IMPEDANCE_CONTROLLER in robot.controllers and robot.set(gains))

    def set_thresholds(request: Any) -> bool:
        return robot.set({name: getattr(request, name) for name in request.get_fields_and_field_types()})

    def activate_hardware(request: Any) -> bool:
        asked = (request.name, request.target_state.id) == (topics.HARDWARE, State.PRIMARY_STATE_ACTIVE)
        return asked and robot.activate_hardware()

    service(manager.ListControllers, f"{topics.MANAGER}/list_controllers", "controller", listed)
    managed(manager.LoadController, "load_controller", lambda request: robot.load(request.name))
    managed(manager.ConfigureController, "configure_controller", lambda request: robot.configure(request.name))
    managed(manager.UnloadController, "unload_controller", lambda request: robot.unload(request.name))
    managed(
        manager.SwitchController,
        "switch_controller",
        lambda request: robot.switch(request.activate_controllers, request.deactivate_controllers),
    )
    managed(manager.SetHardwareComponentState, "set_hardware_component_state", activate_hardware)
    service(SetParametersAtomically, f"/{topics.IMPEDANCE_CONTROLLER}/set_parameters_atomically", "result", set_gains)
    service(srv.SetLoad, topics.SET_LOAD, "success", lambda request: robot.set_load(request.mass))
    service(srv.SetFullCollisionBehavior, topics.SET_COLLISION, "success", set_thresholds)
    goal(action.ErrorRecovery, topics.ERROR_RECOVERY, lambda _: robot.recover())
    goal(action.Move, topics.GRIPPER_MOVE, lambda _: True)
    goal(action.Grasp, topics.GRIPPER_GRASP, lambda asked: abs(asked.width - grip_width_m) <= asked.epsilon.inner)
