"""Between the core's arrays and the policy node's messages."""

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from pace_core.frames import POSITION, YAW, Array, pose_to_matrix, turn
from pace_core.perception import Features
from pace_msgs.msg import Features as FeaturesMessage
from pace_msgs.msg import PoseIncrement
from pace_ros.geometry import to_point
from pace_ros.stamps import NS_PER_S, to_ns

FORCE_ARROW_M_PER_N = 0.005


def to_features(message: FeaturesMessage) -> Features:
    """A batch of one."""
    fields = (message.visual, message.force, message.proprio, message.offset, message.engagement)
    return Features(*(np.asarray(field, np.float32)[None] for field in fields))


def feature_age_s(message: FeaturesMessage, now_ns: int) -> float:
    """The age of the oldest reading behind the features. A stamp from the future is no better than an old one."""
    stamps = (message.header.stamp, *message.image_stamps, message.wrench_stamp, message.joints_stamp)
    return max(abs(now_ns - to_ns(stamp)) for stamp in stamps) / NS_PER_S


def increment_message(header: Header, increment: Array) -> PoseIncrement:
    x, y, z, yaw = increment.tolist()
    return PoseIncrement(header=header, x=x, y=y, z=z, yaw=yaw)


def marker_message(header: Header, tool: Array, target: Array, offset_m: Array, force_n: Array) -> MarkerArray:
    """Arrows from the tool point. `offset_m` is in the heading frame and `force_n` in the tool frame."""
    arrows = {
        "target": (target[POSITION] - tool[POSITION], ColorRGBA(r=0.2, g=0.4, b=1.0, a=1.0)),
        "predicted_seat": (turn(offset_m, tool[YAW]), ColorRGBA(r=0.1, g=0.8, b=0.2, a=1.0)),
        "force": (pose_to_matrix(tool) @ force_n * FORCE_ARROW_M_PER_N, ColorRGBA(r=1.0, g=0.2, b=0.1, a=1.0)),
    }
    markers = [
        Marker(
            header=header,
            ns=name,
            type=Marker.ARROW,
            points=[to_point(tool[POSITION]), to_point(tool[POSITION] + vector)],
            scale=Vector3(x=0.002, y=0.004),
            color=colour,
        )
        for name, (vector, colour) in arrows.items()
    ]
    return MarkerArray(markers=markers)
