import numpy as np
import pytest

from pace_core.errors import PaceError
from pace_core.observation import Frames, Samples, cut_views, proprioception, view_window, wrench_window
from pace_core.rig import Intrinsics, Rig
from pace_core.task import TASKS

RIG = Rig()


def sampled(rate_hz, channels):
    times_s = np.arange(-round(0.25 * rate_hz), 1) / rate_hz
    return Samples(times_s, np.sin(7 * times_s[:, None] + np.arange(channels))[None])


def test_a_slow_and_a_fast_sensor_give_the_same_observation():
    np.testing.assert_allclose(wrench_window(sampled(250, 6), RIG), wrench_window(sampled(2000, 6), RIG), atol=2e-3)
    np.testing.assert_allclose(proprioception(sampled(250, 7)), proprioception(sampled(1000, 7)), atol=0.02)


def test_joint_speed_is_the_slope_of_the_angles():
    times_s = np.arange(-60, 1) / 300 - 0.004
    proprio = proprioception(Samples(times_s, (times_s[:, None] * np.arange(7))[None]))
    np.testing.assert_allclose(proprio[0, 7:], np.arange(7), rtol=1e-5)


def picture(lens):
    """A pattern that is fixed in space, whatever the lens."""
    x, y = np.meshgrid((np.arange(lens.width) - lens.cx) / lens.fx, (np.arange(lens.height) - lens.cy) / lens.fy)
    return Frames((127 + 120 * np.sin(np.stack([9 * x, 9 * y, 5 * (x + y)], -1))).astype(np.uint8)[None], lens)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_any_image_size_and_its_own_cut_give_the_same_view(task):
    usual = RIG.cameras[0].intrinsics
    views = cut_views((picture(usual),) * 2, task, RIG, 112).astype(int)
    large = Intrinsics(width=1280, height=720, fx=653.8, fy=653.1, cx=633.2, cy=362.9)
    assert np.abs(cut_views((picture(large),) * 2, task, RIG, 112) - views).mean() < 2
    cuts = tuple(picture(view_window(task, camera, usual)[2]) for camera in RIG.cameras)
    np.testing.assert_array_equal(cut_views(cuts, task, RIG, 112), views)


@pytest.mark.parametrize(
    ("width", "height", "focal_px"),
    [(640, 480, 436), (848, 480, 433), (480, 270, 245), (400, 400, 330), (480, 640, 436)],
)
def test_any_aspect_and_image_centre_give_the_same_view(width, height, focal_px):
    lens = Intrinsics(width=width, height=height, fx=focal_px, fy=focal_px * 1.01, cx=width / 2 + 9, cy=height / 2 - 6)
    ours, theirs = (cut_views((picture(each),) * 2, TASKS[0], RIG, 112) for each in (RIG.cameras[0].intrinsics, lens))
    assert np.abs(ours.astype(int) - theirs).mean() < 2


def test_a_lens_that_is_too_narrow_is_refused():
    narrow = picture(Intrinsics(width=320, height=240, fx=900, fy=900, cx=160, cy=120))
    with pytest.raises(PaceError, match="field of view"):
        cut_views((narrow, narrow), TASKS[0], RIG, 112)
