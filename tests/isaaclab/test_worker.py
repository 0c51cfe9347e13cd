import contextlib
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from pace_core.errors import PaceError
from pace_core.kinematics import tool_pose
from pace_core.rig import Rig
from pace_core.task import TASKS
from pace_sim.episode import evaluation_episode
from pace_sim.perturbations import parse_perturbations
from pace_sim.simulator import make_simulator

RIG, PEG = Rig(), TASKS[0]


def started(perturb=""):
    perturbations = parse_perturbations(perturb)
    simulator = make_simulator("isaaclab", PEG, RIG, perturbations=perturbations)
    simulator.reset([0], [evaluation_episode(PEG, RIG, 900, 0, perturbations)])
    return simulator


def test_the_next_simulator_takes_over_the_worker_and_repeats_an_episode():
    def press():
        simulator = started()
        simulator.command(tool_pose(simulator.configurations()[:, :7], RIG) - np.array([0, 0, 0.05, 0, 0, 0]))
        simulator.advance(450)
        simulator.close()
        assert simulator.truth().force_n[0] > 5
        return simulator.engine.worker.process.pid, simulator.truth().tip_m

    (first_pid, first_tip), (second_pid, second_tip) = press(), press()
    assert first_pid == second_pid
    np.testing.assert_allclose(first_tip, second_tip, atol=2e-5)  # PhysX keeps some of its solver's state.


def test_the_worker_opens_no_network_socket():
    simulator = started()
    simulator.frames()
    assert psutil.Process(simulator.engine.worker.process.pid).net_connections("inet") == []


def test_a_killed_worker_is_one_line_and_the_next_simulator_gets_another(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    simulator = started()
    simulator.engine.worker.process.kill()
    with pytest.raises(PaceError, match=r"\Athe Isaac Lab worker was killed by signal 9.*\.log\Z"):
        simulator.advance()
    simulator.close()
    assert started().truth().distance_m[0] > PEG.travel_m


def test_a_busy_worker_ends_when_pace_is_killed():
    script = (
        "import test_worker; simulator = test_worker.started();"
        "print(simulator.engine.worker.process.pid, flush=True); simulator.advance(300_000)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=Path(__file__).parent) as pace:
        worker = psutil.Process(int(pace.stdout.readline()))
        while pace.poll() is None and worker.cpu_percent(0.2) == 0:
            pass
        pace.kill()
    with contextlib.suppress(psutil.TimeoutExpired):
        worker.wait(10)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


@pytest.mark.skipif(shutil.which("nvidia-smi") is not None, reason="there may be a GPU")
def test_cuda_without_a_gpu_is_refused():
    with pytest.raises(PaceError, match="no CUDA device"):
        make_simulator("isaaclab", PEG, RIG, device="cuda")


@pytest.mark.parametrize("look", ["colours", "textures", "texture_widths_m", "light_directions", "light_colours"])
def test_each_drawn_look_reaches_the_picture(look):
    simulator = started()
    optics, other = simulator.episodes[0].optics, evaluation_episode(PEG, RIG, 900, 1).optics.looks
    quiet = replace(optics.looks, noise=0.0)
    pictures = []
    for looks in (quiet, replace(quiet, **{look: getattr(other, look)})):
        simulator.restyle(0, replace(optics, looks=looks))
        pictures.append(simulator.frames()[0].pixels.astype(int))
    assert np.abs(pictures[0] - pictures[1]).mean() > 0.5
