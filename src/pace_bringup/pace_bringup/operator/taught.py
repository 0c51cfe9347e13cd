"""Poses that were taught by hand. They are kept apart from the site file, which the encoder and the policy read."""

from pathlib import Path
from typing import Literal

import numpy as np

from pace_core.description import Description
from pace_core.files import write_text
from pace_core.frames import Array

Place = Literal["seat", "nest"]
Poses = dict[str, dict[Place, tuple[float, float, float, float, float, float]]]


class _Taught(Description):
    format_version: Literal[1] = 1
    poses: Poses
    """By task: the tool's x, y and z in metres, then its tilts about x and y and its yaw in radians."""


class TaughtPoses:
    def __init__(self, site_file: Path, task_name: str) -> None:
        self.path, self._task_name = site_file.with_suffix(".taught.json"), task_name

    def get(self, place: Place) -> Array | None:
        pose = self._read().get(self._task_name, {}).get(place)
        return None if pose is None else np.array(pose)

    def put(self, place: Place, pose: Array) -> None:
        poses = self._read()
        poses.setdefault(self._task_name, {})[place] = tuple(pose)
        write_text(self.path, _Taught(poses=poses).model_dump_json(indent=2))

    def _read(self) -> Poses:
        return _Taught.read(self.path).poses if self.path.exists() else {}
