"""Stage 3: pretraining the encoder on the demonstrations."""

import torch
from torch import Tensor, nn

from pace_core.networks.encoder import Encoder
from pace_training.dataset import Dataset, load_dataset
from pace_training.losses import Pretrainer
from pace_training.progress import progress
from pace_training.run import Checkpoint, Run, load_tensors, save_tensors
from pace_training.warm_start import seed_encoder

ENCODER_FILE = "encoder/encoder.safetensors"
_CHECKPOINT_STEPS = 500
_WARM_UP_STEPS = 100
_VALIDATION_CLIPS = 128


def pretrain(run: Run) -> None:
    settings, seed = run.settings.recipe.pretraining, run.settings.seed
    dataset = load_dataset(run)
    torch.manual_seed(seed)
    model = _untrained(run, dataset).to(run.device)
    if run.start:
        seed_encoder(model.encoder, run.start)
    optimisers = _optimisers(model)
    checkpoint = Checkpoint(run.folder / "encoder" / "checkpoint.safetensors", model, *optimisers)
    done = checkpoint.restore()
    training = _Clips(dataset, ~dataset["validation"], run)
    validation = _Clips(dataset, dataset["validation"], run).draw(_VALIDATION_CLIPS)
    half_precision = run.device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    with progress("encoder", settings.steps, done) as bar:
        for step in range(done, settings.steps):
            torch.default_generator.manual_seed(seed * 1_000_003 + step)  # A resumed run draws what it would have.
            share = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / settings.steps) / 0.8)
            clips = training.draw(settings.clips)
            losses = model.losses(model.encode(clips, half_precision=half_precision), clips)
            model.zero_grad()
            torch.stack([getattr(settings, name) * loss for name, loss in losses.items()]).sum().backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = settings.learning_rate * share
                optimiser.step()
            if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == settings.steps:
                figures = _validate(model, validation)
                run.log("encoder", step + 1, {name: loss.item() for name, loss in losses.items()})
                run.log("encoder_validation", step + 1, figures)
                bar.set_postfix({"planar_error_mm": figures["planar_error_mm"]}, refresh=False)
                checkpoint.save(step + 1)
            bar.update()
    save_tensors(run.folder / ENCODER_FILE, model.encoder.state_dict())


def load_trained_encoder(run: Run) -> Encoder:
    encoder = Encoder(run.settings.recipe.architecture, run.settings.task)
    encoder.load_state_dict(load_tensors(run.folder / ENCODER_FILE))
    return encoder.requires_grad_(False).eval()


class _Clips:
    """Random runs of consecutive ticks."""

    def __init__(self, dataset: Dataset, allowed: Tensor, run: Run) -> None:
        self._dataset, self._device = dataset, run.device
        ticks = run.settings.recipe.pretraining.clip_ticks
        self._ticks = torch.arange(ticks) - ticks // 2
        self._rows = allowed.nonzero()[:, 0]

    def draw(self, count: int) -> dict[str, Tensor]:
        middles = self._rows[torch.randint(len(self._rows), (count,))]
        return self._dataset.take(self._dataset.shifted(middles, self._ticks), self._device)


def _untrained(run: Run, dataset: Dataset) -> Pretrainer:
    """With its normalisers set from the training split."""
    architecture = run.settings.recipe.architecture
    model = Pretrainer(Encoder(architecture, run.settings.task))
    encoder, rows = model.encoder, (~dataset["validation"]).nonzero()[:, 0]
    encoder.pooling.token_mean.copy_(dataset.token_mean)
    encoder.pooling.token_scale.copy_(dataset.token_scale)
    encoder.proprio_mean.copy_(dataset["proprio"][rows].mean(0))
    encoder.proprio_scale.copy_(dataset["proprio"][rows].std(0).clamp(min=0.01))
    earlier = dataset.shifted(rows, torch.tensor([-architecture.history]))[:, 0]
    changes = encoder.state(dataset["proprio"][rows]) - encoder.state(dataset["proprio"][earlier])
    model.change_scale.copy_(changes.std(0).clamp(min=0.01))
    return model


def _optimisers(model: Pretrainer) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers, and Adam for the rest."""
    layers = [each for each in model.modules() if isinstance(each, nn.Linear)]
    hidden = [layer.weight for layer in layers if len(layer.weight) >= 32 and layer is not model.encoder.pooling.read]
    rest = [each for each in model.parameters() if not any(each is weight for weight in hidden)]
    muon = torch.optim.Muon(hidden, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    return [muon, torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)]


@torch.no_grad()
def _validate(model: Pretrainer, clips: dict[str, Tensor]) -> dict[str, float]:
    encoded, offset_m = model.encode(clips), clips["offset_m"].flatten(0, 1)
    errors_mm = (encoded.estimates.offset_m - offset_m)[:, :2].norm(dim=-1) * 1000
    near_mouth = (offset_m[:, 2] + model.encoder.task.travel_m).abs() < 0.005
    figures = model.losses(encoded, clips) | {"planar_error_mm": errors_mm[near_mouth].mean()}
    return {name: value.item() for name, value in figures.items()}
