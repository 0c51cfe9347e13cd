"""A trained policy as one folder: `manifest.json` and `weights.safetensors`."""

import hashlib
from dataclasses import dataclass, field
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
from pace_core.rig import Rig
from pace_core.task import Task, find_task

SHIPPED = Path(__file__).parent / "bundles"
_MANIFEST, _WEIGHTS = "manifest.json", "weights.safetensors"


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


class Manifest(Description):
    format_version: Literal[1] = 1
    task: Task
    rig: Rig
    control_rate_hz: Literal[15] = 15
    quaternion_order: Literal["xyzw"] = "xyzw"
    action_rule: ActionRule
    seat_rule: SeatRule = SeatRule()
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


def find_bundle(task_name: str, folder: Path | None = None) -> Bundle:
    """The bundle in `folder`, which must be for this task, or else the shipped one."""
    task = find_task(task_name)
    bundle = load_bundle(folder.expanduser() if folder else SHIPPED / task.name)
    if bundle.task.name != task.name:
        raise PaceError(f"the bundle at {bundle.folder} is for {bundle.task.name}, not {task.name}; name that task")
    return bundle
