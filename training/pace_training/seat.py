"""Teaching the actor's second network to tell, from the actor's inputs, that the part is seated."""

import torch
from torch import Tensor, nn

from pace_core.networks.encoder import Encoder
from pace_core.perception import Features
from pace_sim.reward import HOME_M
from pace_training.dataset import Dataset
from pace_training.losses import pool_stored
from pace_training.run import Run

_FALSE_DONE_WEIGHT = 3.0  # Stopping early fails an episode; stopping late costs a tick.
_INPUT_NOISE = 0.15


@torch.no_grad()
def actor_inputs(run: Run, encoder: Encoder, dataset: Dataset) -> Tensor:
    """What the actor would have been given at each tick of the demonstrations."""
    encoder, wrench, proprio = encoder.to(run.device), dataset["wrench"].to(run.device), dataset["proprio"]
    chunks = zip(dataset["tokens"].split(64), wrench.split(64), strict=True)
    features = torch.cat(
        [encoder.features(pool_stored(encoder, tokens.to(run.device)), each) for tokens, each in chunks]
    )
    recent = dataset.shifted(torch.arange(len(dataset)), torch.arange(-encoder.architecture.history, 1))
    visual, force, estimates = encoder.latents(features[recent], proprio.to(run.device))
    visual, force = encoder.with_readouts(visual, force, estimates, wrench)
    fields = (visual, force, proprio, estimates.offset_m, estimates.engagement.sigmoid())
    sensed = Features(*(each.cpu().numpy() for each in fields)).for_actor(run.settings.rig)
    return torch.cat([dataset["motion"], torch.from_numpy(sensed)], dim=-1)


def train_seat(run: Run, seat: nn.Module, encoder: Encoder, dataset: Dataset) -> None:
    inputs, steps = actor_inputs(run, encoder, dataset), run.settings.recipe.policy.seat_steps
    seated, held_out = (dataset["distance_m"] < HOME_M).float(), dataset["validation"]
    training, spread = (~held_out).nonzero()[:, 0], inputs.std(0)
    optimiser = torch.optim.AdamW(seat.parameters(), weight_decay=0.1, fused=True)

    def loss(rows: Tensor, noise: float) -> Tensor:
        logits = seat(inputs[rows] + noise * spread * torch.randn_like(inputs[rows]))[:, 0]
        weights = torch.where(seated[rows] > 0, 1, _FALSE_DONE_WEIGHT)
        return nn.functional.binary_cross_entropy_with_logits(logits, seated[rows], weights)

    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
        optimiser.zero_grad()
        loss(training[torch.randint(len(training), (256,))], _INPUT_NOISE).backward()
        optimiser.step()
    run.log("seat", steps, {"validation_loss": loss(held_out.nonzero()[:, 0], 0).item()})
