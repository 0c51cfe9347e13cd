"""Tiny but real training runs, through the command."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from pace_core.bundle import load_bundle
from pace_core.errors import PaceError
from pace_core.task import find_task
from pace_training import pretraining
from pace_training.pipeline import train
from pace_training.recipes import resolve_recipe
from pace_training.run import Checkpoint, Settings, open_run

TINY = [
    "expert.ppo.iterations=3",
    "expert.ppo.environments=8",
    "demonstrations.episodes=5",
    "pretraining.steps=20",
    "pretraining.clips=2",
    "policy.ppo.iterations=2",
    "policy.ppo.environments=2",
    "policy.ppo.horizon=8",
    "policy.ppo.minibatches=1",
    "policy.ppo.critic_warm_up=0",
    "policy.seat_steps=20",
    "policy.validation_episodes=1",
]


def tiny(recipe="fast", *more, task="PegInsert"):
    return Settings.of(find_task(task), resolve_recipe(recipe, [*TINY, *more]))


def command(verb, *words):
    return [sys.executable, "-m", "pace_cli", verb, "--task", "PegInsert", "--json", *map(str, words)]


def kill_once_there_is(words, path):
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + 300
        while not path.exists() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        assert process.poll() is None, "the run ended before it could be killed"
        process.kill()
    assert path.exists()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run that was killed twice on its way."""
    folder = tmp_path_factory.mktemp("training") / "a run"
    words = command("train", "--out", folder, "--threads", 1, "--set", *TINY)
    kill_once_there_is(words, folder / "expert" / "checkpoint.safetensors")
    kill_once_there_is(words, folder / "encoder" / "encoder.safetensors")
    assert not (folder / "bundle").exists()
    finished = {path: path.stat().st_mtime_ns for path in folder.glob("*/*.safetensors")}
    result = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert result["validation"].keys() == {"before_ppo", "after_ppo", "chosen"}
    return folder


def test_a_killed_run_resumes_to_a_bundle_that_can_be_evaluated(run):
    words = command("eval", "--bundle", run / "bundle", "--episodes", 2)
    result = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    assert result["episodes"] == 2 == result["successes"] + sum(result["failures"].values())
    assert Settings.read(run / "settings.json") == tiny()
    assert list((run / "logs").glob("events.out.tfevents.*"))


def test_policy_training_moves_the_actor_and_leaves_the_encoder(run):
    before, after = (load_bundle(run / "policy" / name) for name in ("before_ppo", "after_ppo"))
    pretrained = load_file(run / "encoder" / "encoder.safetensors")
    for bundle in (after, load_bundle(run / "bundle")):
        np.testing.assert_equal(bundle.weights("encoder"), pretrained)
    assert not np.array_equal(before.weights("actor")["act.0.weight"], after.weights("actor")["act.0.weight"])


def test_demonstrations_are_split_80_to_20_by_trajectory(run):
    table = load_file(run / "demonstrations" / "0000.safetensors")
    training, validation = (set(table["episode"][table["validation"] == held_out]) for held_out in (False, True))
    assert len(training) == 4 and len(validation) == 1 and not training & validation


def test_pretraining_that_is_interrupted_ends_with_the_same_weights(run, tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "_CHECKPOINT_STEPS", 10)
    save = Checkpoint.save

    def save_and_stop(checkpoint, steps):
        save(checkpoint, steps)
        monkeypatch.setattr(Checkpoint, "save", save)
        raise KeyboardInterrupt

    def pretrain_in(folder):
        if not folder.exists():
            shutil.copytree(run, folder, ignore=shutil.ignore_patterns("encoder"))
        train(folder, tiny(), only="encoder")
        return load_file(folder / "encoder" / "encoder.safetensors")

    straight = pretrain_in(tmp_path / "straight")
    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        pretrain_in(tmp_path / "interrupted")
    np.testing.assert_equal(pretrain_in(tmp_path / "interrupted"), straight)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_the_paper_recipe_runs_stage_by_stage(tmp_path, device):
    small_backbone = "architecture.backbone.blocks=2", "architecture.backbone.view_size=112"
    settings = tiny("paper", *small_backbone, task="JointAssemble")
    with pytest.raises(PaceError, match="needs the stage expert"):
        train(tmp_path, settings, "encoder", device)
    for stage in ("expert", "demonstrations", "encoder", "policy"):
        assert not (tmp_path / "bundle").exists()
        train(tmp_path, settings, stage, device)
    assert load_bundle(tmp_path / "bundle").manifest.provenance.recipe["name"] == "paper"


def test_a_run_is_never_overwritten_or_shared(run, tmp_path):
    with pytest.raises(PaceError, match=r"pretraining\.steps=20, not 21"):
        train(run, tiny("fast", "pretraining.steps=21"))
    with open_run(run, tiny(), "cpu", 1), pytest.raises(PaceError, match="another"):
        train(run, tiny())
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(PaceError, match="holds other files"):
        train(tmp_path, tiny())
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
