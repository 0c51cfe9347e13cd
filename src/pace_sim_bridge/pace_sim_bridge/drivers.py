"""A simulator behind the topics of the FR3, its impedance controller, two RealSense cameras and the ATI sensor."""

import array
from collections import Counter
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from pace_core.frames import Array
from pace_core.kinematics import JOINT_NAMES
from pace_core.observation import Frames
from pace_core.rig import CAMERA_NAMES, Intrinsics
from pace_msgs.msg import SimTruth
from pace_ros import topics
from pace_ros.geometry import to_pose, wrench_message
from pace_ros.stamps import header, period_start_ns, to_ns
from pace_sim.simulator import PHYSICS_RATE_HZ, Simulator

CAMERA_RATE_HZ = 30
STEPS_PER_FRAME = PHYSICS_RATE_HZ // CAMERA_RATE_HZ


class Drivers:
    """Steps the simulator and publishes what the real drivers would. Time is counted in physics steps."""

    def __init__(self, node: Node, simulator: Simulator) -> None:
        self.step = 0
        """The step that the newest readings are stamped with."""
        self.target_stamp_ns = 0
        self.published: Counter[str] = Counter()
        """Messages sent, by topic."""
        self._node = node
        self._simulator = simulator
        best_effort = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.wrench = node.create_publisher(WrenchStamped, topics.WRENCH, best_effort)
        self.joints = node.create_publisher(JointState, topics.JOINT_STATES, 10)
        self.images = [node.create_publisher(Image, topics.image(name), topics.NEWEST) for name in CAMERA_NAMES]
        self._infos = [node.create_publisher(CameraInfo, topics.camera_info(name), 10) for name in CAMERA_NAMES]
        self._truth = node.create_publisher(SimTruth, topics.TRUTH, 10)
        node.create_subscription(PoseStamped, topics.TARGET_POSE, self._command, topics.NEWEST)
        node.create_service(Trigger, topics.WRENCH_BIAS, self._zero_wrench)

    @property
    def now_ns(self) -> int:
        return period_start_ns(self.step, PHYSICS_RATE_HZ)

    def advance_to(self, last_step: int) -> None:
        """Simulate up to `last_step`, publishing force and joints at every step and images at the cameras' rate."""
        while self.step < last_step:
            steps = min(last_step - self.step, STEPS_PER_FRAME - self.step % STEPS_PER_FRAME)
            self._simulator.advance(steps)
            self.step += steps
            self._publish_samples(steps)
            if self.step % STEPS_PER_FRAME == 0:
                self._publish_images()
                self._publish_truth()

    def _publish(self, publisher: Any, message: Any) -> None:
        publisher.publish(message)
        self.published[publisher.topic_name] += 1

    def _publish_samples(self, steps: int) -> None:
        wrenches = self._simulator.wrench().values[0, -steps:].tolist()
        angles = self._simulator.joints().values[0, -steps:].tolist()
        for step, wrench, q in zip(range(self.step - steps + 1, self.step + 1), wrenches, angles, strict=True):
            time_ns = period_start_ns(step, PHYSICS_RATE_HZ)
            self._publish(self.wrench, wrench_message(header(time_ns, topics.WRENCH_FRAME), wrench))
            self._publish(
                self.joints, JointState(header=header(time_ns), name=JOINT_NAMES, position=array.array("d", q))
            )

    def _publish_images(self) -> None:
        cameras = zip(CAMERA_NAMES, self._simulator.frames(full=True), self.images, self._infos, strict=True)
        for name, frames, images, infos in cameras:
            stamp = header(self.now_ns, f"{name}_color_optical_frame")
            self._publish(infos, _camera_info(stamp, frames.intrinsics))
            self._publish(images, _image(stamp, frames))

    def _publish_truth(self) -> None:
        if self._truth.get_subscription_count():
            truth = self._simulator.truth()
            values = {name: getattr(truth, name)[0].item() for name in ("seated", "force_n", "peak_force_n")}
            self._truth.publish(SimTruth(header=header(self.now_ns), **values))

    def _command(self, message: PoseStamped) -> None:
        self.target_stamp_ns = to_ns(message.header.stamp)
        if (target := to_pose(message.pose)) is None:
            self._node.get_logger().error(f"ignoring a message on {topics.TARGET_POSE} that is no pose")
        else:
            self._obey(target)

    def _obey(self, target: Array) -> None:
        self._simulator.command(target[None])

    def _zero_wrench(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._simulator.zero_wrench([0])
        response.success = True
        return response


def _image(stamp: Header, frames: Frames) -> Image:
    _, height, width, _ = frames.pixels.shape
    # An array.array is the one type whose elements the message does not check one by one.
    data = array.array("B", frames.pixels.tobytes())
    return Image(header=stamp, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def _camera_info(stamp: Header, lens: Intrinsics) -> CameraInfo:
    k = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]], dtype=float)
    return CameraInfo(
        header=stamp,
        height=lens.height,
        width=lens.width,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=k.ravel(),
        r=np.eye(3).ravel(),
        p=np.c_[k, np.zeros(3)].ravel(),
    )
