"""One picture of an imported task: a cut through the seated parts, one across them, and what the cameras see."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from manifold3d import Manifold
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from shapely.plotting import patch_from_polygon

from pace_core.frames import Array
from pace_core.observation import cut_views
from pace_core.rig import CAMERA_NAMES, Rig
from pace_core.task import Task
from pace_sim.assembly import Part
from pace_sim.cad.solids import MM, exact_solid, outline, polygons
from pace_sim.looks import FINISHES
from pace_sim.parts import assembly_of
from pace_sim.scene import FINGER_THICKNESS_M, PAD_HALF_M
from pace_sim.scripted import aligned_episode
from pace_sim.simulator import make_simulator

_COLOURS = {"held": (0.93, 0.55, 0.2), "fixed": (0.35, 0.58, 0.82), "fingers": (0.3, 0.3, 0.3)}
_Y_RIGHT_Z_UP = np.array([[0.0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, -1e-6]])
_VIEW_PX = 224


def draw_preview(task: Task, clearance_m: float, path: Path) -> None:
    assembly, figure = assembly_of(task), Figure(figsize=(12, 3.8), layout="constrained")
    along, across, *cameras = figure.subplots(1, 4)
    solids = {"held": exact_solid(assembly.held), "fixed": exact_solid(assembly.fixed)}
    depth_m = task.travel_m / 4
    for name, part in (("held", assembly.held), ("fixed", assembly.fixed)):
        _draw_cut(along, solids[name], part, _Y_RIGHT_Z_UP, name)
        _draw_cut(across, solids[name], part, np.c_[np.eye(3), [0, 0, -depth_m]], name)
    gap_m, end_m = task.grip_width_m / 2, task.tip_offset_m - PAD_HALF_M
    for side in (-1, 1):
        finger = shapely.box(side * gap_m, end_m, side * (gap_m + FINGER_THICKNESS_M), end_m + 3 * PAD_HALF_M)
        _fill(along, finger, facecolor=_COLOURS["fingers"], linewidth=0)
    along.axhline(assembly.table_m / MM, color="black", linewidth=1)
    along.axhline(task.travel_m / MM, color="grey", linewidth=0.8, linestyle="--")
    along.set(title=f"Seated; travel {task.travel_m / MM:.1f} mm", xlabel="y, mm", ylabel="z, mm")
    across.set(
        title=f"At z = {depth_m / MM:.1f} mm; clearance {clearance_m / MM:.3f} mm", xlabel="x, mm", ylabel="y, mm"
    )
    for axes in (along, across):
        axes.set_aspect("equal", adjustable="datalim")
        axes.autoscale_view()
    for axes, name, view in zip(cameras, CAMERA_NAMES, _views(task), strict=True):
        axes.imshow(view)
        axes.set(title=f"{name} at a start", xticks=[], yticks=[])
    figure.savefig(path, dpi=100)


def _draw_cut(axes: Axes, solid: Manifold, part: Part, frame: Array, name: str) -> None:
    """The true shape filled, and the collision pieces as lines."""
    _fill(axes, outline(solid.transform(frame).slice(0)), facecolor=_COLOURS[name], linewidth=0)
    for piece in part.pieces:
        _fill(axes, outline(Manifold.hull_points(piece).transform(frame).slice(0)), fill=False, linewidth=0.3)


def _fill(axes: Axes, shape: shapely.Geometry, **style: object) -> None:
    for polygon in polygons(shapely.orient_polygons(shapely.transform(shape, lambda points: points / MM))):
        axes.add_patch(patch_from_polygon(polygon, **style))


def _views(task: Task) -> Array:
    rig = Rig()
    episode = aligned_episode(task, rig)
    colours = np.array([_COLOURS.get(finish, (0.75, 0.75, 0.75)) for finish in FINISHES]) ** 2.2
    looks = replace(
        episode.optics.looks, colours=colours, textures=np.zeros(len(FINISHES), int), gamma=0.45, exposure=1.0
    )
    start_m = np.array([0.006, 0.008, 0.015 + task.start_lift_m])
    simulator = make_simulator("mujoco", task, rig)
    try:
        simulator.reset([0], [replace(episode, start_m=start_m, optics=replace(episode.optics, looks=looks))])
        return cut_views(simulator.frames(), task, rig, _VIEW_PX)[0]
    finally:
        simulator.close()
