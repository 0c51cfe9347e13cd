"""A video of episodes: the scene, both cameras and the force. It is rendered afterwards, so it slows nothing."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
from scipy.spatial.transform import Rotation

from pace_core.files import atomic
from pace_core.frames import Array
from pace_core.rig import CAMERA_NAMES, CONTROL_RATE_HZ, Intrinsics, Rig
from pace_core.task import Task
from pace_sim.engine import Engine, Viewpoint
from pace_sim.episode import Episode
from pace_sim.looks import develop
from pace_sim.simulator import Simulator, camera_frames, make_engine

MOST_EPISODES = 5
_SCENE = Intrinsics(width=1072, height=960, fx=1500, fy=1500, cx=535.5, cy=479.5)  # Drawn double, for smooth edges.
_VIEW_SIZE = (424, 240)
_WIDTH, _HEIGHT, _TRACE_HEIGHT = 960, 608, 128
_TRACE_TOP_N = 30
_PAUSE_FRAMES = 8
_WHITE, _GREY, _ORANGE = (255, 255, 255), (90, 90, 90), (255, 170, 60)


@dataclass
class _Take:
    episode: Episode
    shown: Episode
    """The episode that the cameras show, which differs when they are blind."""
    configurations: list[tuple[Array, Array]] = field(default_factory=list)
    trace: list[tuple[float, float]] = field(default_factory=list)
    """Seconds and newtons."""


class Film:
    """Keeps the first `MOST_EPISODES` episodes that it is shown.

    The `backend` draws the cameras' views. MuJoCo draws the onlooker's, which is too large to ray-trace quickly.
    """

    def __init__(self, task: Task, rig: Rig, backend: str = "mujoco") -> None:
        self._task, self._rig, self._backend = task, rig, backend
        self._takes: list[_Take] = []

    def capture(self, simulator: Simulator, index: int, time_s: float) -> None:
        """Call once a control tick."""
        episode, shown = simulator.episodes[index], simulator.shown(np.array([index]))[0]
        if not self._takes or self._takes[-1].episode is not episode:
            if len(self._takes) == MOST_EPISODES:
                return
            self._takes.append(_Take(episode, simulator.episodes[shown]))
        configurations = simulator.configurations()
        self._takes[-1].configurations.append((configurations[index], configurations[shown]))
        self._takes[-1].trace.append((time_s, simulator.truth().force_n[index]))

    def save(self, path: Path) -> None:
        """As H.264 in an MP4 file."""
        engines = {name: make_engine(name, self._task, self._rig) for name in {"mujoco", self._backend}}
        with atomic(path) as scratch:
            writer = imageio_ffmpeg.write_frames(scratch, (_WIDTH, _HEIGHT), fps=CONTROL_RATE_HZ, quality=6)
            writer.send(None)
            for take in self._takes:
                for tick in range(len(take.trace)):
                    frame = self._frame(engines["mujoco"], engines[self._backend], take, tick)
                    for _ in range(1 + _PAUSE_FRAMES * (tick == len(take.trace) - 1)):
                        writer.send(frame)
            writer.close()
        for engine in engines.values():
            engine.close()

    def _frame(self, onlooker: Engine, cameras: Engine, take: _Take, tick: int) -> Array:
        (configuration, shown), rng = take.configurations[tick], np.random.default_rng(tick)
        [scene] = onlooker.draw(take.episode, configuration, [_onlooker(take.episode)], whole_arm=True)
        scene = cv2.resize(scene, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        scene = develop(scene, replace(take.episode.optics.looks, noise=0), 100, rng)
        positions, rotations = camera_frames(self._rig, [take.shown.optics], shown[None])
        lenses = [camera.intrinsics for camera in self._rig.cameras]
        viewpoints = [Viewpoint(*each) for each in zip(positions[0], rotations[0], lenses, strict=True)]
        views = [
            _labelled(cv2.resize(develop(image, take.shown.optics.looks, lens.fx, rng), _VIEW_SIZE), name)
            for image, lens, name in zip(cameras.draw(take.shown, shown, viewpoints), lenses, CAMERA_NAMES, strict=True)
        ]
        scene = _labelled(scene, f"{self._task.name}, simulated   {take.trace[tick][0]:.1f} s")
        return np.vstack([np.hstack([scene, np.vstack(views)]), _force_trace(np.array(take.trace), tick)])


def _onlooker(episode: Episode) -> Viewpoint:
    """Looks between a camera and the hand's narrow side, where neither hides the parts."""
    bearing = episode.start_yaw_rad + 0.75
    backward = np.array([np.cos(bearing), np.sin(bearing), 0.2]) * 0.36
    rotation, _ = Rotation.align_vectors([-backward, [0, 0, -1]], [[0, 0, 1], [0, 1, 0]], weights=[np.inf, 1])
    return Viewpoint(episode.fixed_pose[:3] + np.array([0, 0, 0.07]) + backward, rotation.as_matrix(), _SCENE)


def _force_trace(trace: Array, tick: int) -> Array:
    panel = np.full((_TRACE_HEIGHT, _WIDTH, 3), 24, np.uint8)
    left, right, top, bottom = 60, _WIDTH - 15, 30, _TRACE_HEIGHT - 10
    for force_n in (0, _TRACE_TOP_N // 2, _TRACE_TOP_N):
        row = round(np.interp(force_n, [0, _TRACE_TOP_N], [bottom, top]))
        cv2.line(panel, (left, row), (right, row), _GREY)
        _labelled(panel, f"{force_n} N", (10, row + 5))
    columns = np.interp(trace[:, 0], [0, max(trace[-1, 0], 1)], [left, right])
    points = np.c_[columns, np.interp(trace[:, 1], [0, _TRACE_TOP_N], [bottom, top])].astype(np.int32)
    cv2.polylines(panel, [points[: tick + 1]], False, _ORANGE, 2, cv2.LINE_AA)
    return _labelled(panel, f"contact force {trace[tick, 1]:.1f} N", (left, 20))


def _labelled(image: Array, text: str, corner: tuple[int, int] = (10, 22)) -> Array:
    for colour, shift in (((0, 0, 0), 1), (_WHITE, 0)):
        cv2.putText(
            image, text, (corner[0] + shift, corner[1] + shift), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA
        )
    return image
