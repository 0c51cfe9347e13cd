"""Finding the backbone's weights, which are not ours to ship."""

import hashlib
import os
from pathlib import Path

from pace_core.architecture import Backbone
from pace_core.errors import PaceError

FOLDER_VARIABLE = "PACE_BACKBONE"
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"


def backbone_folder(backbone: Backbone) -> Path:
    """The folder that the user names, or the model hub's copy at the pinned revision."""
    folder = Path(named).expanduser() if (named := os.environ.get(FOLDER_VARIABLE)) else _download(backbone)
    if not (folder / _CONFIG).is_file() or not (folder / _WEIGHTS).is_file():
        raise PaceError(
            f"{FOLDER_VARIABLE} names {folder}, which must hold {_CONFIG} and {_WEIGHTS} of {backbone.name}"
        )
    with (folder / _WEIGHTS).open("rb") as weights:
        if hashlib.file_digest(weights, "sha256").hexdigest() != backbone.sha256:
            raise PaceError(
                f"{folder / _WEIGHTS} is not that of {backbone.name} at revision {backbone.revision}; fetch it again"
            )
    return folder


def _download(backbone: Backbone) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()  # Its retries would bury our one line.
    try:
        paths = [hf_hub_download(backbone.name, name, revision=backbone.revision) for name in (_CONFIG, _WEIGHTS)]
    except Exception as error:  # The hub, its HTTP client and the disk each have their own.
        raise PaceError(
            f"cannot fetch the backbone {backbone.name} from huggingface.co ({type(error).__name__}); connect once, "
            f"or set {FOLDER_VARIABLE} to a folder with its {_CONFIG} and {_WEIGHTS}"
        ) from error
    return Path(paths[0]).parent
