"""The side of the Isaac Lab back end that runs without Isaac Lab."""

import io
import tempfile
from dataclasses import asdict

import numpy as np
import psutil
import pytest

from pace_core.errors import PaceError
from pace_core.rig import Rig
from pace_core.task import find_task
from pace_sim.episode import evaluation_episode
from pace_sim.isaaclab_backend import process
from pace_sim.isaaclab_backend.wire import Order, encode, receive
from pace_sim.parts import assembly_of
from pace_sim.perturbations import parse_perturbations
from pace_sim.simulator import make_engine

RIG, GEAR = Rig(), find_task("GearMesh")


@pytest.fixture
def interpreter(tmp_path, monkeypatch):
    """Puts a shell script in the place of Isaac Lab's Python."""

    def install(script):
        path = tmp_path / "python"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv(process.PYTHON_VARIABLE, str(path))

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return install


def test_messages_arrive_exactly_and_one_at_a_time():
    episode = evaluation_episode(GEAR, RIG, 0, 0, parse_perturbations("background,lighting"))
    order = Order(GEAR, RIG, assembly_of(GEAR), 3, 1, False, "cpu")
    stream = io.BytesIO(encode([episode, np.eye(3)[::-1, :2]]) + encode(order))
    (received, array), received_order = receive(stream), receive(stream)
    np.testing.assert_equal(asdict(received), asdict(episode))
    np.testing.assert_equal(array, np.eye(3)[::-1, :2])
    np.testing.assert_equal(asdict(received_order), asdict(order))


@pytest.mark.parametrize("length", [0, 10, -1])
def test_a_message_cut_short_is_not_taken_for_a_whole_one(length):
    with pytest.raises(EOFError):
        receive(io.BytesIO(encode(np.ones(4))[:length]))


@pytest.mark.parametrize(("named", "mend"), [("", "./pace exec --isaaclab"), ("/no/such/python", "no program")])
def test_a_missing_isaac_lab_is_named_with_its_mend(monkeypatch, named, mend):
    monkeypatch.setenv(process.PYTHON_VARIABLE, named)
    with pytest.raises(PaceError, match=mend):
        make_engine("isaaclab", GEAR, RIG)


def test_a_worker_that_cannot_start_is_reported_with_its_last_words_and_its_log(interpreter, tmp_path):
    interpreter("echo Traceback; echo No module named isaaclab >&2; exit 3")
    with pytest.raises(PaceError, match="status 3 after printing 'No module named isaaclab'") as caught:
        make_engine("isaaclab", GEAR, RIG)
    [log] = tmp_path.glob("*.log")
    assert str(log) in str(caught.value) and "Traceback" in log.read_text()


def test_a_silent_worker_is_given_up_and_ended(interpreter, monkeypatch):
    interpreter("exec sleep 600")
    monkeypatch.setattr(process, "REPLY_DEADLINE_S", 0.2)
    worker = process.Worker(threads=1)
    with pytest.raises(PaceError, match="stopped answering"):
        worker.call("run")
    assert not psutil.pid_exists(worker.process.pid)
