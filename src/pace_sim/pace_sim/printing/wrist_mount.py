"""The bracket that holds both cameras, in the tool frame. It is clamped between the hand and the sensor's adapter."""

import numpy as np
import shapely
from manifold3d import Manifold

from pace_core.rig import HAND_LENGTH_M, Mount, Rig
from pace_sim.cad.solids import MM, block, disc, prism, union

THICKNESS_M = 8 * MM
"""Of the clamped plate. It counts towards the distance between flange and hand."""
# A D405 in its colour image's optical frame, from realsense2_description. That image is the left imager's.
D405_CASE_M = np.array([[-12, -21, -19.2], [30, 21, 3.8]]) * MM
D405_TRIPOD_M = np.array([9, 21, -10.85]) * MM
_BOLT_CIRCLE_M, _PILOT_M, _BOLT_HOLE_M = 50 * MM, 31.5 * MM, 6.6 * MM  # ISO 9409-1-50-4-M6.
_WALL_M = 6 * MM
_STRUT_M = 30 * MM


def wrist_mount(rig: Rig, compensation_m: float = 0.0) -> Manifold:
    top_m, bottom_m = -HAND_LENGTH_M - THICKNESS_M, -HAND_LENGTH_M
    # Eight holes, so that the bolts and the dowel find one however the adapter is turned.
    angles = np.arange(8) * np.pi / 4
    centres = _BOLT_CIRCLE_M / 2 * np.c_[np.cos(angles), np.sin(angles)]
    holes = [disc(_BOLT_HOLE_M / 2 + compensation_m, centre) for centre in centres]
    holes.append(disc(_PILOT_M / 2 + 0.1 * MM + compensation_m))
    parts, hub = [], disc(_BOLT_CIRCLE_M / 2 + 9 * MM)
    for camera in rig.cameras:
        back, ledge, room = _cradle(camera.mount, compensation_m)
        x, y, _ = camera.mount.rotation @ (D405_TRIPOD_M * (1, 0, 0)) + camera.mount.position_m
        root = shapely.Point(x, y).buffer(_STRUT_M / 2, cap_style="square")
        strut = Manifold.batch_hull([back, prism(root, top_m, bottom_m)])
        parts += [prism(hub.union(root).convex_hull, top_m, bottom_m), (strut + ledge) - room]
    return union(parts) - prism(shapely.union_all(holes), top_m - MM, bottom_m + MM)


def in_tool(solid: Manifold, mount: Mount) -> Manifold:
    return solid.transform(np.c_[mount.rotation, mount.position_m])


def _cradle(mount: Mount, compensation_m: float) -> tuple[Manifold, Manifold, Manifold]:
    """The wall behind the camera, the ledge that its tripod screw pulls it onto, and the room for it and the screw."""
    (left, top, rear), (right, bottom, front) = D405_CASE_M
    back = block((left, top, rear - _WALL_M), (right, bottom + _WALL_M, rear))
    ledge = block((left, bottom, rear - _WALL_M), (right, bottom + _WALL_M, front))
    case = block((left - _WALL_M, top - _WALL_M, rear), (right + _WALL_M, bottom, front + 50 * MM))
    screw = prism(disc(_BOLT_HOLE_M / 2 + compensation_m), -MM, 3 * _WALL_M).rotate((-90, 0, 0))
    room = case + screw.translate(D405_TRIPOD_M)
    return in_tool(back, mount), in_tool(ledge, mount), in_tool(room, mount)
