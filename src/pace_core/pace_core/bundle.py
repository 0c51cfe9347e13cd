"""A trained policy as one folder: `manifest.json` and `weights.safetensors`."""

import hashlib
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import Field, PositiveInt

from pace_core.action import ActionRule
from pace_core.architecture import Architecture
from pace_core.description import Description, JointVector
from pace_core.errors import PaceError
from pace_core.files import atomic
from pace_core.frames import Array
from pace_core.guard import Limits
from pace_core.retry import RetryRule
from pace_core.rig import Rig
from pace_core.task import Task, find_task, is_named, task_folder

SHIPPED = Path(__file__).parent / "bundles"
_MANIFEST, _WEIGHTS = "manifest.json", "weights.safetensors"
_ROOM_BELOW_M = 0.045  # From the highest start down to the mouth, and a margin beyond the seat.
_FREE_TO_CHANGE = {"name", "time_limit_s", "force_limit_n", "held_look", "fixed_look"}


class SeatRule(Description):
    """The policy is done when it has been this sure, for this many ticks in a row, that the part is seated."""

    probability: float = Field(0.9, gt=0, lt=1)
    ticks: PositiveInt = 4


class JointRanges(Description):
    """The joint angles that the demonstrations visited."""

    lower_rad: JointVector
    upper_rad: JointVector


class Provenance(Description):
    recipe: dict[str, Any]
    seed: int
    backend: str
    commit: str | None
    started_from: str | None = None
    """The id of the bundle whose weights training began with."""


class Manifest(Description):
    format_version: Literal[1] = 1
    task: Task
    rig: Rig
    control_rate_hz: Literal[15] = 15
    quaternion_order: Literal["xyzw"] = "xyzw"
    action_rule: ActionRule
    seat_rule: SeatRule = SeatRule()
    retry_rule: RetryRule = RetryRule()
    limits: Limits
    joint_ranges: JointRanges
    architecture: Architecture
    provenance: Provenance
    weights_sha256: str = ""


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    weights_file: bytes = field(repr=False)
    id: str
    """Changes with any weight or setting that is stored, and not with what a site or a later version adds."""

    @property
    def task(self) -> Task:
        return self.manifest.task

    @property
    def rig(self) -> Rig:
        return self.manifest.rig

    @property
    def limits(self) -> Limits:
        return self.manifest.limits

    def weights(self, network: str) -> dict[str, Array]:
        prefix, tensors = f"{network}.", safetensors.numpy.load(self.weights_file)
        return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def save_bundle(folder: Path, manifest: Manifest, weights: dict[str, Array]) -> Bundle:
    """`weights` are named `encoder.…` and `actor.…`. The folder must be new."""
    if not all(np.isfinite(value).all() for value in weights.values()):
        raise PaceError("training diverged: some weights are not finite; lower the learning rate")
    weights_file = safetensors.numpy.save(weights)
    manifest = manifest.model_copy(update={"weights_sha256": hashlib.sha256(weights_file).hexdigest()})
    with atomic(folder) as scratch:
        scratch.mkdir()
        (scratch / _WEIGHTS).write_bytes(weights_file)
        (scratch / _MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return load_bundle(folder)


def load_bundle(folder: Path) -> Bundle:
    if not (folder / _MANIFEST).is_file():
        mend = f"did you mean {folder / 'bundle'}?" if (folder / "bundle").is_dir() else "`pace train` makes one"
        raise PaceError(f"no bundle at {folder}: there is no {_MANIFEST}; {mend}")
    manifest = Manifest.read(folder / _MANIFEST)
    try:
        weights_file = (folder / _WEIGHTS).read_bytes()
    except OSError as error:
        raise PaceError(f"cannot read {folder / _WEIGHTS}: {error.strerror}; copy the bundle again") from error
    if hashlib.sha256(weights_file).hexdigest() != manifest.weights_sha256:
        raise PaceError(f"{folder / _WEIGHTS} is truncated or is not its manifest's; copy the bundle again")
    stored = manifest.model_dump_json(exclude_unset=True)
    return Bundle(folder, manifest, weights_file, hashlib.sha256(stored.encode()).hexdigest()[:16])


def limits_for(task: Task) -> Limits:
    """The usual limits, with the task's force limit and a workspace that reaches its seat."""
    limits = Limits().lowered(task.force_limit_n) if task.force_limit_n else Limits()
    x, y, z = limits.workspace_low_m
    return limits.model_copy(
        update={"workspace_low_m": (x, y, min(z, -task.travel_m - task.start_lift_m - _ROOM_BELOW_M))}
    )


def find_bundle(task_text: str, folder: Path | None = None) -> Bundle:
    """The bundle in `folder`, which must be for this task, or else the shipped one.

    The name of a user's task is enough for a robot. A simulator needs the parts, and so the task's folder.
    """
    if folder and not task_folder(task_text):
        bundle = load_bundle(folder.expanduser())
        if not is_named(bundle.task, task_text):
            asked = find_task(task_text).name
            raise PaceError(f"the bundle at {bundle.folder} is for {bundle.task.name}, not {asked}; name that task")
        return bundle
    task = find_task(task_text)
    if not task.is_imported:
        return load_bundle(SHIPPED / task.name)
    if not folder:
        raise PaceError(
            f"no bundle ships for {task.name}: train one with `pace train --task {shlex.quote(task_text)} --out DIR`, "
            "then name DIR/bundle as the bundle"
        )
    return with_task(load_bundle(folder.expanduser()), task)


def with_task(bundle: Bundle, task: Task) -> Bundle:
    """`bundle` with the task's folder, looks and time limit, and its force limit if that is lower than in training."""
    trained, now = (each.model_dump(exclude=_FREE_TO_CHANGE) for each in (bundle.task, task))
    if trained["geometry_sha256"] != now["geometry_sha256"]:
        raise PaceError(
            f"the bundle at {bundle.folder} was trained for {bundle.task.name}, on other geometry than that in "
            f"{task.folder}; name the folder that it was trained with, or train again"
        )
    for key in now:
        if trained[key] != now[key]:
            raise PaceError(
                f"the bundle at {bundle.folder} was trained with {key} {trained[key]}, and {task.folder} now has "
                f"{now[key]}; change it back, or train again"
            )
    limits = bundle.limits.lowered(task.force_limit_n) if task.force_limit_n else bundle.limits
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"task": task, "limits": limits}))
