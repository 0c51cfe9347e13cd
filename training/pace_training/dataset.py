"""The demonstrations in memory, with each frame's backbone tokens computed once and kept as bytes."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from pace_core.runtime import backbone_network
from pace_training.demonstrations import shard_paths
from pace_training.progress import progress
from pace_training.run import Run, load_tensors, save_tensors

TOKEN_STEP = 1 / 24
"""One level of a stored token, in standard deviations."""
_CHUNK = 64


@dataclass(frozen=True)
class Dataset:
    columns: dict[str, Tensor]
    """One row a tick: `tokens`, and all that a demonstration holds but its views."""
    token_mean: Tensor
    token_scale: Tensor

    def __getitem__(self, name: str) -> Tensor:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self["episode"])

    def shifted(self, rows: Tensor, ticks: Tensor) -> Tensor:
        """(len(rows), len(ticks)) the rows so many ticks on, held at the ends of each one's episode."""
        episodes = self["episode"]
        first, after = (torch.searchsorted(episodes, episodes[rows], right=right) for right in (False, True))
        return (rows[:, None] + ticks).clamp(first[:, None], after[:, None] - 1)

    def take(self, rows: Tensor, device: str) -> dict[str, Tensor]:
        flat = rows.flatten()
        return {
            name: each.index_select(0, flat).unflatten(0, rows.shape).to(device) for name, each in self.columns.items()
        }


def load_dataset(run: Run) -> Dataset:
    paths = shard_paths(run)
    cached = [run.folder / "tokens" / path.name for path in paths]
    statistics = run.folder / "tokens" / "statistics.safetensors"
    if not all(path.exists() for path in [statistics, *cached]):
        _compute_tokens(run, paths, cached, statistics)
    shards = []
    for path in paths:
        with safe_open(path, "pt") as shard:
            shards.append({name: shard.get_tensor(name).clone() for name in set(shard.keys()) - {"views"}})
    columns = {name: torch.cat([shard[name] for shard in shards]) for name in shards[0]}
    moments = load_tensors(statistics)
    columns["tokens"] = torch.empty(len(columns["episode"]), 2, *moments["mean"].shape, dtype=torch.int8)
    for rows, path in zip(columns["tokens"].split([len(shard["episode"]) for shard in shards]), cached, strict=True):
        rows.copy_(load_tensors(path)["tokens"])
    return Dataset(columns, moments["mean"], moments["scale"])


def _compute_tokens(run: Run, paths: list[Path], cached: list[Path], statistics: Path) -> None:
    backbone = backbone_network(run.settings.recipe.architecture.backbone, run.runtime, run.threads)

    def tokens(views: Tensor) -> Tensor:
        return torch.from_numpy(backbone(views.numpy()))

    if not statistics.exists():
        first = load_tensors(paths[0])
        views = first["views"][~first["validation"]]
        sample = torch.cat([tokens(chunk) for chunk in views[:: 1 + len(views) // 500].contiguous().split(_CHUNK)])
        mean = sample.mean((0, 1))
        save_tensors(statistics, {"mean": mean, "scale": (sample - mean).std((0, 1, 2))})
    moments = load_tensors(statistics)
    levels = 1 / (moments["scale"] * TOKEN_STEP)
    for path, target in progress("tokens", len(paths), items=zip(paths, cached, strict=True)):
        if not target.exists():
            chunks = [
                tokens(views).sub_(moments["mean"]).mul_(levels).round_().clamp_(-127, 127).to(torch.int8)
                for views in load_tensors(path)["views"].split(_CHUNK)
            ]
            save_tensors(target, {"tokens": torch.cat(chunks)})
