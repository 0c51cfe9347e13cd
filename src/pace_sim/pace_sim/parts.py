"""The shapes of each task's parts: the shipped ones from their dimensions, and a user's from its folder."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pace_core.frames import Array, turn
from pace_core.task import Task
from pace_sim.assembly import PLATE_M, Assembly, Neighbour, Part
from pace_sim.geometry_file import read_geometry
from pace_sim.meshes import Mesh, Profile, box, join, loft, revolve, ring, rod, wall_pieces

CHAMFER_M = 0.0005
_PLATE_MARGIN_M = 0.006
_WALL_SIDES = 16
_SHAFT_SIDES = 48  # Keeps a 16 mm shaft within 0.02 mm of round.
_EXACT_SIDES = 240
_MODULE_M = 0.001
_TOOTH_HEIGHT_M = 0.01
_TOOTH_CHAMFER_M = 0.0002
_WEB_OVERLAP_M = 0.00002  # So that a gear and its teeth are one body.
_PRESSURE_ANGLE_RAD = np.radians(20)


def _solid(*meshes: Mesh) -> Part:
    return Part(join(*meshes), [np.unique(mesh.vertices, axis=0) for mesh in meshes], list(meshes))


def _both(first: Part, second: Part) -> Part:
    return Part(join(first.surface, second.surface), first.pieces + second.pieces, first.exact + second.exact)


def _plate(half_x: float, half_y: float) -> Part:
    return _solid(box((-half_x, -half_y, -PLATE_M), (half_x, half_y, 0)))


def _pin(radius: float, length: float, sides: int = _SHAFT_SIDES) -> Mesh:
    """With a chamfered tip. A square one's radius reaches its flats."""
    profile = [(0, 0), (radius - CHAMFER_M, 0), (radius, CHAMFER_M), (radius, length), (0, length)]
    return revolve(_through_flats(profile, sides), sides)


def _through_flats(profile: Profile, sides: int) -> Profile:
    return [(radius * np.sqrt(2), z) for radius, z in profile] if sides == 4 else profile


def _socket(bore: float, outer: float, depth: float, mouth: tuple[float, float], *, square: bool = False) -> Part:
    """A boss on a plate. `mouth` is how much wider its hole gets, and over what depth."""
    wall = [(outer, 0.0), (outer, depth), (bore + mouth[0], depth), (bore, depth - mouth[1]), (bore, 0.0)]
    sides = 4 if square else 32
    exact = revolve(_through_flats([*wall, wall[0]], sides), 4 if square else _EXACT_SIDES)
    boss = Part(revolve(_through_flats(wall, sides), sides), wall_pieces(wall, 4 if square else _WALL_SIDES), [exact])
    return _both(boss, _plate(0.03, 0.03))


def peg_insert(task: Task, radius: float = 0.008) -> Assembly:
    hole = _socket(0.0081, 0.016, task.travel_m, (CHAMFER_M, CHAMFER_M))
    return Assembly(_solid(_pin(radius, 0.05)), hole, held_mass_kg=0.03)


def joint_assemble(task: Task) -> Assembly:
    hole = _socket(0.0043, 0.012, task.travel_m, (CHAMFER_M, CHAMFER_M), square=True)
    return Assembly(_solid(_pin(0.004, 0.015, sides=4), rod(0.008, 0.015, 0.04)), hole, held_mass_kg=0.02)


def knob_tighten(task: Task) -> Assembly:
    hole = _socket(0.0053, 0.014, task.travel_m, (0.0027, 0.003))
    return Assembly(_solid(_pin(0.005, 0.02), rod(0.02, 0.02, 0.038)), hole, held_mass_kg=0.04)


def _root_radius(teeth: int) -> float:
    return _MODULE_M * (teeth / 2 - 1.25)


def _tooth_outline(teeth: int, inset: float = 0.0) -> Array:
    """(6, 2) corners of an involute tooth along +x, anticlockwise: at its root, pitch circle and tip."""
    pitch_radius = _MODULE_M * teeth / 2
    radii = np.array([_root_radius(teeth), pitch_radius, pitch_radius + _MODULE_M - inset])
    pressure = np.arccos(np.minimum(pitch_radius * np.cos(_PRESSURE_ANGLE_RAD) / radii, 1))
    half_angles = np.pi / (2 * teeth) + np.tan(_PRESSURE_ANGLE_RAD) - _PRESSURE_ANGLE_RAD - np.tan(pressure) + pressure
    flank = np.c_[radii * np.cos(half_angles), radii * np.sin(half_angles) - inset]
    return np.concatenate([flank * (1, -1), flank[::-1]])


