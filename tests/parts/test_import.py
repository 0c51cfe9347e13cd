"""Importing parts: what is measured, how well the collision shapes keep it, and what is refused."""

from dataclasses import replace

import assemblies
import numpy as np
import pytest
from assemblies import bar, imported, peg, rod, tenon
from manifold3d import Manifold

from pace_core.errors import PaceError
from pace_core.rig import Rig
from pace_core.task import find_task
from pace_sim.cad.fit import find_fit
from pace_sim.cad.grasp import find_grasp
from pace_sim.cad.importing import yaw_range_deg
from pace_sim.cad.pair import Pair
from pace_sim.cad.seat import find_seat, travel_m
from pace_sim.cad.solids import MM, bounds, outline, union
from pace_sim.episode import evaluation_episode
from pace_sim.parts import assembly_of
from pace_sim.scripted import require_seated
from pace_sim.simulator import make_simulator


def measured(solids, clearance_m=None):
    """The fit, the seat and the grasp, without the slow cutting into pieces."""
    fit = find_fit(Pair(*(each.scale((MM,) * 3) for each in solids)), clearance_m, [])
    seat = find_seat(fit.pair, [])
    return fit, seat, find_grasp(seat, fit)


def collision_cut(part, height_mm):
    return outline(union(Manifold.hull_points(piece) for piece in part.pieces).slice(height_mm * MM))


@pytest.mark.parametrize(
    ("kind", "clearance_mm", "travel_mm", "symmetry", "grip_mm", "table_mm"),
    [
        ("peg", 0.3, 12, 0, 10, -4),
        ("nut", 0.25, 20, 0, 19.05, -5),
        ("tapered", 0.3, 14, 0, 12, -4),
        ("d_shaft", 0.2, 12, 1, 14, -4),
        ("two_pins", 0.3, 10, 2, 12, -3),
        ("hexagon", 0.2, 10, 6, 10.4, -4),
        ("slot", 0.25, 10, 2, 6, -4),
        ("hanging", 0.3, 12, 0, 8, -6),
        ("protruding", 0.3, 13, 0, 14, -1),
    ],
)
def test_each_kind_of_fit_is_measured(kind, clearance_mm, travel_mm, symmetry, grip_mm, table_mm):
    fit, seat, grasp = measured(getattr(assemblies, kind)())
    assert fit.clearance_m / MM == pytest.approx(clearance_mm, abs=0.015)
    assert (fit.yaw_symmetry, fit.hole_in_held) == (symmetry, kind == "nut")
    found = travel_m(seat.pair), grasp.width_m, seat.table_m, bounds(seat.pair.fixed)[0, 2]
    assert np.array(found) / MM == pytest.approx([travel_mm, grip_mm, table_mm, table_mm], abs=0.06)


@pytest.mark.parametrize(
    ("kind", "radii_mm"), [("stepped", {4: (3, 3.2), 11: (6, 6.4)}), ("nut", {1: (5, 5.25), 8: (5, 5.25)})]
)
def test_collision_shapes_keep_the_clearance(tmp_path, kind, radii_mm):
    result = imported(tmp_path, getattr(assemblies, kind)())
    parts, allowed_m = assembly_of(find_task(result["task"])), result["clearance_m"] / 4
    assert result["surface_error_m"] <= allowed_m and sum(result["pieces"].values()) < 90
    for height_mm, (pin_mm, hole_mm) in radii_mm.items():
        gap_m = collision_cut(parts.held, height_mm).distance(collision_cut(parts.fixed, height_mm))
        assert gap_m == pytest.approx((hole_mm - pin_mm) * MM, abs=allowed_m + 0.01 * MM)


def test_starts_clear_a_tower_beside_an_off_centre_hole(tmp_path):
    task = find_task(imported(tmp_path, assemblies.off_centre())["task"])
    assert task.travel_m == pytest.approx(8 * MM) and task.tip_offset_m >= 35 * MM
    episodes = [evaluation_episode(task, Rig(), 0, index) for index in range(300)]
    assert min(each.start_m[2] for each in episodes) + task.travel_m > 25 * MM


@pytest.mark.parametrize("symmetry", [1, 2, 3, 6, 40])
def test_the_wrist_reaches_every_start(tenon_folder, symmetry):
    task = find_task(str(tenon_folder)).model_copy(update={"yaw_symmetry": symmetry})
    task = task.model_copy(update={"fixed_yaw_range_rad": np.radians(yaw_range_deg(task))})
    episodes = [evaluation_episode(task, Rig(), 0, index) for index in range(60)]
    simulator = make_simulator("mujoco", task, Rig(), len(episodes))
    simulator.reset(range(len(episodes)), episodes)
    assert np.abs(simulator.configurations()[:, 6]).max() < 2.95
    assert not any(each.mesh_phase_rad for each in episodes)


