"""`pace demo` as a user runs it."""

import contextlib
import ipaddress
import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.usefixtures("shipped_bundle")

PACE = [sys.executable, "-m", "pace_cli"]
NODES = 3
DISCOVERY_GROUP = "239.255.0.1"


@contextlib.contextmanager
def running_demo(folder, *options):
    """The demo's process and its nodes' processes, once all of them have joined DDS."""
    command = [*PACE, "demo", "--json", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        try:
            deadline, nodes = time.monotonic() + 120, []
            while len(nodes) < NODES or not all(len(node.net_connections()) >= 3 for node in nodes):
                assert demo.poll() is None, demo.stderr.read()
                assert time.monotonic() < deadline, "the nodes did not start"
                time.sleep(0.1)
                nodes = psutil.Process(demo.pid).children()
            yield demo, nodes
        finally:
            demo.kill()


def survivors(nodes, wait_s):
    _, alive = psutil.wait_procs(nodes, wait_s)
    return [node for node in alive if node.status() != psutil.STATUS_ZOMBIE]


def test_the_demo_assembles_on_loopback_and_leaves_only_its_video(tmp_path):
    with running_demo(tmp_path, "--task", "peginsert", "--episodes", "2") as (demo, nodes):
        addresses = {connection.laddr.ip for node in nodes for connection in node.net_connections()}
        stdout, stderr = demo.communicate(timeout=300)
    assert demo.returncode == 0, stderr
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses - {DISCOVERY_GROUP})
    results = json.loads(stdout)
    assert results.items() >= {"task": "PegInsert", "backend": "mujoco", "episodes": 2, "successes": 2}.items()
    assert results.keys() >= {"success_interval_95", "time_median_s", "peak_force_p95_n", "false_done", "missed_done"}
    assert results["latency_p99_ms"] > 0
    assert "2/2 assembled" in stderr
    assert survivors(nodes, 0) == []
    (video,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert str(video) == results["video"]
    assert video.read_bytes()[4:8] == b"ftyp"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_demo_leaves_no_process(tmp_path, number, status):
    with running_demo(tmp_path, "--episodes", "1000") as (demo, nodes):
        demo.send_signal(number)
        _, stderr = demo.communicate(timeout=30)
    assert demo.returncode == status
    assert "Traceback" not in stderr
    assert survivors(nodes, 3) == []


def test_a_crashed_node_is_named_and_stops_the_rest(tmp_path, kill):
    with running_demo(tmp_path, "--episodes", "1000") as (demo, nodes):
        kill(next(node.pid for node in nodes if "pace_encoder_node" in node.cmdline()))
        _, stderr = demo.communicate(timeout=30)
    assert demo.returncode == 2
    assert "encoder_node was killed by SIGKILL" in stderr
    assert survivors(nodes, 0) == []


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("demo --task Nail", "PegInsert"),
        ("demo --bundle nowhere", "nowhere"),
        ("demo --backend bullet", "mujoco"),
        ("demo --episodes 0", "1 or more"),
        ("demo --video earlier.mp4", "new .mp4 file"),
        ("up sim perturb:=fog", "lighting"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(tmp_path, words, reason):
    (tmp_path / "earlier.mp4").touch()
    done = subprocess.run([*PACE, *words.split()], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert reason in line
