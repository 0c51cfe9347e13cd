"""Camera messages to the core's frames, with NumPy alone."""

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from pace_core.observation import Frames
from pace_core.rig import Intrinsics

# encoding: (bytes in a pixel, where its red, green and blue are)
ENCODINGS = {
    "rgb8": (3, slice(0, 3)),
    "rgba8": (4, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "bgra8": (4, slice(2, None, -1)),
}


class UnusableImage(ValueError):
    """An image that cannot be read without guessing."""


def to_frames(image: Image, info: CameraInfo) -> Frames:
    """One RGB frame with its camera's intrinsics."""
    if image.encoding not in ENCODINGS:
        raise UnusableImage(f"encoding '{image.encoding}' is none of {', '.join(ENCODINGS)}")
    if (image.width, image.height) != (info.width, info.height):
        raise UnusableImage(f"it is {image.width}x{image.height} but camera_info says {info.width}x{info.height}")
    fx, _, cx, _, fy, cy = map(float, info.k[:6])
    if not (fx > 0 and fy > 0 and np.isfinite(info.k).all()):
        raise UnusableImage("its camera_info holds no calibration")
    depth, colours = ENCODINGS[image.encoding]
    if not 0 < image.width * depth <= image.step or not 0 < len(image.data) == image.height * image.step:
        raise UnusableImage(f"{len(image.data)} bytes in rows of {image.step} do not fit its size")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    pixels = rows[:, : image.width * depth].reshape(1, image.height, image.width, depth)[..., colours]
    intrinsics = Intrinsics(width=info.width, height=info.height, fx=fx, fy=fy, cx=cx, cy=cy)
    return Frames(np.ascontiguousarray(pixels), intrinsics)
