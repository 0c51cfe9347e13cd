"""The real drivers' topics with their habits: a kilohertz, joints in any order, and silence after a reflex."""

import array

import numpy as np
from franka_msgs.msg import FrankaRobotState
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from pace_core.frames import Array
from pace_core.kinematics import JOINT_NAMES
from pace_core.observation import Samples
from pace_ros import topics
from pace_ros.geometry import pose_message, wrench_message
from pace_ros.stamps import NS_PER_S, header, period_index, period_start_ns
from pace_sim.simulator import PHYSICS_RATE_HZ, Simulator
from pace_sim_bridge.drivers import Drivers
from pace_sim_bridge.stand_in.robot import Robot

SAMPLE_RATE_HZ = 1000
_JOINT_ORDER = [0, 2, 5, 6, 1, 3, 4]


class StandInDrivers(Drivers):
    def __init__(self, node: Node, simulator: Simulator, robot: Robot, force_sign: int) -> None:
        super().__init__(node, simulator)
        self._robot, self._force_sign = robot, force_sign
        self.pose = node.create_publisher(PoseStamped, topics.CURRENT_POSE, 1)
        self.state = node.create_publisher(FrankaRobotState, topics.ROBOT_STATE, 1)

    def _obey(self, target: Array) -> None:
        if self._node.count_publishers(topics.TARGET_POSE) <= 1:
            self._robot.receive(target)

    def _publish_samples(self, steps: int) -> None:
        robot, before_ns = self._robot, period_start_ns(self.step - steps, PHYSICS_RATE_HZ)
        count = period_index(self.now_ns, SAMPLE_RATE_HZ) - period_index(before_ns, SAMPLE_RATE_HZ)
        ago_ns = np.arange(count)[::-1] * (self.now_ns - before_ns) // count
        wrenches = (self._force_sign * _resample(self._simulator.wrench(), -ago_ns / NS_PER_S)).tolist()
        angles = _resample(self._simulator.joints(), -ago_ns / NS_PER_S)[:, _JOINT_ORDER].tolist()
        names, reports_joints = [JOINT_NAMES[i] for i in _JOINT_ORDER], robot.is_active(topics.STATE_BROADCASTERS[0])
        for time_ns, wrench, q in zip((self.now_ns - ago_ns).tolist(), wrenches, angles, strict=True):
            self._publish(self.wrench, wrench_message(header(time_ns, topics.WRENCH_FRAME), wrench))
            if reports_joints:
                self._publish(self.joints, JointState(header=header(time_ns), name=names, position=array.array("d", q)))
        stamp = header(self.now_ns, topics.BASE_FRAME)
        if robot.is_active(topics.POSE_BROADCASTER):
            self._publish(self.pose, PoseStamped(header=stamp, pose=pose_message(robot.pose)))
        if robot.is_active(topics.STATE_BROADCASTERS[1]):
            mode = FrankaRobotState.ROBOT_MODE_MOVE if robot.is_moving else FrankaRobotState.ROBOT_MODE_IDLE
            rate = float(robot.is_moving)  # The arm reports zero while nothing commands it.
            self._publish(
                self.state, FrankaRobotState(header=stamp, robot_mode=mode, control_command_success_rate=rate)
            )


def _resample(samples: Samples, times_s: Array) -> Array:
    return np.stack([np.interp(times_s, samples.times_s, channel) for channel in samples.values[0].T], axis=-1)
