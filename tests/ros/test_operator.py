"""The operator's steps, against the stand-in robot."""

import json
import signal

import numpy as np
import pytest

from cells import PUSH_N
from guided import calibrate, doctor
from pace_cli.robot import Arguments, run
from pace_core.errors import PaceError
from pace_msgs.msg import Episode
from pace_ros import topics
from test_faults import adding

LENS = {"width": 320, "height": 240, "fx": 220, "fy": 220, "cx": 159.5, "cy": 119.5}
SMALL_IMAGES = {"cameras.wrist_left.intrinsics": LENS, "cameras.wrist_right.intrinsics": LENS}  # Quicker to render.


def robot(cell, step, *options, status=0, **hooks):
    done = cell.pace("robot", step, "--site", cell.site, "--json", *options, **hooks)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else json.loads(done.stdout)


def teach(cell, *options, pose=None):
    def answer(prompt):
        if "Guide" in prompt:
            cell.node.guide(cell.node.seated_pose() if pose is None else pose)
            cell.tick(2)

    return robot(cell, "teach", *options, answer=answer)


class Watcher:
    """Knows the truth at the end of each assembly, and can do something when one begins to press."""

    def __init__(self, cell):
        self.cell, self.seated, self.assembling, self.on_contact = cell, [], False, None
        self.outcomes = []
        cell.node.create_subscription(Episode, topics.EPISODE, self._hear, 10)

    def _hear(self, episode):
        self.assembling = episode.kind == "assemble" and not episode.outcome
        if episode.kind == "assemble" and episode.outcome:
            self.outcomes.append(episode.outcome)
            self.seated.append(bool(self.cell.node.simulator.truth().seated[0]) and not episode.fault)

    def each_tick(self, process):
        if self.assembling and self.on_contact and self.cell.node.simulator.fit().engaged[0]:
            act, self.on_contact = self.on_contact, None
            act(process)


def test_from_calibration_to_a_table_of_trials_with_mishaps_on_the_way(rehearse):
    cell = rehearse("PegInsert")
    for check in (calibrate, doctor):
        done = check(cell)
        assert done.returncode == 0, done.stderr
    assert "pace robot teach" in robot(cell, "start", status=2)
    assert teach(cell)["warnings"] == []
    assert robot(cell, "grasp")["outcome"] == "done"
    watcher = Watcher(cell)

    def trials(count, **options):
        return robot(cell, "trials", "--out", "trials", "--episodes", count, each_tick=watcher.each_tick, **options)

    # A user stop in the first trial, which the operator discards. Recovery must wait for the button.
    watcher.on_contact = lambda process: cell.robot.halt(user_stop=True)
    assert "pace robot recover" in trials(3, status=2, answer=lambda prompt: "d")
    assert "release the user stop" in robot(cell, "recover", status=2)
    cell.robot.stop_is_pressed = False
    robot(cell, "recover")

    # A reflex in the second, which counts. The target that is left in the stopped controller must never be obeyed.
    watcher.on_contact = lambda process: cell.robot.halt()
    assert "stale_joints" in trials(3, status=2)
    cell.node.simulator.place(np.array([0]), cell.robot.pose[None] + (0, 0, 0.005, 0, 0, 0), zeroed=False)
    stopped_at, sent = cell.robot.pose, len(cell.targets)
    robot(cell, "recover")
    cell.tick(8)
    assert len(cell.targets) == sent and np.linalg.norm((cell.robot.pose - stopped_at)[:3]) < 0.001

    # Ctrl-C in the third.
    watcher.on_contact = lambda process: process.send_signal(signal.SIGINT)
    trials(3, status=130)
    cell.tick(8)
    assert watcher.outcomes[-1] == "cancelled" and cell.force_n() < PUSH_N

    results = trials(3)
    assert results.items() >= {"episodes": 3, "successes": 2, "not_counted": 2, "overruled": 0}.items()
    assert results["failures"] == {"fault_stale_joints": 1}
    stored = json.loads((cell.site.parent / "trials/trials.json").read_text())["trials"]
    assert [bool(trial["judged"]) and trial["judged"]["failure"] is None for trial in stored] == watcher.seated
    evaluated = json.loads(cell.pace("eval", "--episodes", 1, "--threads", 1, "--json").stdout)
    assert results.keys() >= evaluated.keys()

    # The part is wedged: it cannot rise, and the sensor feels the pull.
    obey, height_m, pulls_n = cell.robot.receive, cell.robot.pose[2], [0.0]

    def wedged(target):
        pulls_n.append(900 * max(target[2] - height_m, 0))
        obey(np.r_[target[:2], min(target[2], height_m), target[3:]])

    cell.robot.receive = wedged
    cell.spoil(cell.drivers.wrench, lambda message: adding("force", "z", pulls_n[-1])(message))
    assert "jammed" in robot(cell, "retract", status=2)
    assert max(pulls_n) < 10 and pulls_n[-1] < 1
    cell.robot.receive = obey
    robot(cell, "retract")
    assert -cell.node.simulator.fit().offset_m[0, 2] > 0.035


def test_trials_do_not_take_the_policys_word_and_the_operator_has_the_last(rehearse):
    """The taught seat is 3 mm too deep, as if something lay in the hole."""
    cell = rehearse("PegInsert", SMALL_IMAGES)
    teach(cell)
    taught = cell.site.with_suffix(".taught.json")
    poses = json.loads(taught.read_text())
    poses["poses"]["PegInsert"]["seat"][2] -= 0.003
    taught.write_text(json.dumps(poses))
    answers = iter(["", "what", "S"])
    results = robot(cell, "trials", "--out", "trials", "--episodes", 2, answer=lambda prompt: next(answers))
    assert results.items() >= {"successes": 1, "false_done": 1, "overruled": 1}.items()
    assert "name a new folder" in robot(cell, "trials", "--out", "trials", "--seed", 1, status=2)


def test_a_part_is_fetched_from_the_nest_and_a_leaning_one_is_warned_of(rehearse):
    cell = rehearse("PegInsert", SMALL_IMAGES)
    nest = cell.node.seated_pose() + np.r_[0, 0.1, 0.01, np.radians(1), 0, 0]
    (warning,) = teach(cell, "--nest", pose=nest)["warnings"]
    assert "leans by 1.0 degrees" in warning
    cell.node.set_scene(0)
    cell.tick(5)
    path = []
    robot(cell, "grasp", each_tick=lambda process: path.append(cell.robot.pose[:3]))
    assert np.linalg.norm(path - nest[:3], axis=1).min() < 0.0015
    assert path[-1] == pytest.approx(nest[:3] + np.array([0, 0, 0.06]), abs=0.002)


def test_init_writes_a_site_file_once(tmp_path):
    run(Arguments("init", tmp_path / "cell" / "site.yaml"))
    (tmp_path / "cell" / "site.yaml").write_text("mine")
    with pytest.raises(PaceError, match="exists already"):
        run(Arguments("init", tmp_path / "cell" / "site.yaml"))
    assert (tmp_path / "cell" / "site.yaml").read_text() == "mine"
