"""Sensor topics to features, once a control tick."""

import time

from sensor_msgs.msg import CameraInfo, Image

from pace_core.observation import Frames, Sensors
from pace_core.perception import Perception
from pace_core.rig import CAMERA_NAMES, CONTROL_RATE_HZ
from pace_encoder_node.images import UnusableImage, to_frames
from pace_msgs.msg import Features
from pace_ros import topics
from pace_ros.node import PaceNode
from pace_ros.stamps import NS_PER_S, header, period_index, period_start_ns, to_stamp
from pace_ros.streams import JointStream, Stream, WrenchStream


class EncoderNode(PaceNode):
    """Samples the newest readings on a 15 Hz grid. Their stamps go with the features, for the guard to judge."""

    def __init__(self) -> None:
        super().__init__("pace_encoder_node")
        self._bundle = self.load_bundle()
        self._perception = Perception(self._bundle, count=1, threads=self.setting("threads", 1))
        self._images = [Stream(self, Image, topics.image(name), topics.NEWEST) for name in CAMERA_NAMES]
        self._infos = [Stream(self, CameraInfo, topics.camera_info(name), topics.NEWEST) for name in CAMERA_NAMES]
        self._wrench = WrenchStream(self)
        self._joints = JointStream(self)
        self.streams = [*self._images, *self._infos, self._wrench, self._joints]
        self._features = self.create_publisher(Features, topics.FEATURES, topics.NEWEST)
        self._problem = "no control tick yet"

    def problem(self) -> str:
        return self._problem

    def run(self) -> None:
        tick = period_index(self.now_ns(), CONTROL_RATE_HZ)
        while True:
            until_next_ns = period_start_ns(tick + 1, CONTROL_RATE_HZ) - self.now_ns()
            self.spin_once(min(max(until_next_ns / NS_PER_S, 0.0), 1 / CONTROL_RATE_HZ))
            previous, tick = tick, period_index(self.now_ns(), CONTROL_RATE_HZ)
            if tick != previous:
                self._problem = self._encode()

    def _encode(self) -> str:
        """Publish this tick's features, or return why there are none."""
        taken_wall_ns = time.time_ns()
        now_ns = self.read_streams()
        if silent := [stream.topic for stream in self.streams if stream.newest is None]:
            return f"nothing usable yet on {', '.join(silent)}"
        try:
            frames = (self._frames(0), self._frames(1))
        except UnusableImage as error:
            self.get_logger().error(str(error), throttle_duration_sec=5.0)
            return str(error)
        features = self._perception.step(Sensors(frames, self._wrench.samples(now_ns), self._joints.samples(now_ns)))
        message = Features(
            header=header(now_ns),
            encoder_id=self._bundle.id,
            engagement=float(features.engagement[0]),
            image_stamps=[image.newest.header.stamp for image in self._images],
            wrench_stamp=self._wrench.newest.header.stamp,
            joints_stamp=self._joints.newest.header.stamp,
            taken_wall_time=to_stamp(taken_wall_ns),
        )
        # Filling the arrays in place skips the message's slow check of each element.
        message.visual.extend(features.visual[0].tolist())
        message.force.extend(features.force[0].tolist())
        message.proprio.extend(features.proprio[0].tolist())
        message.offset[:] = features.offset[0]
        self._features.publish(message)
        return ""

    def _frames(self, camera: int) -> Frames:
        try:
            return to_frames(self._images[camera].newest, self._infos[camera].newest)
        except UnusableImage as error:
            raise UnusableImage(f"refusing {self._images[camera].topic}: {error}") from error
