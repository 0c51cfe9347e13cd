"""Assemblies for the tests, in millimetres and in their assembled pose: each function returns (held, fixed)."""

import numpy as np
import trimesh
from manifold3d import Manifold

from pace_sim.cad.importing import Order, import_parts
from pace_sim.cad.solids import block, mesh_of


def rod(radius, bottom, top, sides=48, top_radius=-1.0):
    return Manifold.cylinder(top - bottom, radius, top_radius, sides).translate((0, 0, bottom))


def bar(half_x, half_y, bottom, top):
    return block((-half_x, -half_y, bottom), (half_x, half_y, top))


def peg(gap=0.3, sides=48, hole_sides=48):
    """In a blind hole 12 mm deep."""
    return rod(5, 0, 45, sides), rod(12, -4, 12) - rod(5 + gap, 0, 13, hole_sides)


def tenon(gap=0.3):
    """Square, and seated on its shoulder 10 mm above its tip."""
    return bar(3, 3, 0, 11) + bar(7, 7, 10, 42), bar(10, 10, -5, 10) - bar(3 + gap, 3 + gap, -2, 11)


def nut():
    """The hole is in the held part."""
    return rod(11, 0, 9, 6) - rod(5.25, -1, 10), rod(5, -1, 20) + rod(8, -5, 0, 6)


def off_centre():
    """A through hole near one end of a block, with a tower 25 mm high at the other."""
    body = block((-8, -8, 0), (34, 8, 8)) + block((18, -8, 0), (34, 8, 25))
    return rod(4, 0, 55), body - rod(4.2, -1, 9)


def stepped():
    """A chamfered pin with a collar, in a countersunk counterbore."""
    held = rod(2.5, 0, 0.5, top_radius=3) + rod(3, 0.5, 9) + rod(6, 8, 45)
    hole = rod(3.2, -9, 9) + rod(6.4, 8, 15) + rod(6.4, 13, 14.01, top_radius=7.41)
    return held, rod(13, -3, 14) - hole


def tapered():
    """A cone that seats in a cone, under a plain bore."""
    held = rod(2, 0, 4, top_radius=6) + rod(6, 4, 45)
    return held, rod(12, -4, 14) - (rod(1, -1, 4.3, top_radius=6.3) + rod(6.3, 4.3, 15))


def d_shaft():
    held = (rod(5, 0, 13) - block((3, -6, -1), (6, 6, 14))) + rod(7, 12, 42)
    return held, rod(12, -4, 12) - (rod(5.2, -1, 13) - block((3.2, -6, -2), (6, 6, 14)))


def two_pins():
    pins = [rod(2, 0, 11).translate((x, 0, 0)) for x in (-6, 6)]
    holes = [rod(2.3, -1, 11).translate((x, 0, 0)) for x in (-6, 6)]
    return pins[0] + pins[1] + bar(11, 6, 10, 40), bar(14, 9, -3, 10) - holes[0] - holes[1]


def hexagon():
    """Drawn with its flats at an odd angle."""
    return rod(6, 0, 45, 6).rotate((0, 0, 17)), (rod(12, -4, 10) - rod(6 + 0.2 / np.cos(np.pi / 6), 0, 11, 6)).rotate(
        (0, 0, 17)
    )


def hanging():
    """In a through hole, 6 mm short of the table, with nothing to stop it."""
    return rod(4, 6, 55), rod(10, 0, 18) - rod(4.3, -1, 19)


def protruding():
    """A headed pin that reaches 7 mm through a plate."""
    return rod(4, -7, 7) + rod(7, 6, 36), bar(15, 15, 0, 6) - rod(4.3, -1, 7)


def slot():
    """A tongue in a groove that is open at both ends."""
    return bar(8, 3, 0, 45), bar(15, 9, -4, 10) - bar(16, 3.25, 0, 11)


def as_trimesh(solid):
    mesh = mesh_of(solid)
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def write(folder, solids, suffix=".stl"):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}{suffix}" for name in ("held", "fixed")]
    for solid, path in zip(solids, paths, strict=True):
        as_trimesh(solid).export(path)
    return paths


def imported(folder, solids, **options):
    """The result of importing them to `folder`/task."""
    return import_parts(Order(*write(folder, solids), **options), folder / "task")