def test_a_scripted_insertion_seats_an_imported_part(backend, tenon_folder):
    require_seated(find_task(str(tenon_folder)), Rig(), backend)


def test_a_part_in_the_corner_of_a_loose_hole_is_seated(tenon_folder):
    task = find_task(str(tenon_folder))
    assert task.play_m == pytest.approx(0.3 * np.sqrt(2) * MM, abs=0.03 * MM)
    simulator = make_simulator("mujoco", task, Rig())
    episode = evaluation_episode(task, Rig(), 0, 0)
    for aside_mm, distance_mm in ((0.3, 0), (2, 2 * np.sqrt(2) - 0.42)):
        start_m = np.array([aside_mm * MM, aside_mm * MM, -task.travel_m])
        simulator.reset([0], [replace(episode, start_m=start_m)])
        assert simulator.truth().distance_m[0] / MM == pytest.approx(distance_mm, abs=0.05)


@pytest.mark.parametrize("sides", [(24, 24), (20, 26), None], ids=["same facets", "other facets", "square"])
def test_parts_of_one_size_need_a_clearance(sides):
    solids = peg(0, *sides) if sides else tenon(0)
    with pytest.raises(PaceError, match=r"same nominal size.*--clearance"):
        measured(solids)
    fit, _, _ = measured(solids, clearance_m=0.1 * MM)
    assert fit.clearance_m == pytest.approx(0.1 * MM, abs=0.005 * MM)
    assert fit.pair.held.volume() == pytest.approx(solids[0].volume() * MM**3)
    assert fit.yaw_symmetry == (0 if sides else 4)


def test_a_pin_left_against_the_wall_is_centred():
    held, fixed = peg()
    assert measured((held.translate((0.299, 0, 0)), fixed))[0].clearance_m == pytest.approx(0.3 * MM, abs=0.02 * MM)


def test_another_axis_is_suggested_and_works(tmp_path):
    lying = [each.rotate((90, 0, 0)) for each in tenon()]
    with pytest.raises(PaceError, match="--axis=-y"):
        imported(tmp_path, lying)
    result = imported(tmp_path, lying, axis="-y")
    assert (result["travel_m"], result["yaw_symmetry"]) == (0.01, 4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: peg(-0.3), r"overlap by 0\.3\d mm at \(-?\d\.\d, -?\d\.\d, 6\.0\) mm"),
        (lambda: (peg()[0].translate((0, 0, -2)), peg()[1]), r"overlap by 2\.00 mm at \(0\.0, 0\.0, -1\.0\) mm"),
        (lambda: (peg()[0].translate((0, 0, -0.4)), peg()[1]), r"overlap by 0\.40 mm"),
        (
            lambda: (peg()[0] + rod(7, 0, 3), peg()[1] - rod(7.3, 0, 5)),
            r"cannot be pulled out.* 1\.7\d mm .* 12\.0\) mm",
        ),
        (lambda: (peg()[0].translate((0, 0, 20)), peg()[1]), r"do not enter each other.* 8\.0 mm from"),
        (lambda: (rod(5, 0, 16) + rod(45, 15, 45), peg()[1]), r"does not fit the gripper.* 1[34]\.\d mm too wide"),
        (
            lambda: (bar(3, 3, 0, 11), bar(20, 20, -4, 12) - bar(3.2, 3.2, 0, 13)),
            r"does not fit the gripper.* \d\.\d mm",
        ),
    ],
    ids=["too wide", "sunk", "slightly sunk", "undercut", "apart", "too big", "buried"],
)
def test_a_refusal_says_where_and_by_how_much(tmp_path, make, message):
    with pytest.raises(PaceError, match=message):
        imported(tmp_path, make(), units="mm")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fixed.stl", "held.stl"]


def test_a_folder_with_files_is_left_alone(tmp_path):
    (tmp_path / "task").mkdir()
    (tmp_path / "task" / "mine.txt").write_text("mine")
    with pytest.raises(PaceError, match="not an empty folder"):
        imported(tmp_path, tenon())
    assert [path.name for path in (tmp_path / "task").iterdir()] == ["mine.txt"]
