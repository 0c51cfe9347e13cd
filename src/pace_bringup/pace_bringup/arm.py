"""The FR3's services and actions, called in the orders that are safe."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from lifecycle_msgs.msg import State
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter

from pace_bringup.controllers import collision_thresholds, impedance_parameters
from pace_core.bundle import Bundle
from pace_core.errors import PaceError
from pace_core.guard import Limits
from pace_core.site import Site
from pace_ros import topics
from pace_ros.calls import Caller
from pace_ros.neighbours import is_stand_in
from pace_ros.node import PaceNode

try:
    from controller_manager_msgs import srv as manager
    from franka_msgs import action, msg, srv
except ImportError as error:
    raise PaceError(f"{error.name} is not installed: source the workspace that holds franka_ros2") from error

START_UP_DEADLINE_S = 60.0
GRASP_FORCE_N, GRIPPER_SPEED_M_S, GRASP_TOLERANCE_M = 40.0, 0.03, 0.002
_LOAD_GYRATION_M = 0.05
_MOVERS = (topics.IMPEDANCE_CONTROLLER, topics.GUIDING_CONTROLLER)


class Arm:
    """The pose broadcaster is active just when the impedance controller is, which is how the policy node knows."""

    def __init__(self, node: PaceNode, site: Site) -> None:
        self._caller, self._site = Caller(node), site
        try:
            self._caller.await_service(
                manager.ListControllers, f"{topics.MANAGER}/list_controllers", START_UP_DEADLINE_S
            )
        except PaceError as error:
            raise PaceError(
                "the arm's controller manager does not answer: check that its launch is running, that robot.address is "
                "right, and that FCI is on in Desk"
            ) from error
        if hasattr(msg.FrankaRobotState, "STAND_IN") and not node.spin_until(lambda: is_stand_in(node), 5.0):
            raise PaceError("the ROS wheels cannot talk to a real arm: source ROS 2 Jazzy and franka_ros2 first")

    def active(self) -> set[str]:
        """The controllers that are running."""
        return {name for name, state in self._states().items() if state == "active"}

    def report_state(self) -> None:
        """Have joints and robot state published."""
        self._activate(topics.STATE_BROADCASTERS)

    def idle(self) -> None:
        """With no controller, the arm holds itself rigidly."""
        self._switch(off=sorted(self.active() & {*_MOVERS, topics.POSE_BROADCASTER}))

    def watch(self) -> None:
        """Idle, and publish the controller's idea of the pose."""
        self.idle()
        self._activate([topics.POSE_BROADCASTER])

    def guide(self) -> None:
        """Float, so that a person can move the arm by hand."""
        self._prepare(Limits())
        self._activate([topics.GUIDING_CONTROLLER])

    def hold(self, bundle: Bundle) -> None:
        """Hold the present pose under the bundle's impedance, and obey /target_pose."""
        name = topics.IMPEDANCE_CONTROLLER
        self._prepare(bundle.limits)
        # An inactive controller keeps any target that it is sent, and goes there when activated. A new one has none.
        if name in self._states():
            self._manage(manager.UnloadController, "unload_controller", name=name)
        self._manage(manager.LoadController, "load_controller", name=name)
        values = [Parameter(key, value=value).to_parameter_msg() for key, value in impedance_parameters(bundle).items()]
        result = self._caller.call(
            SetParametersAtomically, f"/{name}/set_parameters_atomically", parameters=values
        ).result
        if not result.successful:
            raise PaceError(f"{name} refused the bundle's gains ({result.reason}): use crisp_controllers 2.1 or later")
        self._activate([name, topics.POSE_BROADCASTER])

    def recover(self) -> None:
        """After a reflex or a user stop, in franka_ros2's order. The arm is left idle."""
        self.idle()  # It refuses to recover while a controller commands it.
        if not self._caller.act(action.ErrorRecovery, topics.ERROR_RECOVERY, action.ErrorRecovery.Goal())[0]:
            raise PaceError("the arm would not recover: release the user stop, look at Desk, and try again")
        active = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
        self._manage(
            manager.SetHardwareComponentState, "set_hardware_component_state", name=topics.HARDWARE, target_state=active
        )
        self.report_state()

    def open_gripper(self, width_m: float) -> None:
        goal = action.Move.Goal(width=width_m, speed=GRIPPER_SPEED_M_S)
        if not (result := self._caller.act(action.Move, topics.GRIPPER_MOVE, goal)[1]).success:
            raise PaceError(f"the gripper did not open ({result.error}): home it in Desk")

    def grasp(self, width_m: float) -> None:
        tolerance = msg.GraspEpsilon(inner=GRASP_TOLERANCE_M, outer=GRASP_TOLERANCE_M)
        goal = action.Grasp.Goal(width=width_m, epsilon=tolerance, speed=GRIPPER_SPEED_M_S, force=GRASP_FORCE_N)
        if not self._caller.act(action.Grasp, topics.GRIPPER_GRASP, goal)[1].success:
            raise PaceError(f"the gripper found no part {width_m * 1000:.0f} mm wide: put one between the fingers")

    def _prepare(self, limits: Limits) -> None:
        """The arm takes these settings only while it is idle."""
        self.idle()
        load = self._site.extra_load
        inertia = (np.eye(3) * load.mass_kg * _LOAD_GYRATION_M**2).ravel()
        self._set(srv.SetLoad, topics.SET_LOAD, mass=load.mass_kg, center_of_mass=load.centre_m, load_inertia=inertia)
        self._set(srv.SetFullCollisionBehavior, topics.SET_COLLISION, **collision_thresholds(limits))

    def _set(self, kind: Any, service: str, **fields: Any) -> None:
        if not (reply := self._caller.call(kind, service, **fields)).success:
            raise PaceError(
                f"the arm refused {service} ({reply.error}): stop other controllers, or `pace robot recover`"
            )

    def _activate(self, names: Iterable[str]) -> None:
        states = self._states()
        waiting = [name for name in names if states.get(name) != "active"]
        for name in waiting:
            if name not in states:
                self._manage(manager.LoadController, "load_controller", name=name)
            if states.get(name, "unconfigured") == "unconfigured":
                self._manage(manager.ConfigureController, "configure_controller", name=name)
        self._switch(on=waiting)

    def _switch(self, on: list[str] | None = None, off: list[str] | None = None) -> None:
        if on or off:
            self._manage(
                manager.SwitchController,
                "switch_controller",
                activate_controllers=on or [],
                deactivate_controllers=off or [],
                strictness=manager.SwitchController.Request.STRICT,
                timeout=Duration(sec=5),
            )

    def _states(self) -> dict[str, str]:
        listed = self._caller.call(manager.ListControllers, f"{topics.MANAGER}/list_controllers").controller
        return {each.name: each.state for each in listed}

    def _manage(self, kind: Any, service: str, **fields: Any) -> None:
        if not self._caller.call(kind, f"{topics.MANAGER}/{service}", **fields).ok:
            subject = fields.get("name") or ", ".join(fields["activate_controllers"] + fields["deactivate_controllers"])
            raise PaceError(
                f"{service} failed for {subject}: see the controller manager's log, or `pace robot recover`"
            )
