"""Running the networks: through ONNX Runtime (`tuned`), or in plain fp32 PyTorch (`reference`, `cuda`).

The ONNX files are exported on first use and kept in the user's cache, after which PyTorch is not imported.
"""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Literal

import cv2
import filelock
import numpy as np
import onnxruntime

from pace_core.architecture import Backbone
from pace_core.bundle import Bundle
from pace_core.files import atomic, cache_folder
from pace_core.frames import Array

Runtime = Literal["tuned", "reference", "cuda"]
Network = Callable[..., Sequence[Array]]
_INT8_TOLERANCE = 0.1
"""Relative error of the tokens. Processors without VNNI can overflow, and then miss this by far."""

onnxruntime.disable_telemetry_events()


def backbone_network(backbone: Backbone, runtime: Runtime = "tuned", threads: int = 1) -> Callable[[Array], Array]:
    """A function from (N, 2, size, size, 3) views to (N, 2, patches, width) tokens."""
    if runtime != "tuned":
        eager = _eager(_loading().FrozenBackbone(backbone), runtime)
        return lambda views: eager(views.reshape(-1, *views.shape[2:]))[0].reshape(len(views), 2, -1, backbone.width)
    # Whole pairs of views share the threads out better than the work on one pair does.
    session, pool = _Session(_tuned_backbone(backbone)), ThreadPoolExecutor(threads)

    def tokens(views: Array) -> Array:
        spread = pool.map if threads > 1 and len(views) > 1 else map
        return np.stack([outputs[0] for outputs in spread(session, views)])

    return tokens


def encoder_network(bundle: Bundle, runtime: Runtime = "tuned") -> Network:
    if runtime != "tuned":
        return _eager(_loading().load_encoder(bundle), runtime)
    return _Session(_cached("encoder", bundle.id, lambda path: _loading().export_encoder(bundle, path)))


def actor_network(bundle: Bundle, runtime: Runtime = "tuned") -> Network:
    if runtime != "tuned":
        return _eager(_loading().load_actor(bundle), runtime)
    return _Session(_cached("actor", bundle.id, lambda path: _loading().export_actor(bundle, path)))


def prepare(bundle: Bundle) -> None:
    """Fill the cache, so that the nodes start at once."""
    _tuned_backbone(bundle.manifest.architecture.backbone)
    encoder_network(bundle)
    actor_network(bundle)


def _loading() -> ModuleType:
    from pace_core.networks import loading

    return loading


def _eager(module: object, runtime: Runtime) -> Network:
    return _loading().Eager(module, "cuda" if runtime == "cuda" else "cpu")


class _Session:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))


def _cached(name: str, key: str, make: Callable[[Path], object]) -> Path:
    """A file that is made again whenever its key, the networks' code or the runtime changes."""
    code = b"".join(path.read_bytes() for path in sorted((Path(__file__).parent / "networks").glob("*.py")))
    digest = hashlib.sha256(f"{key} {onnxruntime.__version__}".encode() + code).hexdigest()[:16]
    path = cache_folder() / "onnx" / f"{name}-{digest}.onnx"
    if not path.exists():
        with filelock.FileLock(path.with_suffix(".lock")):  # Nodes that start together export once.
            if not path.exists():
                with atomic(path) as scratch:
                    make(scratch)
    return path


def _tuned_backbone(backbone: Backbone) -> Path:
    """The faster of fp32 and int8 on this processor, provided that it is accurate here."""

    def choose(path: Path) -> None:
        exact, quick = path.with_name("fp32.onnx"), path.with_name("int8.onnx")
        _loading().export_backbone(backbone, exact, quick)
        blotches = np.random.default_rng(0).integers(256, size=(24, 12, 3), dtype=np.uint8)
        views = np.stack(np.split(cv2.resize(blotches, (backbone.view_size, 2 * backbone.view_size)), 2))
        (exact_s, exact_tokens), (quick_s, quick_tokens) = _trial(exact, views), _trial(quick, views)
        accurate = np.std(quick_tokens - exact_tokens) < _INT8_TOLERANCE * np.std(exact_tokens)
        (quick if accurate and quick_s < exact_s else exact).rename(path)

    processor = re.findall(r"(?:flags|Features)\s*:.*", Path("/proc/cpuinfo").read_text())[:1]
    return _cached("backbone", f"{backbone.model_dump_json()} {processor}", choose)


def _trial(path: Path, views: Array) -> tuple[float, Array]:
    session, times_s = _Session(path), []
    for _ in range(5):
        start = time.thread_time()
        tokens = session(views)[0]
        times_s.append(time.thread_time() - start)
    return min(times_s), tokens
