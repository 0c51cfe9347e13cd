"""Launch arguments to node descriptions, and the choice of a private domain."""

import socket

import pytest

from pace_bringup.arguments import SimArguments, parse_arguments, split_assignments
from pace_bringup.graph import sim_graph
from pace_bringup.network import LOOPBACK_ENVIRONMENT, private_domain
from pace_core.errors import PaceError


def graph(*words):
    return {node.package: node for node in sim_graph(parse_arguments(SimArguments, split_assignments(words)))}


def test_arguments_reach_the_nodes_with_their_types():
    nodes = graph("task:=GearMesh", "bundle:=2024", "episodes:=3", "perturb:=blind,ft-bias=3")
    assert all(node.parameters.items() >= {"task": "GearMesh", "bundle": "2024"}.items() for node in nodes.values())
    assert nodes["pace_sim_bridge"].parameters.items() >= {"episodes": 3, "perturb": "blind,ft-bias=3"}.items()


def test_the_policy_learns_nothing_of_the_scene():
    plain, changed = graph(), graph("seed:=7", "perturb:=tilt")
    assert [package for package in plain if plain[package] != changed[package]] == ["pace_sim_bridge"]


@pytest.mark.parametrize(("realtime", "use_sim_time"), [("false", True), ("True", False)])
def test_one_switch_sets_the_clock(realtime, use_sim_time):
    nodes = graph(f"realtime:={realtime}")
    assert nodes["pace_encoder_node"].parameters["use_sim_time"] is use_sim_time
    assert nodes["pace_policy_node"].parameters["use_sim_time"] is use_sim_time
    assert nodes["pace_sim_bridge"].parameters["realtime"] is not use_sim_time


def test_the_recorder_runs_when_asked_and_is_stopped_last():
    assert "pace_bringup" not in graph()
    recorder = list(graph("record:=bag").values())[-1]
    assert recorder.executable == "recorder"
    assert recorder.parameters.items() >= {"record": "bag", "site": "", "use_sim_time": True}.items()


def test_every_node_gets_the_loopback_profile():
    assert all(node.environment.items() >= LOOPBACK_ENVIRONMENT.items() for node in graph("record:=bag").values())


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("episode:=3", "choose from task, bundle, episodes"),
        ("episodes=3", "name:=value"),
        ("episodes:=three", "type int"),
        ("seed:=-1", "from 0"),
        ("realtime:=maybe", "true or false"),
    ],
)
def test_a_bad_argument_says_how_to_mend_it(word, reason):
    with pytest.raises(PaceError, match=reason):
        graph(word)


def test_a_private_domain_is_not_the_users_nor_reserved_nor_occupied(monkeypatch):
    with private_domain() as users, private_domain() as occupied:
        assert users != occupied
    monkeypatch.setenv("ROS_DOMAIN_ID", str(users))
    with socket.socket(type=socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7410 + 250 * occupied))
        with private_domain() as domain:
            assert domain not in (users, occupied)
