"""Sensor topics to features, once a control tick."""

import time

import numpy as np
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import CameraInfo

from pace_core.errors import PaceError
from pace_core.observation import Frames, Sensors
from pace_core.perception import Perception
from pace_core.rig import CAMERA_NAMES, CONTROL_RATE_HZ
from pace_msgs.msg import Features
from pace_ros import topics
from pace_ros.geometry import wrench_row
from pace_ros.images import UnusableImage, to_frames
from pace_ros.node import PaceNode
from pace_ros.stamps import NS_PER_S, header, period_index, period_start_ns, to_ns, to_stamp
from pace_ros.streams import ImageStream, JointStream, Stream, WrenchStream


class EncoderNode(PaceNode):
    """Samples the newest readings on a 15 Hz grid. Their stamps go with the features, for the guard to judge."""

    def __init__(self) -> None:
        super().__init__("pace_encoder_node")
        self._bundle = self.load_bundle()
        self._perception = Perception(self._bundle, count=1, threads=self.setting("threads", 1))
        self._images = [ImageStream(self, name) for name in CAMERA_NAMES]
        self._infos = [Stream(self, CameraInfo, topics.camera_info(name), topics.NEWEST) for name in CAMERA_NAMES]
        self._wrench = WrenchStream(self, self.site)
        self._joints = JointStream(self)
        self.streams = [*self._images, *self._infos, self._wrench, self._joints]
        if self.site is None:
            self.refuse_real_robot()
        self.create_subscription(WrenchStamped, topics.TARE, self._take_tare, topics.LATCHED)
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

    def _take_tare(self, message: WrenchStamped) -> None:
        """A tare begins an episode, and in training an episode begins with no memory."""
        history = self._wrench.history
        history.tare, history.tare_ns = np.array(wrench_row(message)), to_ns(message.header.stamp)
        self._perception.reset()

    def _encode(self) -> str:
        """Publish this tick's features, or return why there are none."""
        taken_wall_ns = time.time_ns()
        now_ns = self.read_streams()
        if silent := [stream.topic for stream in self.streams if stream.newest is None]:
            return f"nothing usable yet on {', '.join(silent)}"
        wrench, joints = self._wrench.history, self._joints.history
        try:
            sensors = Sensors((self._frames(0), self._frames(1)), wrench.samples(now_ns), joints.samples(now_ns))
            with np.errstate(all="ignore"):  # Absurd readings are the guard's to name.
                features = self._perception.step(sensors)
        except (UnusableImage, PaceError) as error:
            self.get_logger().error(str(error), throttle_duration_sec=5.0)
            return str(error)
        message = Features(
            header=header(now_ns),
            encoder_id=self._bundle.id,
            engagement=float(features.engagement[0]),
            image_stamps=[to_stamp(image.stamp_ns or 0) for image in self._images],
            wrench_stamp=to_stamp(self._wrench.stamp_ns or 0),
            joints_stamp=to_stamp(self._joints.stamp_ns or 0),
            tare_stamp=to_stamp(wrench.tare_ns),
            taken_wall_time=to_stamp(taken_wall_ns),
        )
        # Filling the arrays in place skips the message's slow check of each element.
        message.visual.extend(features.visual[0].tolist())
        message.force.extend(features.force[0].tolist())
        message.proprio.extend(features.proprio[0].tolist())
        message.offset[:] = features.offset[0]
        self._features.publish(message)
        oldest_ns = now_ns - self._bundle.limits.feature_age_s * NS_PER_S
        stale = [stream.topic for stream in self.streams if (stream.stamp_ns or 0) < oldest_ns]
        return f"late, frozen or silent: {', '.join(stale)}" if stale else ""

    def _frames(self, camera: int) -> Frames:
        try:
            return to_frames(self._images[camera].newest, self._infos[camera].newest)
        except UnusableImage as error:
            raise UnusableImage(f"refusing {self._images[camera].topic}: {error}") from error
