"""An operator who lays the board under a rehearsal's hand, and follows the prompts of `calibrate` and `doctor`."""

import array
import contextlib
import itertools
import re

import numpy as np

from boards import DISTORTION, SQUARE_M, Board, paint
from pace_bringup.operator.calibration.poses import FULL_PLAN
from pace_core.rig import CAMERA_NAMES
from pace_ros import topics

CALIBRATE = ("calibrate", "--square-mm", SQUARE_M * 1000)


def infos(cell):
    """The publishers of camera_info."""
    by_topic = {each.topic_name: each for each in cell.node.publishers}
    return [by_topic[topics.camera_info(name)] for name in CAMERA_NAMES]


@contextlib.contextmanager
def board_in_view(cell):
    """The stand-in's scene has no board, so it is painted into the images from where the cameras truly are."""
    simulator, rng = cell.node.simulator, np.random.default_rng(0)
    board, layers = Board(simulator.rig), {}

    def with_board(side, message):
        if not cell.robot.is_active(topics.GUIDING_CONTROLLER):  # Until then the hand is down at the fixture.
            return message
        eyes_m, rotations = (each[0] for each in simulator.camera_frames([0], simulator.configurations(seen=True)))
        camera, place = simulator.rig.cameras[side], np.r_[eyes_m[side], rotations[side].ravel()]
        if side not in layers or np.abs(layers[side][0] - place).max() > 2e-5:
            layers[side] = place, board.layer(eyes_m[side], rotations[side], camera.mount, camera.intrinsics)
        pixels = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3).copy()
        message.data = array.array("B", paint(pixels, layers[side][1], rng).tobytes())
        return message

    def with_distortion(message):
        message.d = DISTORTION.tolist()
        return message

    publishers = [*cell.drivers.images, *infos(cell)]
    before = [each.publish for each in publishers]
    for side in range(2):
        cell.spoil(cell.drivers.images[side], lambda message, side=side: with_board(side, message))
        cell.spoil(infos(cell)[side], with_distortion)
    try:
        yield board
    finally:
        for publisher, publish in zip(publishers, before, strict=True):
            publisher.publish = publish


def follower(cell, board):
    """Answers prompts by making the pose that each describes. At the end the hand goes back to where it was."""
    start, rng = cell.robot.pose, np.random.default_rng(1)
    prompts = itertools.count()

    def answer(prompt):
        assert next(prompts) < 3 * len(FULL_PLAN), prompt
        if asked := re.search(r"Pose \d+ of \d+: (.*)\. Enter", prompt):
            cell.node.guide(board.pose({str(each): each for each in FULL_PLAN}[asked[1]], rng))
        elif "Bring the hand upright" in prompt:
            cell.node.guide(start)

    return answer


def _follow(cell, *words):
    with board_in_view(cell) as board:
        return cell.pace(*words, "--site", cell.site, "--json", answer=follower(cell, board))


def calibrate(cell):
    """The whole of `pace calibrate --json`, finished."""
    return _follow(cell, *CALIBRATE)


def doctor(cell):
    """The whole of `pace doctor --json`, finished."""
    return _follow(cell, "doctor")
