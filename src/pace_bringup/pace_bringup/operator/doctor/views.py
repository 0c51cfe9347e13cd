"""A picture of what the policy would see, beside what it saw in training."""

from pathlib import Path

import cv2
import numpy as np

from pace_core.bundle import Bundle
from pace_core.errors import PaceError
from pace_core.files import atomic, new_folder
from pace_core.frames import Array
from pace_core.observation import Frames, cut_views, view_window
from pace_core.rig import CAMERA_NAMES

_SIDE, _CAPTION, _GAP = 288, 24, 6  # Pixels.


def save_views(
    folder: Path, bundle: Bundle, live: tuple[Frames, Frames], simulated: tuple[Frames, Frames] | None
) -> Path:
    """A row for each camera, in a new folder under `folder`."""
    size = bundle.manifest.architecture.backbone.view_size
    sources = {"live view": live} | ({"simulated view": simulated} if simulated else {})
    views = {caption: cut_views(frames, bundle.task, bundle.rig, size)[0] for caption, frames in sources.items()}
    rows = []
    for side, (name, camera, frames) in enumerate(zip(CAMERA_NAMES, bundle.rig.cameras, live, strict=True)):
        down, across, _ = view_window(bundle.task, camera, frames.intrinsics)
        whole = frames.pixels[0].copy()
        cv2.rectangle(whole, (across.start, down.start), (across.stop - 1, down.stop - 1), (255, 128, 0), 2)
        panels = {name: whole} | {caption: each[side] for caption, each in views.items()}
        rows.append(np.hstack([_panel(pixels, caption) for caption, pixels in panels.items()]))
    width = max(row.shape[1] for row in rows)
    picture = np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows])
    try:
        path = new_folder(folder / "doctor") / "views.png"
        with atomic(path) as scratch:
            scratch.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
    except OSError as error:
        raise PaceError(f"cannot write under {folder} ({error.strerror}): name another with --out") from error
    return path


def _panel(pixels: Array, caption: str) -> Array:
    height, width, _ = pixels.shape
    scaled = cv2.resize(pixels, (round(_SIDE * width / height), _SIDE), interpolation=cv2.INTER_AREA)
    panel = np.pad(scaled, ((_CAPTION, _GAP), (_GAP, _GAP), (0, 0)), constant_values=255)
    cv2.putText(panel, caption, (_GAP, _CAPTION - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return panel
