"""The printable files."""

import numpy as np
import pytest
import shapely
import trimesh

from pace_core.rig import HAND_LENGTH_M, Rig
from pace_core.task import TASKS, find_task
from pace_sim.cad.fit import find_fit
from pace_sim.cad.importing import Order, read_pair
from pace_sim.cad.seat import find_seat, travel_m
from pace_sim.cad.solids import MM, block, bounds, outline, polygons
from pace_sim.printing.export import export_parts, printable_solids
from pace_sim.printing.fixtures import coupon
from pace_sim.printing.wrist_mount import D405_CASE_M, D405_TRIPOD_M, in_tool, wrist_mount

CLEARANCES_MM = {"PegInsert": 0.1, "GearMesh": 0.25, "JointAssemble": 0.3, "KnobTighten": 0.3}


def holes(solid, height_m):
    return [shapely.Polygon(ring) for each in polygons(outline(solid.slice(height_m))) for ring in each.interiors]


@pytest.mark.parametrize("name", [*CLEARANCES_MM, "imported"])
def test_exported_parts_are_closed_and_import_as_they_were(tmp_path, tenon_folder, name):
    task = find_task(str(tenon_folder) if name == "imported" else name)
    export_parts(task, tmp_path)
    for path in tmp_path.iterdir():
        mesh = trimesh.load_mesh(path)
        assert mesh.is_volume and mesh.body_count == (2 if path.stem == "coupon" else 1), path.name
    pair, unit = read_pair(Order(tmp_path / "held.stl", tmp_path / "fixed.stl"))
    fit = find_fit(pair, None, [])
    assert (unit, fit.yaw_symmetry) == ("mm", task.yaw_symmetry)
    assert fit.clearance_m / MM == pytest.approx(CLEARANCES_MM.get(name, 0.3), abs=0.003)
    assert travel_m(find_seat(fit.pair, []).pair) == pytest.approx(task.travel_m, abs=0.01 * MM)


@pytest.mark.parametrize(("name", "holed", "other"), [("JointAssemble", "fixed", "held"), ("GearMesh", "held", None)])
def test_compensation_widens_holes_and_nothing_else(name, holed, other):
    plain, wider = (printable_solids(find_task(name), compensation_m) for compensation_m in (0, 0.15 * MM))
    [before], [after] = holes(plain[holed], 5 * MM), holes(wider[holed], 5 * MM)
    assert (np.array(after.bounds) - before.bounds) / MM == pytest.approx([-0.15, -0.15, 0.15, 0.15], abs=0.002)
    assert bounds(wider[holed]) == pytest.approx(bounds(plain[holed]))
    assert not other or wider[other].volume() == pytest.approx(plain[other].volume())


@pytest.mark.parametrize("task", TASKS[2:], ids=lambda task: task.name)
def test_the_nest_holds_the_part_straight_and_clears_the_fingers(task):
    solids = printable_solids(task)
    nest, held = solids["nest"], solids["held"]
    assert (nest ^ held.translate((0, 0, 0.001 * MM))).is_empty()
    for moved in (held.translate((0, 0, -0.05 * MM)), held.translate((0.1 * MM, 0, 0.001 * MM))):
        assert not (nest ^ moved).is_empty()
    fingers = block((-0.009, task.grip_width_m / 2, task.tip_offset_m - 0.011), (0.009, 0.05, 0.1))
    assert (nest ^ fingers).is_empty()
    for name in ("nest", "fixed"):
        left, right = sorted(hole.centroid.x for hole in holes(solids[name], bounds(solids[name])[0, 2] + MM))
        assert (right - left) / (25 * MM) == pytest.approx(round((right - left) / (25 * MM)))


def test_the_coupons_holes_grow_in_even_steps():
    radii = sorted(np.ptp(hole.bounds[::2]) / 2 for hole in holes(coupon(), MM))
    assert np.array(radii) / MM == pytest.approx(5 + 0.05 * np.arange(8))


def test_the_mount_seats_each_camera_at_the_rigs_pose_and_stays_out_of_view():
    mount = wrist_mount(Rig())
    assert (mount ^ block((-0.035, -0.11, -HAND_LENGTH_M + 1e-6), (0.035, 0.11, 0.1))).is_empty()
    for camera in Rig().cameras:

        def overlap_mm3(solid, camera=camera):
            return (mount ^ in_tool(solid, camera.mount)).volume() / MM**3

        case = block(*D405_CASE_M)
        assert overlap_mm3(case) < 0.01
        assert min(overlap_mm3(case.translate(shift)) for shift in ((0, 0.1 * MM, 0), (0, 0, -0.1 * MM))) > 50
        assert overlap_mm3(block((-0.002, 0, -0.002), (0.002, 0.03, 0.002)).translate(D405_TRIPOD_M)) < 0.01
        view = case.hull_points([(0, 0, 0), *((x, y, 0.1) for x in (-0.1, 0.1) for y in (-0.06, 0.06))])
        assert overlap_mm3(view) < 0.01