def _toothed_rim(teeth: int, inner_radius: float, first_tooth_rad: float) -> Part:
    """Teeth chamfered at both ends, and the face of the gear in as far as `inner_radius`."""
    yaws = first_tooth_rad + np.arange(teeth) * 2 * np.pi / teeth

    def around(outline: Array, z: float) -> Array:
        corners = np.c_[outline, np.full(len(outline), z)]
        return turn(np.tile(corners, (teeth, 1, 1)), yaws[:, None])

    full, inset = _tooth_outline(teeth), _tooth_outline(teeth, _TOOTH_CHAMFER_M)
    top, chamfer = _TOOTH_HEIGHT_M, _TOOTH_CHAMFER_M
    levels = [around(inset, 0), around(full, chamfer), around(full, top - chamfer), around(inset, top)]
    # Cameras cannot resolve the chamfer or the flank's curve, and every triangle costs time.
    bottom_ring, top_ring = (around(full[[0, 2, 3, 5]], z).reshape(-1, 3) for z in (0, top))
    inner_ring = top_ring * np.c_[*[inner_radius / np.hypot(*top_ring[:, :2].T)] * 2, np.ones(len(top_ring))]
    pieces = list(np.concatenate(levels, axis=1))
    return Part(loft([bottom_ring, top_ring, inner_ring]), pieces, list(pieces))


def _neighbour(teeth: int, side: int) -> Neighbour:
    """To the left or right of the shaft, with a gap facing it."""
    rim = _toothed_rim(teeth, 0.0, -side * np.pi / 2 + np.pi / teeth)
    stud = rod(0.00475, _TOOTH_HEIGHT_M, _TOOTH_HEIGHT_M + 0.001, sides=16)
    disc = np.concatenate([ring(_root_radius(teeth), z, 24) for z in (0, _TOOTH_HEIGHT_M)])
    distance = _MODULE_M * (40 + teeth) / 2 + 0.0005
    web = rod(_root_radius(teeth) + _WEB_OVERLAP_M, 0, _TOOTH_HEIGHT_M, _EXACT_SIDES)
    gear = Part(join(rim.surface, stud), [*rim.pieces, disc], [*rim.exact, web, stud])
    return Neighbour(gear, (0, side * distance, 0), -40 / teeth)


def gear_mesh(task: Task) -> Assembly:
    bore, hub, height, root = 0.005, 0.015, 0.025, _root_radius(40)
    # Only the bore, the underside and the teeth can touch anything, so one piece serves for web and hub.
    wall = [(bore, CHAMFER_M), (bore + CHAMFER_M, 0), (root * 0.98, 0), (root * 0.98, 0.01), (hub, height)]
    hub_surface = revolve([(hub, _TOOTH_HEIGHT_M), (hub, height), (bore, height), (bore, 0)])
    web = [(root + _WEB_OVERLAP_M, 0), (root + _WEB_OVERLAP_M, _TOOTH_HEIGHT_M), (hub, _TOOTH_HEIGHT_M)]
    exact = revolve([*wall[:2], *web, (hub, height), (bore, height), wall[0]], _EXACT_SIDES)
    body = Part(hub_surface, wall_pieces([*wall, (bore, height)], _WALL_SIDES), [exact])
    held = _both(_toothed_rim(40, hub * 0.99, 0.0), body)
    shaft = _pin(0.00475, task.travel_m).moved((0, 0, task.travel_m), np.diag([1.0, -1.0, -1.0]))
    fixed = _solid(shaft, box((-0.035, -0.05, -PLATE_M), (0.035, 0.09, 0)))
    return Assembly(held, fixed, held_mass_kg=0.04, neighbours=(_neighbour(20, -1), _neighbour(60, 1)))


_BUILDERS: dict[str, Callable[[Task], Assembly]] = {
    "PegInsert": peg_insert,
    "GearMesh": gear_mesh,
    "JointAssemble": joint_assemble,
    "KnobTighten": knob_tighten,
}


def _on_plate(task: Task, assembly: Assembly) -> Assembly:
    """The plate has a side for each yaw that fits, or is oblong, so that it looks alike only at yaws that are alike."""
    top_m, points = assembly.table_m, assembly.fixed.surface.vertices
    sides = task.yaw_symmetry if task.yaw_is_seen and task.yaw_symmetry > 2 else 4
    facing = turn(np.tile([1.0, 0.0], (sides, 1)), np.arange(sides) * 2 * np.pi / sides)
    apothem_m = (points[:, :2] @ facing.T).max() + _PLATE_MARGIN_M
    stretch = np.diag([1.5 if task.yaw_symmetry in (1, 2) else 1, 1, 1])
    plate = rod(apothem_m / np.cos(np.pi / sides), top_m - PLATE_M, top_m, sides).moved((0, 0, 0), stretch)
    return replace(assembly, fixed=_both(assembly.fixed, _solid(plate)), table_m=top_m - PLATE_M)


@functools.cache
def assembly_of(task: Task) -> Assembly:
    if not task.is_imported:
        return _BUILDERS[task.name](task)
    return _on_plate(task, read_geometry(task)) if task.on_plate else read_geometry(task)
