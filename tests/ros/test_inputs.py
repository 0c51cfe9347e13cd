"""The forms in which real drivers send the same readings."""

import array
import math

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image
from visualization_msgs.msg import MarkerArray

from pace_ros import topics
from pace_ros.images import UnusableImage, to_frames

INFO = CameraInfo(width=2, height=2, k=[100.0, 0, 0.5, 0, 101.0, 0.5, 0, 0, 1])
RGB = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)


def as_bgr8(message):
    pixels = np.frombuffer(message.data, np.uint8).reshape(-1, 3)
    message.data, message.encoding = array.array("B", pixels[:, ::-1].tobytes()), "bgr8"
    return message


def shuffled_with_fingers(message):
    names, positions = [*message.name, "finger1", "finger2"], [*message.position, 0.01, math.nan]
    order = [7, 0, 3, 8, 6, 1, 5, 2, 4]
    message.name, message.position = [names[i] for i in order], [positions[i] for i in order]
    message.effort = [math.nan] * len(order)
    return message


def test_bgr8_and_shuffled_joints_give_the_very_same_episode(start_cell):
    def episode(cell):
        cell.new_scene(0)
        cell.send_goal()
        assert cell.result(within_ticks=151).outcome == "done"
        cell.tick()
        return cell.targets

    plain, odd = start_cell(), start_cell()
    odd.spoil(odd.node.drivers.joints, shuffled_with_fingers)
    for publisher in odd.node.drivers.images:
        odd.spoil(publisher, as_bgr8)
    markers = []
    odd.node.create_subscription(MarkerArray, topics.MARKERS, markers.append, 1)
    assert episode(plain) == episode(odd)
    assert {marker.ns for marker in markers[-1].markers} == {"target", "predicted_seat", "force"}


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("rgba8", np.dstack([RGB, RGB[..., 0]])),
        ("bgra8", np.dstack([RGB[..., ::-1], RGB[..., 0]])),
    ],
)
def test_padded_rows_of_each_encoding_become_rgb(encoding, pixels):
    rows = np.pad(pixels.reshape(2, -1), ((0, 0), (0, 3)), constant_values=255)
    frames = to_frames(Image(width=2, height=2, encoding=encoding, step=rows.shape[1], data=rows.tobytes()), INFO)
    assert np.array_equal(frames.pixels[0], RGB)
    assert (frames.intrinsics.fx, frames.intrinsics.fy) == (100, 101)


@pytest.mark.parametrize(
    ("changes", "info", "reason"),
    [
        ({"encoding": "yuv422"}, INFO, "encoding"),
        ({"data": RGB.tobytes()[:-1]}, INFO, "do not fit"),
        ({"width": 1}, INFO, "camera_info says"),
        ({}, CameraInfo(width=2, height=2), "no calibration"),
    ],
)
def test_an_image_that_needs_a_guess_is_refused(changes, info, reason):
    fields = {"width": 2, "height": 2, "encoding": "rgb8", "step": 6, "data": RGB.tobytes()}
    with pytest.raises(UnusableImage, match=reason):
        to_frames(Image(**fields | changes), info)
