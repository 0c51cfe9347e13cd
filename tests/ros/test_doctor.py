"""`pace doctor` against the stand-in robot, and the checks that no stand-in can fail."""

import json
import os
import subprocess
import sys
from collections import deque
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import Image, JointState

from cells import write_site
from guided import doctor, infos
from pace_bringup.operator.doctor import motion
from pace_bringup.operator.doctor.computer import KERNEL, SUCCESS_RATE, kernel_check, success_rate_check
from pace_bringup.operator.doctor.inputs import FORCE, force_content, timing_check
from pace_bringup.operator.senses import Record
from pace_core.errors import PaceError
from pace_core.files import cache_folder
from pace_core.site import load_site
from pace_ros import topics
from pace_ros.geometry import wrench_message, wrench_row


def findings(done, status):
    return {each["name"]: each["detail"] for each in json.loads(done.stdout)["checks"] if each["status"] == status}


def test_a_healthy_cell_passes_and_holds_as_before(rehearse):
    cell = rehearse("PegInsert")
    earlier = cell.site.parent / "runs/doctor-1/views.png"
    earlier.parent.mkdir(parents=True)
    earlier.write_text("kept")
    done = doctor(cell)
    assert (done.returncode, findings(done, "failed")) == (0, {})
    assert findings(done, "not run").keys() == {KERNEL}
    assert findings(done, "passed").keys() >= {*motion.NAMES, SUCCESS_RATE, FORCE, topics.WRENCH, "bundle"}
    assert cell.robot.is_active(topics.IMPEDANCE_CONTROLLER) and cell.targets == []
    height, width, _ = cv2.imread(str(earlier.parent.with_name("doctor-2") / "views.png")).shape
    assert width > 1.5 * height and earlier.read_text() == "kept"  # Two rows of three pictures.


def test_swapped_cameras_a_negated_force_torque_in_n_mm_and_a_wrong_payload_are_each_named(rehearse):
    cell = rehearse("PegInsert", belief={"payload.mass_kg": 1.4}, policy=False)
    for left, right in (cell.drivers.images, infos(cell)):
        left.publish, right.publish = right.publish, left.publish
    scale = -np.repeat([1, 1000], 3)
    cell.spoil(cell.drivers.wrench, lambda each: wrench_message(each.header, (wrench_row(each) * scale).tolist()))
    done = doctor(cell)
    failed = findings(done, "failed")
    causes = {
        motion.MOUNTS: "swapped",
        motion.FRAME: "negated",
        motion.TORQUE: "N mm",
        FORCE: "N mm",
        motion.PAYLOAD: "site file says 1.40",
    }
    assert done.returncode == 1 and failed.keys() == causes.keys()
    assert all(cause in failed[name] for name, cause in causes.items())
    assert "idle" in findings(done, "not run")[SUCCESS_RATE] and not cell.robot.is_moving


def test_a_silent_topic_and_other_faults_of_the_drivers_are_each_named(rehearse):
    cell = rehearse("PegInsert", belief={"fixture_m": [0.55, 0.15, 0.05]}, policy=False)
    cell.spoil(cell.drivers.wrench, lambda _: None)
    cell.spoil(cell.drivers.images[0], lambda image: setattr(image, "encoding", "yuv422") or image)
    cell.node.destroy_publisher(cell.drivers.images[1])
    cell.drivers.images[1] = cell.node.create_publisher(Image, topics.image("wrist_right"), topics.NEWEST_SAMPLE)
    cell.node.create_publisher(JointState, topics.JOINT_STATES, 1)
    done = cell.pace("doctor", "--site", cell.site, "--no-guide", "--watch-s", 1, "--json")
    failed = findings(done, "failed")
    causes = {
        topics.WRENCH: "silent",
        "wrist_left image": "yuv422",
        topics.image("wrist_right"): "best effort",
        topics.JOINT_STATES: "both publish",
        "bundle": "pace train",
    }
    assert done.returncode == 1 and failed.keys() == causes.keys()
    assert all(cause in failed[name] for name, cause in causes.items())
    assert findings(done, "not run").keys() >= {*motion.NAMES, FORCE} and not cell.robot.settings


def test_without_a_site_file_or_a_graph_it_checks_the_install_and_says_how_to_go_on(
    shipped_bundle, new_context, tmp_path
):
    def alone():
        changes = {
            "HOME": tmp_path,
            "XDG_CACHE_HOME": cache_folder().parent,
            "ROS_DOMAIN_ID": new_context().get_domain_id(),
        }
        environment = os.environ | {name: str(value) for name, value in changes.items()}
        command = [sys.executable, "-m", "pace_cli", "doctor", "--json"]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)

    done = alone()
    assert done.returncode == 0 and "pace robot init" in findings(done, "not run")["site file"]
    assert findings(done, "passed").keys() == {"ROS 2", "shipped bundles", "networks", "simulator"}
    (tmp_path / ".config/pace").mkdir(parents=True)
    write_site(tmp_path / ".config/pace/site.yaml")
    done = alone()
    failed = findings(done, "failed")
    assert done.returncode == 1 and "pace up real" in failed["graph"] and "robot.address" in failed["drivers"]


def record(times_s, age_s=0.002, skew_s=0.0):
    return Record(deque(), [round(each * 1e9) for each in times_s], [age_s], [skew_s])


@pytest.mark.parametrize(
    ("seen", "cause"),
    [
        (record(np.arange(0, 2, 1 / 30)), "30 Hz, and 200"),
        (record([1.0]), "0 Hz"),
        (record(np.arange(0, 2, 0.001), age_s=0.08), "80 ms old"),
        (record(np.arange(0, 2, 0.001), skew_s=4260), "+4260"),
        (record(np.r_[0:1:0.001, 1.1:2:0.001]), "paused for 101 ms"),
    ],
)
def test_slow_late_skewed_and_halting_topics_fail(seen, cause):
    check = timing_check("topic", seen, least_hz=200, oldest_s=0.05)
    assert check.status == "failed" and cause in check.detail


@pytest.mark.parametrize(
    ("reading", "noise_n", "cause"),
    [(5, 0, "repeats one reading"), (5, 2, "varies by"), (125, 0.1, "end of its rating"), (5e6, 1e5, "not counts")],
)
def test_a_frozen_shaken_saturated_or_unscaled_force_fails(tmp_path, reading, noise_n, cause):
    wrenches = np.c_[np.random.default_rng(0).normal(reading, noise_n, (500, 3)), np.zeros((500, 3))]
    with pytest.raises(PaceError, match=cause):
        force_content(record(np.arange(500) / 1000), wrenches, load_site(write_site(tmp_path / "site.yaml")))


def test_the_kernel_must_be_real_time_and_open_to_this_user(monkeypatch, tmp_path):
    def check(version, set_scheduler=lambda *_: None):
        monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release="6.8", version=version))
        monkeypatch.setattr(os, "sched_setscheduler", set_scheduler)
        return kernel_check(tmp_path / "realtime")

    def forbidden(*_):
        raise PermissionError

    assert check("#1 SMP PREEMPT_DYNAMIC").status == "failed"
    assert check("#1 SMP PREEMPT_RT").status == "passed"
    assert "rtprio" in check("#1 SMP PREEMPT_RT", forbidden).detail
    (tmp_path / "realtime").write_text("1\n")
    assert check("#1 SMP").status == "passed"


def test_lost_commands_fail_whether_they_are_steady_or_come_at_once():
    statuses = [success_rate_check(rates).status for rates in ([1, 0.99], [0.97] * 50, [1] * 99 + [0.8], [])]
    assert statuses == ["passed", "failed", "failed", "not run"]
