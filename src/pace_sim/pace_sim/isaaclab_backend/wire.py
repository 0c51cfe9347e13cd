"""Messages between PACE and the worker: a line of JSON, then the bytes of its arrays. Nothing in them can run."""

import dataclasses
import json
import math
from io import BufferedIOBase
from typing import Any

import numpy as np

from pace_core.description import Description
from pace_core.rig import Intrinsics, Rig
from pace_core.task import Task
from pace_sim.assembly import Assembly, Neighbour, Part
from pace_sim.engine import Steps, Viewpoint
from pace_sim.episode import Episode, Optics
from pace_sim.looks import Looks
from pace_sim.meshes import Mesh


@dataclasses.dataclass(frozen=True)
class Order:
    """The cells that a worker is to simulate."""

    task: Task
    rig: Rig
    assembly: Assembly
    count: int
    threads: int
    fine_physics: bool
    device: str


_RECORDS = (Assembly, Episode, Intrinsics, Looks, Mesh, Neighbour, Optics, Order, Part, Rig, Steps, Task, Viewpoint)
_RECORDS_BY_NAME = {kind.__name__: kind for kind in _RECORDS}


def encode(message: object) -> bytes:
    """Of JSON's scalars, sequences, numeric arrays and the records above."""
    buffers = []

    def describe(value: Any) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            buffers.append(value.tobytes())
            return {"array": value.dtype.str, "shape": value.shape}
        fields = value.model_dump() if isinstance(value, Description) else vars(value)
        return {"record": type(value).__name__, **fields}

    return b"".join([json.dumps(message, default=describe).encode(), b"\n", *buffers])


def receive(stream: BufferedIOBase) -> Any:
    """The next message. Raises EOFError if the other side has gone."""

    def rebuild(fields: dict[str, Any]) -> object:
        if "record" in fields:
            return _RECORDS_BY_NAME[fields.pop("record")](**fields)
        if "array" not in fields:
            return fields
        buffer = bytearray(math.prod(fields["shape"]) * np.dtype(fields["array"]).itemsize)
        if stream.readinto(buffer) < len(buffer):
            raise EOFError
        return np.frombuffer(buffer, fields["array"]).reshape(fields["shape"])

    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return json.loads(line, object_hook=rebuild)
