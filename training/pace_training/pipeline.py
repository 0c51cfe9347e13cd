"""The four stages in order. A stage whose last file exists is done, so the same call resumes."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch

from pace_core.backbone_files import backbone_folder
from pace_core.bundle import Bundle
from pace_core.errors import PaceError
from pace_core.observation import view_window
from pace_sim.scripted import require_seated
from pace_sim.simulator import check_backend
from pace_training.demonstrations import collect_demonstrations, shard_paths
from pace_training.expert import EXPERT_FILE, train_expert
from pace_training.policy_learning import BUNDLE_FOLDER, REPORT_FILE, learn_policy
from pace_training.pretraining import ENCODER_FILE, pretrain
from pace_training.run import Run, Settings, open_run
from pace_training.warm_start import require_same_sizes


@dataclass(frozen=True)
class _Stage:
    work: Callable[[Run], None]
    last_file: Callable[[Run], Path]


_STAGES = {
    "expert": _Stage(train_expert, lambda run: run.folder / EXPERT_FILE),
    "demonstrations": _Stage(collect_demonstrations, lambda run: shard_paths(run)[-1]),
    "encoder": _Stage(pretrain, lambda run: run.folder / ENCODER_FILE),
    "policy": _Stage(learn_policy, lambda run: run.folder / BUNDLE_FOLDER),
}


def train(
    folder: Path,
    settings: Settings,
    only: str | None = None,
    device: str = "cpu",
    threads: int = 1,
    start: Bundle | None = None,
) -> dict[str, object]:
    """Run every stage that is not done, or `only` one. The networks begin with the weights of `start`, if given."""
    if device == "cuda" and not torch.cuda.is_available():
        raise PaceError("PyTorch finds no CUDA device here; leave out --device cuda, or check the driver")
    # These fail now, rather than after minutes of work.
    check_backend(settings.backend)
    backbone_folder(settings.recipe.architecture.backbone)
    if start:
        require_same_sizes(start, settings.recipe.architecture)
        settings = settings.model_copy(update={"started_from": start.id})
    if settings.task.is_imported:  # Its task file may have been edited since the import.
        for camera in settings.rig.cameras:
            view_window(settings.task, camera, camera.intrinsics)
        require_seated(settings.task, settings.rig, settings.backend, device)
    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    with open_run(folder, settings, device, threads, start) as run:
        for name, stage in _STAGES.items():
            if not stage.last_file(run).exists():
                if only not in (None, name):
                    raise PaceError(f"the stage {only} needs the stage {name}; run `--stage {name}` first")
                stage.work(run)
            if name == only and name != "policy":
                return {"task": settings.task.name, "stage": name, "output": str(stage.last_file(run).parent)}
    report = json.loads((folder / REPORT_FILE).read_text(encoding="utf-8"))
    return {"task": settings.task.name, "bundle": str(folder / BUNDLE_FOLDER), "validation": report}
