"""What an FR3 under ros2_control and crisp_controllers does with requests, in front of a simulated arm."""

import numpy as np

from pace_core.frames import Array
from pace_core.kinematics import tool_pose
from pace_core.site import GRAVITY_M_S2
from pace_ros import topics
from pace_sim.simulator import Simulator

_MOVERS = {topics.IMPEDANCE_CONTROLLER, topics.GUIDING_CONTROLLER}
_KNOWN = {*_MOVERS, topics.POSE_BROADCASTER, *topics.STATE_BROADCASTERS}


class Robot:
    """Each request returns whether it was granted."""

    def __init__(self, simulator: Simulator, load_kg: float) -> None:
        self.controllers: dict[str, str] = {}
        """The state of each that is loaded."""
        self.settings: dict[str, object] = {}
        """The impedance controller's parameters and the reflex thresholds, as last set."""
        self.stop_is_pressed = False
        self._simulator = simulator
        self._in_error, self._hardware_is_active = False, True
        self._load_kg, self._told_load_kg = load_kg, 0.0
        self._unread_target: Array | None = None

    @property
    def pose(self) -> Array:
        return tool_pose(self._simulator.configurations()[:, :7], self._simulator.rig)[0]

    @property
    def is_moving(self) -> bool:
        return any(map(self.is_active, _MOVERS))

    def is_active(self, name: str) -> bool:
        return self.controllers.get(name) == "active"

    def receive(self, target: Array) -> None:
        """The controller listens from when it is configured, and acts on its newest target whenever it is active."""
        if self.is_active(topics.IMPEDANCE_CONTROLLER):
            sag_m = (self._load_kg - self._told_load_kg) * GRAVITY_M_S2 / self._simulator.rig.gains.stiffness[2]
            self._simulator.command(target[None] - np.r_[0, 0, sag_m, 0, 0, 0])
        elif self.controllers.get(topics.IMPEDANCE_CONTROLLER) == "inactive":
            self._unread_target = target

    def halt(self, *, user_stop: bool = False) -> None:
        """A reflex, or the user stop. The arm stands still and every controller stops."""
        self._in_error, self._hardware_is_active, self.stop_is_pressed = True, False, user_stop
        self.switch([], [name for name in self.controllers if self.is_active(name)])

    def recover(self) -> bool:
        self._in_error &= self.stop_is_pressed
        return not self.stop_is_pressed

    def activate_hardware(self) -> bool:
        self._hardware_is_active = not self._in_error
        return self._hardware_is_active

    def set_load(self, mass_kg: float) -> bool:
        if granted := self.set({}):
            self._told_load_kg = mass_kg
        return granted

    def set(self, settings: dict[str, object]) -> bool:
        if granted := not (self.is_moving or self._in_error):
            self.settings |= settings
        return granted

    def load(self, name: str) -> bool:
        if granted := name in _KNOWN and name not in self.controllers:
            self.controllers[name] = "unconfigured"
        return granted

    def configure(self, name: str) -> bool:
        if granted := self.controllers.get(name) in ("unconfigured", "inactive"):
            self.controllers[name] = "inactive"
        return granted

    def unload(self, name: str) -> bool:
        if granted := name in self.controllers and not self.is_active(name):
            del self.controllers[name]
            if name == topics.IMPEDANCE_CONTROLLER:
                self._unread_target = None
        return granted

    def switch(self, on: list[str], off: list[str]) -> bool:
        after = self.controllers | dict.fromkeys(off, "inactive")
        ready = all(map(self.is_active, off)) and all(after.get(name) == "inactive" for name in on)
        after |= dict.fromkeys(on, "active")
        if not ready or (on and not self._hardware_is_active) or all(after.get(name) == "active" for name in _MOVERS):
            return False
        self.controllers = after
        if _MOVERS & {*on, *off}:
            self._simulator.command(self.pose[None])
        if topics.IMPEDANCE_CONTROLLER in on:
            self.receive(self.pose if self._unread_target is None else self._unread_target)
            self._unread_target = None
        return True
