"""The Gymnasium environment, through Isaac Lab's own tools."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import pace_core
import pace_sim
from pace_sim.isaaclab_backend.process import find_python


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folders = os.pathsep.join(str(Path(package.__file__).parents[1]) for package in (pace_core, pace_sim))
    output = subprocess.run(
        [find_python(), Path(__file__).with_name("use_environment.py")],
        env=os.environ | {"PYTHONPATH": folders},
        cwd=tmp_path_factory.mktemp("user"),
        stdout=subprocess.PIPE,
        text=True,
        timeout=900,
        check=True,
    ).stdout
    return json.loads(next(line for line in reversed(output.splitlines()) if line.startswith("{")))


def test_a_scripted_policy_succeeds_and_is_rewarded(report):
    assert all(report["succeeded"])
    assert min(report["returns"]) > 2


def test_camera_observations_lie_in_their_space_and_follow_the_seed(report):
    assert report["in_space"] and report["same_seed_same_view"] and not report["other_seed_same_view"]


def test_rsl_rl_trains_on_it(report):
    assert 0 < report["weight_change"] < float("inf")
