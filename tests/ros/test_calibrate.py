"""`pace calibrate` against the stand-in robot."""

import itertools
import json
import signal

import numpy as np
import pytest

from boards import CENTRE_M, DRAWN, MASS_KG, MOVED, camera_errors, degrees_between
from guided import CALIBRATE, board_in_view, calibrate, follower
from pace_core.site import load_site
from pace_sim_bridge.stand_in.node import SENSOR_OFFSET


def test_a_moved_rig_is_found_through_mistakes_and_an_interruption(rehearse):
    cell = rehearse("PegInsert", truth=MOVED, belief=DRAWN, policy=False)
    before, prompts, shaking = cell.site.read_text(), [], False
    tremor_m = itertools.cycle([0.002, -0.002])
    with board_in_view(cell) as board:
        follow = follower(cell, board)

        def blunder(prompt):
            nonlocal shaking
            prompts.append(prompt)
            shaking = len(prompts) == 4
            typed = {3: "", 5: "d", 7: "u"}
            return typed[len(prompts)] if len(prompts) in typed else follow(prompt)

        def disturb(process):
            if shaking:
                cell.node.guide(cell.robot.pose + np.r_[next(tremor_m), 0, 0, 0, 0, 0])
            if len(prompts) == 8:
                prompts.append("interrupted")
                process.send_signal(signal.SIGINT)

        first = cell.pace(*CALIBRATE, "--site", cell.site, answer=blunder, each_tick=disturb)
    assert first.returncode == 130 and "site.poses.json" in first.stderr
    for prompt, reason in zip(prompts[3:], ["too like pose 1", "keep it still", "too few"], strict=False):
        assert reason in prompt
    assert cell.site.read_text() == before and not cell.robot.is_moving

    done = calibrate(cell)
    assert done.returncode == 0, done.stderr
    assert "Pose 1 of" not in done.stderr and "Pose 2 of" in done.stderr and not cell.robot.is_moving
    found, true, result = load_site(cell.site), cell.node.site, json.loads(done.stdout)
    error_mm, error_deg = camera_errors(*([camera.mount for camera in site.cameras.both] for site in (found, true)))
    print(f"cameras within {error_mm:.2f} mm and {error_deg:.3f} degrees; {result}")
    assert error_mm < 1 and error_deg < 0.5
    assert found.cameras.wrist_right.intrinsics == true.cameras.wrist_right.intrinsics
    assert found.force_sensor.sign == -1
    assert degrees_between(found.force_sensor.mount.rotation, true.force_sensor.mount.rotation) < 1
    assert found.payload.mass_kg == pytest.approx(MASS_KG, abs=0.08)  # The part and the cables' pull add to the hand.
    np.testing.assert_allclose(found.payload.centre_m, CENTRE_M, atol=0.005)
    np.testing.assert_allclose(result["force_offset"], -SENSOR_OFFSET, atol=0.3)
    assert found.residuals == result["residuals"] and found.residuals["reprojection_px"] < 0.5
    assert result["covered"] == []
    assert result["not_covered"][0]["do"] == f"pace train --task PegInsert --site {cell.site} --out DIR"
    assert not cell.site.with_suffix(".poses.json").exists()


def test_the_arm_never_floats_in_a_dry_run(rehearse):
    cell = rehearse("PegInsert", dry_run=True)
    done = cell.pace(*CALIBRATE, "--site", cell.site)
    assert done.returncode == 2 and "dry run" in done.stderr
    assert not cell.robot.is_moving and not cell.robot.settings
