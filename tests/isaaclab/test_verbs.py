"""`--backend isaaclab` through the command."""

import json
import subprocess
import sys

from pace_core.bundle import load_bundle

SHORT = [
    "expert.ppo.iterations=2",
    "expert.ppo.environments=4",
    "demonstrations.episodes=5",
    "pretraining.steps=10",
    "pretraining.clips=2",
    "policy.ppo.iterations=1",
    "policy.ppo.environments=2",
    "policy.ppo.horizon=8",
    "policy.ppo.minibatches=1",
    "policy.ppo.critic_warm_up=0",
    "policy.seat_steps=10",
    "policy.validation_episodes=1",
]


def pace(*words):
    command = [sys.executable, "-m", "pace_cli", words[0], "--backend", "isaaclab", "--json", *map(str, words[1:])]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=1800, check=True).stdout)


def test_a_short_training_run_ends_in_a_bundle(tmp_path):
    result = pace("train", "--task", "PegInsert", "--out", tmp_path, "--threads", 1, "--set", *SHORT)
    assert result["validation"]["after_ppo"]["episodes"] == 1
    assert load_bundle(tmp_path / "bundle").manifest.provenance.backend == "isaaclab"


def test_the_shipped_peg_bundle_assembles_through_the_ros_graph(tmp_path):
    result = pace("demo", "--episodes", 1, "--seed", 900, "--video", tmp_path / "demo.mp4")
    assert (result["backend"], result["successes"]) == ("isaaclab", 1)
    assert (tmp_path / "demo.mp4").stat().st_size > 10_000
