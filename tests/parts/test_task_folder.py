"""A task folder wherever a task's name goes."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from assemblies import peg, write

from pace_core.bundle import find_bundle, limits_for, load_bundle
from pace_core.errors import PaceError
from pace_core.guard import Limits
from pace_core.networks.loading import load_actor, load_encoder
from pace_core.rig import Rig
from pace_core.task import TASKS, find_task
from pace_sim.episode import evaluation_episode
from pace_sim.looks import FINISHES
from pace_sim.simulator import make_simulator
from pace_training.pipeline import train
from pace_training.recipes import resolve_recipe
from pace_training.run import Settings

TINY = [
    *(
        f"{stage}.ppo.{each}"
        for stage in ("expert", "policy")
        for each in ("iterations=1", "environments=2", "horizon=4")
    ),
    "demonstrations.episodes=5",
    "pretraining.steps=2",
    "pretraining.clips=2",
    "policy.seat_steps=2",
    "policy.validation_episodes=1",
]


def edited(source, folder, **lines):
    """A copy in which each key's first line is replaced."""
    shutil.copytree(source, folder)
    rows = (folder / "task.yaml").read_text().splitlines()
    for key, text in lines.items():
        rows[next(index for index, row in enumerate(rows) if row.strip().startswith(f"{key}:"))] = text
    (folder / "task.yaml").write_text("\n".join(rows))
    return str(folder)


def run_training(task_text, folder):
    train(folder, Settings.of(find_task(task_text), resolve_recipe("fast", TINY)), start=find_bundle("JointAssemble"))
    return folder / "bundle"


@pytest.fixture(scope="module")
def trained(tenon_folder, tmp_path_factory):
    """The task's folder and its bundle."""
    folder = tmp_path_factory.mktemp("trained")
    task_text = edited(tenon_folder, folder / "task", time_limit_s="time_limit_s: 2", force_limit_n="force_limit_n: 24")
    return task_text, run_training(task_text, folder / "run")


def test_the_command_imports_parts_of_one_size_once_it_is_told_the_clearance(tmp_path):
    held, fixed = write(tmp_path / "my parts", peg(0, 16, 16))
    words = [sys.executable, "-m", "pace_cli", "parts", "import", "--held", held, "--fixed", fixed, "--json"]
    done = subprocess.run(
        [*words, "--out", tmp_path / "my peg", "--clearance", "0.2mm"], capture_output=True, text=True
    )
    result = json.loads(done.stdout)
    assert result["clearance_m"] == pytest.approx(2e-4, abs=5e-6) and result["surface_error_m"] < 5e-5
    assert (result["travel_m"], result["yaw_symmetry"], result["scripted_seated"]) == (0.012, 0, True)
    assert find_task(result["task"]).name == "my_peg" and (tmp_path / "my peg" / "preview.png").exists()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ({"force_limit_n": "force_limit: 20"}, "unknown key force_limit; did you mean force_limit_n"),
        ({"colour": "  color: red"}, "unknown key held.color; did you mean colour"),
        ({"colour": "  colour: #ff0000"}, 'write colour: "#ff0000"'),
        ({"colour": "  colour: reddish"}, "'reddish' is no colour"),
        ({"tip_offset_m": "tip_offset_m: 35"}, "tip_offset_m: .* less than"),
        ({"force_limit_n": "force_limit_n: 60"}, "force_limit_n: .* 30"),
    ],
)
def test_a_mistake_in_the_task_file_is_named(tenon_folder, tmp_path, lines, message):
    with pytest.raises(PaceError, match=message):
        find_task(edited(tenon_folder, tmp_path / "task", **lines))


def test_colour_and_finish_narrow_the_looks_of_that_part_alone(tenon_folder, tmp_path):
    task = find_task(edited(tenon_folder, tmp_path / "task", colour="\tcolour: Red", finish="\tfinish:\u00a0Matte"))
    looks = [evaluation_episode(task, Rig(), 0, index).optics.looks for index in range(30)]
    colours, gloss = (np.array([getattr(each, name) for each in looks]) for name in ("colours", "gloss"))
    held, fixed = FINISHES.index("held"), FINISHES.index("fixed")
    assert colours[:, held, 0].min() > 0.6 and colours[:, held, 1:].max() < 0.05 and gloss[:, held].max() <= 0.1
    assert colours[:, fixed, 1].max() > 0.6 and gloss[:, fixed].max() > 0.5


def test_training_refuses_a_grasp_whose_fingers_hit_the_fixed_part(tenon_folder, tmp_path):
    with pytest.raises(PaceError, match=r"scripted insertion.* \d\.\d mm from the seat"):
        run_training(edited(tenon_folder, tmp_path / "task", tip_offset_m="tip_offset_m: 0.017"), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_shipped_tasks_keep_the_usual_limits_and_long_travels_get_room():
    assert all(limits_for(task) == Limits() for task in TASKS)
    assert limits_for(TASKS[0].model_copy(update={"travel_m": 0.07})).workspace_low_m[2] < -0.1


def test_a_warm_start_begins_with_the_other_bundles_weights(trained):
    start, bundle = find_bundle("JointAssemble"), load_bundle(trained[1])
    assert bundle.manifest.provenance.started_from == start.id
    assert torch.allclose(load_encoder(bundle).offset_head.weight, load_encoder(start).offset_head.weight, atol=1e-3)
    assert torch.allclose(load_actor(bundle).act[-1].weight, load_actor(start).act[-1].weight, atol=1e-2)


def test_a_robot_needs_only_the_bundle_and_a_simulator_the_folder_too(trained):
    bundle = find_bundle("task", trained[1])
    assert bundle.limits.force_n == pytest.approx(24) and trained[0] not in (trained[1] / "manifest.json").read_text()
    with pytest.raises(PaceError, match="name the task's folder"):
        make_simulator("mujoco", bundle.task, bundle.rig)
    with pytest.raises(PaceError, match="no bundle ships for task"):
        find_bundle(trained[0])
    with pytest.raises(PaceError, match="is for task, not PegInsert"):
        find_bundle("PegInsert", trained[1])


def test_a_moved_folder_works_and_resumes_and_may_lower_the_force(trained, tmp_path):
    assert run_training(edited(trained[0], tmp_path / "moved"), trained[1].parent) == trained[1]
    bundle = find_bundle(edited(trained[0], tmp_path / "gentler", force_limit_n="force_limit_n: 18"), trained[1])
    assert bundle.limits.force_n == pytest.approx(18) and bundle.id == load_bundle(trained[1]).id
    make_simulator("mujoco", bundle.task, bundle.rig).close()


def test_a_folder_that_changed_since_training_is_refused(trained, tmp_path):
    with pytest.raises(PaceError, match=r"trained with tip_offset_m 0\.035, .* now has 0\.04"):
        find_bundle(edited(trained[0], tmp_path / "regrasped", tip_offset_m="tip_offset_m: 0.04"), trained[1])
    geometry = shutil.copytree(trained[0], tmp_path / "reshaped") / "geometry.safetensors"
    geometry.write_bytes(geometry.read_bytes()[:-1] + b"\x01")
    with pytest.raises(PaceError, match="other geometry"):
        find_bundle(str(geometry.parent), trained[1])
