"""The stand-in robot as a ROS node. Its site file is the truth of its cell."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from pace_core.errors import PaceError
from pace_core.frames import YAW, Array, wrap
from pace_core.rig import CONTROL_RATE_HZ
from pace_ros import topics
from pace_ros.node import PaceNode
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.simulator import make_simulator
from pace_sim_bridge.pacing import Lockstep, Realtime
from pace_sim_bridge.stand_in.drivers import StandInDrivers
from pace_sim_bridge.stand_in.robot import Robot
from pace_sim_bridge.stand_in.services import serve

SENSOR_OFFSET = np.array([6.0, -4.0, 9.0, 0.2, -0.1, 0.15])
"""What the force sensor reads under no load, in N and Nm."""
_CELL = np.array([0])


class StandIn(PaceNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("stand_in_robot", **options)
        if self.site is None:
            raise PaceError("the stand-in robot needs the parameter `site`")
        if self.site.network:
            raise PaceError("rehearse with a site file that has no `network`: the tools would reach the robot PC too")
        task, rig = self.find_bundle().task, self.site.rig
        left, right = (
            camera.model_copy(update={"intrinsics": real.intrinsics})
            for camera, real in zip(rig.cameras, self.site.cameras.both, strict=True)
        )
        self.simulator = make_simulator("mujoco", task, rig.model_copy(update={"cameras": (left, right)}))
        self._seed = self.setting("seed", 0)
        self.set_scene(0)
        self.refuse_real_robot()
        self.robot = Robot(self.simulator, self.site.extra_load.mass_kg)
        self.drivers = StandInDrivers(self, self.simulator, self.robot, self.site.force_sensor.sign)
        self.pacing = (Realtime if self.setting("realtime", False) else Lockstep)(self, self.drivers)
        serve(self, self.robot, task.grip_width_m)

    def run(self) -> None:
        self.get_logger().info("ready for `pace up real drivers:=false`")
        try:
            while True:
                started = time.monotonic()
                self.pacing.tick()
                self.pacing.latencies_s.clear()
                self.pacing.wait(lambda: False, started + 1 / CONTROL_RATE_HZ - time.monotonic())
        finally:
            self.simulator.close()

    def set_scene(self, index: int) -> None:
        """Draw a fixture, a grasp and a start. The cameras sit exactly where the site says."""
        simulator = self.simulator
        episode = draw_episode(simulator.task, simulator.rig, episode_rng(Stream.VALIDATION, self._seed, index))
        optics = replace(episode.optics, camera_shifts_m=np.zeros((2, 3)), camera_turns_rad=np.zeros((2, 3)))
        simulator.reset(_CELL, [replace(episode, optics=optics, wrench_bias=SENSOR_OFFSET)])
        start_m = simulator.fit().tip_m
        simulator.place(_CELL, simulator.tool_poses(_CELL, start_m, np.array([episode.start_yaw_rad])), zeroed=False)

    def guide(self, pose: Array) -> None:
        """Put the tool in a pose, as a person's hand does."""
        if not self.robot.is_active(topics.GUIDING_CONTROLLER):
            raise PaceError("the arm cannot be guided: it is not floating")
        self.simulator.place(_CELL, pose[None], zeroed=False)

    def seated_pose(self) -> Array:
        """Of the tool, when the part is in its place."""
        episode, period_rad = self.simulator.episodes[0], self.simulator.task.yaw_period_rad
        yaw = wrap(episode.fixed_pose[YAW, None] + episode.mesh_phase_rad, period_rad) if period_rad else np.zeros(1)
        return self.simulator.tool_poses(_CELL, episode.fixed_pose[None, :3], yaw)[0]
