import json
import os
import shutil
import subprocess
import sys

import imageio_ffmpeg
import pytest

from pace_core.bundle import SHIPPED, find_bundle

RESULT_KEYS = {
    *("task", "backend", "episodes", "successes", "success_interval_95", "time_median_s", "peak_force_p95_n"),
    *("false_done", "missed_done", "failures"),
}


def pace(*words, folder=None, **environment):
    command = [sys.executable, "-m", "pace_cli", *map(str, words)]
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, env=variables, timeout=600)


def assert_refused(result, cause):
    assert (result.returncode, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    assert cause in line


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "PegInsert", tmp_path / "bundle")


def test_eval_gives_the_result_keys_a_video_and_a_plot(tmp_path):
    result = json.loads(
        pace("eval", "--task", "peginsert", "--episodes", 2, "--video", "--json", folder=tmp_path).stdout
    )
    assert result.keys() >= RESULT_KEYS and result["task"] == "PegInsert"
    [video] = tmp_path.glob("videos/*/episode-0-*.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] > 15
    assert video.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_a_blind_policy_mostly_fails():
    assert json.loads(pace("eval", "--episodes", 10, "--perturb", "blind", "--json").stdout)["successes"] <= 3


def test_bench_gives_the_inference_row_beside_its_baseline():
    [row] = json.loads(pace("bench", "--only", "inference", "--json").stdout)["rows"]
    assert row.keys() == {"name", "unit", "ours", "baseline", "baseline_name", "speedup"}
    assert row["speedup"] == pytest.approx(row["baseline"] / row["ours"], rel=0.02)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["eval", "--task", "Nail"], "unknown task 'Nail'; choose one of PegInsert"),
        (["train", "--task", "Nail", "--out", "run"], "unknown task"),
        (["train", "--task", "PegInsert", "--out", "run", "--set", "pretraining.step=1"], "mean pretraining.steps?"),
        (["train", "--task", "PegInsert", "--out", "run", "--set", "pretraining.steps=0"], "greater than 0"),
        (["eval", "--bundle", "nowhere"], "no bundle at nowhere"),
        (["eval", "--task", "GearMesh", "--bundle", SHIPPED / "PegInsert"], "is for PegInsert"),
        (["eval", "--episodes", "0"], "--episodes must be 1 or more"),
        (["eval", "--backend", "bullet"], "unknown back end"),
        (["bench", "--only", "all"], "unknown row"),
    ],
)
def test_a_mistake_in_the_options_is_one_line(words, cause, tmp_path):
    assert_refused(pace(*words, folder=tmp_path), cause)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["weights.safetensors", "manifest.json"])
def test_a_truncated_or_missing_file_in_a_bundle_is_one_line(bundle, name):
    os.truncate(bundle / name, 1000)
    assert_refused(pace("eval", "--bundle", bundle), name)
    (bundle / name).unlink()
    assert_refused(pace("eval", "--bundle", bundle), name)


def test_a_manifest_saved_on_windows_is_the_same_bundle(bundle):
    manifest = bundle / "manifest.json"
    manifest.write_text(manifest.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert find_bundle("PegInsert", bundle).id == find_bundle("PegInsert").id


def test_no_way_to_the_backbone_is_one_line(tmp_path):
    no_cache = {"XDG_CACHE_HOME": tmp_path, "HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": 1}
    assert_refused(pace("eval", **no_cache), "cannot fetch the backbone")
    assert_refused(pace("eval", **no_cache, PACE_BACKBONE=tmp_path), "must hold config.json")
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    assert_refused(pace("eval", **no_cache, PACE_BACKBONE=tmp_path), "is not that of facebook/dinov2-small")
