"""One page that shows why an episode went as it did."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pace_core.bundle import Bundle
from pace_core.files import atomic
from pace_core.frames import Array
from pace_core.results import Outcome
from pace_training.evaluation import Tick

_MOMENTS = 4


class EpisodePlot:
    """Watches an episode that is played alone."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._rows: dict[str, list[Array]] = defaultdict(list)

    def watch(self, tick: Tick) -> None:
        truth = tick.simulator.truth()
        row = {
            "time_s": tick.time_s,
            "true_mm": truth.offset_m[0] * 1000,
            "estimate_mm": tick.features.offset[0] * 1000,
            "yaw_deg": np.degrees(truth.yaw_error_rad[0]),
            "force_n": truth.force_n[0],
            "engaged": truth.engaged[0],
            "engagement": tick.features.engagement[0],
            "views": tick.perception.views[0],
            "attention": tick.perception.attention[0],
        }
        for name, value in row.items():
            self._rows[name].append(np.array(value))

    def save(self, path: Path, title: str, outcome: Outcome) -> None:
        trace = {name: np.stack(rows) for name, rows in self._rows.items()}
        figure = Figure(figsize=(14, 8.5), layout="constrained")
        verdict = outcome.failure or "success"
        figure.suptitle(f"{title}: {verdict} after {outcome.time_s:.1f} s, peak force {outcome.peak_force_n:.1f} N")
        grid = figure.add_gridspec(2, 1, height_ratios=[3, 1])
        curves, pictures = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        axes = curves.subplot_mosaic([["path", "height", "force"], ["path", "planar", "engagement"]])
        _draw_path(axes["path"], trace)
        _draw_curves(axes, trace, self._bundle.task.travel_m * 1000, with_yaw=self._bundle.task.yaw_symmetry > 0)
        pictures.suptitle("Left and right views, with the attention of the first two pooling heads in red and cyan")
        ticks = np.linspace(0, len(trace["time_s"]) - 1, _MOMENTS).round().astype(int)
        for tick, axis in zip(ticks, pictures.subplots(1, _MOMENTS), strict=True):
            axis.imshow(
                np.hstack(
                    [_overlay(*each) for each in zip(trace["views"][tick], trace["attention"][tick], strict=True)]
                )
            )
            axis.set(title=f"{trace['time_s'][tick]:.1f} s", xticks=[], yticks=[])
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=90)


def _draw_path(axis: Axes, trace: dict[str, Array]) -> None:
    tip, estimate = -trace["true_mm"][:, :2], trace["estimate_mm"][:, :2]
    axis.plot(*tip.T, ".-", label="tip")
    axis.quiver(
        *tip.T,
        *estimate.T,
        angles="xy",
        scale_units="xy",
        scale=1,
        width=0.003,
        color="C1",
        alpha=0.5,
        label="estimated way to the seat",
    )
    axis.plot(0, 0, "k+", markersize=14, label="seat")
    axis.set(title="Path from above, in the heading frame", xlabel="x (mm)", ylabel="y (mm)")
    axis.axis("equal")
    axis.legend()


def _draw_curves(axes: dict[str, Axes], trace: dict[str, Array], travel_mm: float, *, with_yaw: bool) -> None:
    true, estimate = trace["true_mm"], trace["estimate_mm"]
    planar = {"true": np.hypot(*true[:, :2].T), "error of the estimate": np.hypot(*(estimate - true)[:, :2].T)}
    panels = {
        "height": ("Height above the seat (mm)", {"true": -true[:, 2], "estimated": -estimate[:, 2]}),
        "planar": (
            "Distance from the axis (mm)",
            planar | ({"yaw error (°)": np.abs(trace["yaw_deg"])} if with_yaw else {}),
        ),
        "force": ("Contact force (N)", {"20 ms mean": trace["force_n"]}),
        "engagement": ("Entered", {"true": trace["engaged"], "estimated": trace["engagement"]}),
    }
    axes["height"].axhline(travel_mm, color="grey", linestyle=":", label="mouth")
    axes["planar"].set_yscale("symlog", linthresh=1)
    for name, (title, lines) in panels.items():
        for label, values in lines.items():
            axes[name].plot(trace["time_s"], values, label=label)
        axes[name].set(title=title, xlabel="time (s)")
        axes[name].legend()


def _overlay(view: Array, attention: Array) -> Array:
    grid = round(len(attention) ** 0.5)
    heat = cv2.resize((attention[:, :2] / attention[:, :2].max(0)).reshape(grid, grid, 2), view.shape[:2])
    return (0.75 * view / 255 + 0.4 * heat[..., [0, 1, 1]]).clip(0, 1)
