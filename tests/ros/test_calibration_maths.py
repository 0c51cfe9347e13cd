"""What calibrate and doctor make of poses, from drawn images of the board and with no graph."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from boards import CENTRE_M, DRAWN, MASS_KG, MOVED, SQUARE_M, camera_errors, captures_of, degrees_between
from cells import write_site
from pace_bringup.operator.calibration import board
from pace_bringup.operator.calibration.payload import fit_payload
from pace_bringup.operator.calibration.poses import FULL_PLAN, QUICK_PLAN, Request, gravity_shortfall, shortfall
from pace_bringup.operator.calibration.procedure import coverage
from pace_bringup.operator.calibration.solution import solve
from pace_bringup.operator.calibration.store import PoseStore
from pace_bringup.operator.doctor import motion
from pace_core.errors import PaceError
from pace_core.rig import Intrinsics, Rig
from pace_core.site import load_site
from pace_core.task import TASKS


@pytest.fixture(scope="module")
def site_with(tmp_path_factory):
    return lambda changes=(): load_site(write_site(tmp_path_factory.mktemp("site") / "site.yaml", changes))


@pytest.fixture(scope="module")
def moved(site_with):
    return site_with(MOVED)


@pytest.fixture(scope="module")
def drawn(site_with):
    return site_with(DRAWN).rig


@pytest.fixture(scope="module")
def captures(moved):
    return captures_of(moved, FULL_PLAN)


@pytest.fixture(scope="module")
def usual_captures(site_with):
    return captures_of(site_with(), QUICK_PLAN)


def changed(capture, **changes):
    return capture.model_copy(update=changes)


def swapped(captures):
    return [changed(each, sightings=each.sightings[::-1], lenses=each.lenses[::-1]) for each in captures]


def scaled(force, torque):
    return lambda captures: [changed(each, wrench=each.wrench * np.repeat([force, torque], 3)) for each in captures]


def jolted(captures, indices, field, size):
    rng = np.random.default_rng(0)
    return [
        changed(each, **{field: tuple(rng.normal(getattr(each, field), size))}) if index in indices else each
        for index, each in enumerate(captures)
    ]


def errors(solution, site):
    return camera_errors(solution.cameras.mounts, [camera.mount for camera in site.rig.cameras])


def test_the_printed_board_is_at_true_scale(tmp_path):
    board.write_board(tmp_path / "board.png")
    page = cv2.imread(str(tmp_path / "board.png"))
    dots_per_m = page.shape[1] / 0.297
    assert page.shape[0] / dots_per_m == pytest.approx(0.21, abs=1e-4)
    from_a_metre = Intrinsics(width=page.shape[1], height=page.shape[0], fx=dots_per_m, fy=dots_per_m, cx=0, cy=0)
    seen = board.find_board(page, from_a_metre, np.zeros(5))
    assert len(seen.ids) == 54
    assert np.ptp(np.array(seen.rays) - seen.corners_m(0.025)[:, :2], axis=0).max() < 2e-4
    with pytest.raises(PaceError, match="exists already"):
        board.write_board(tmp_path / "board.png")


@pytest.mark.parametrize(
    ("words", "cause"), [([], "--board"), (["--square-mm", "243"], "one square"), (["--board", "a.doc"], ".pdf")]
)
def test_a_mistake_in_the_options_is_one_line(words, cause, tmp_path):
    command = [sys.executable, "-m", "pace_cli", "calibrate", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and cause in line


def test_the_moved_rig_is_as_far_from_ours_as_it_claims(moved, site_with):
    for theirs, ours in zip(moved.rig.cameras, site_with().rig.cameras, strict=True):
        assert camera_errors([theirs.mount], [ours.mount]) == pytest.approx((30, 10))


def test_an_arm_that_misreads_its_joints_a_little_still_finds_the_cameras(captures, moved, drawn):
    solution = solve(jolted(captures, range(15), "joints_rad", 3e-4), drawn, SQUARE_M)
    error_mm, error_deg = errors(solution, moved)
    print(f"cameras within {error_mm:.2f} mm and {error_deg:.3f} degrees; {solution.residuals}")
    assert error_mm < 1 and error_deg < 0.5 and solution.left_out == []
    assert error_mm / 4 < solution.residuals["camera_standard_error_mm"] < 4 * error_mm


def test_stray_poses_are_left_out(captures, moved, drawn):
    solution = solve(jolted(jolted(captures, [6], "joints_rad", 0.02), [8], "wrench", 3), drawn, SQUARE_M)
    assert solution.left_out == [7, 9] and errors(solution, moved)[0] < 0.2
    assert solution.payload.mass_kg == pytest.approx(MASS_KG, abs=0.02)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(3))
def test_any_rotation_of_the_sensor_is_told_from_its_sign(captures, moved, drawn, sign, seed):
    turn = Rotation.random(rng=seed).as_matrix()
    turned = [changed(each, wrench=sign * (np.reshape(each.wrench, (2, 3)) @ turn).ravel()) for each in captures]
    fit = fit_payload(turned, drawn)
    assert fit.sign == sign * moved.force_sensor.sign
    assert degrees_between(fit.rotation.as_matrix(), moved.force_sensor.mount.rotation @ turn) < 1
    np.testing.assert_allclose(fit.lever_m, CENTRE_M - moved.force_sensor.mount.position_m, atol=0.002)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (swapped, "swapped"),
        (scaled(1, 1000), "N mm"),
        (scaled(1, 8.85), "not in Nm"),
        (scaled(0.2248, 1), "force is not in N"),
        (scaled(1e6, 1e6), "force is not in N"),
        (scaled(0, 0), "force is not in N"),
        (scaled(-1, 1), "one of force and torque is negated"),
        (lambda captures: jolted(captures, range(15), "wrench", 1), "touch nothing"),
        (lambda captures: jolted(captures, range(15), "joints_rad", 0.01), "corners miss"),
        (lambda captures: captures[:7], "too few"),
        (lambda captures: [changed(each, sightings=(each.sightings[0], None)) for each in captures], "wrist_right saw"),
    ],
)
def test_nonsense_is_refused_by_its_cause(captures, drawn, spoil, cause):
    with pytest.raises(PaceError, match=cause):
        solve(spoil(captures), drawn, SQUARE_M)


def test_a_board_that_was_not_measured_is_noticed(captures, drawn):
    with pytest.raises(PaceError, match=r"a square is 24\.3 mm"):
        solve(captures, drawn, 0.025)


def test_poses_that_turn_about_one_axis_or_hardly_lean_are_refused(moved):
    twists = captures_of(moved, [Request(10, twist_deg=twist) for twist in range(-60, 60, 12)])
    assert "too alike for wrist_left" in shortfall(twists, moved.rig)
    assert "too alike for the force sensor" in gravity_shortfall(twists, moved.rig)


def test_kept_poses_follow_their_cameras_when_the_serials_are_exchanged(captures, site_with, tmp_path):
    def store(left, right):
        serials = {"cameras.wrist_left.serial": left, "cameras.wrist_right.serial": right}
        return PoseStore(tmp_path / "site.yaml", site_with(serials))

    store("111111", "222222").write(swapped(captures))
    assert store("222222", "111111").read() == captures
    with pytest.raises(PaceError, match="other cameras"):
        store("111111", "333333").read()


def test_the_shipped_bundles_cover_our_rig_and_none_can_cover_a_camera_that_looks_away(tmp_path):
    assert coverage(write_site(tmp_path / "site.yaml"))["covered"] == [task.name for task in TASKS]
    away = {"cameras.wrist_left.mount": {"position_m": [0.085, 0, -0.04], "xyzw": [0, 0, 0, 1]}}
    assert "aim both cameras" in coverage(write_site(tmp_path / "site.yaml", away))["not_covered"][0]["do"]


BUMPED = {"position_m": [0.085, 0.012, -0.04], "xyzw": list(map(float, Rig().cameras[0].mount.xyzw))}


@pytest.mark.parametrize(
    ("spoil", "belief", "causes"),
    [
        (list, {}, {}),
        (swapped, {}, {motion.MOUNTS: "swapped"}),
        (list, {"cameras.wrist_left.mount": BUMPED}, {motion.MOUNTS: "not where the site file says"}),
        (scaled(-1, -1), {}, {motion.FRAME: "negated"}),
        (scaled(-1, 1), {}, {motion.FRAME: "negated", motion.TORQUE: "one of force and torque"}),
        (list, {"force_sensor.mount.xyzw": [0, 0, 0, 1]}, {motion.FRAME: "turned by 45"}),
        (scaled(1, 1000), {}, {motion.TORQUE: "N mm"}),
        (list, {"payload.mass_kg": 1.2}, {motion.PAYLOAD: "says 1.20"}),
        (list, {"payload.centre_m": [0.03, 0, -0.065]}, {motion.PAYLOAD: "mm off"}),
        (lambda captures: jolted(captures, [2], "wrench", 5), {}, {motion.WEIGHT: "touch nothing"}),
    ],
)
def test_doctor_blames_each_fault_alone(usual_captures, site_with, spoil, belief, causes):
    checks = motion.motion_checks(spoil(usual_captures), site_with(belief))
    failed = {each.name: each.detail for each in checks if each.status == "failed"}
    assert failed.keys() == causes.keys() and all(cause in failed[name] for name, cause in causes.items())


def test_doctor_does_not_pass_cameras_that_it_could_not_tell_apart(usual_captures, site_with):
    upright_only = [usual_captures[0], *(changed(each, sightings=(None, None)) for each in usual_captures[1:])]
    assert next(motion.motion_checks(upright_only, site_with())).status == "not run"
