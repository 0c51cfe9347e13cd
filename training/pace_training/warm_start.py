"""Starting a run from another task's bundle: its actor seeds the expert, and its encoder seeds the new one."""

import torch

from pace_core.action import MOTION_SIZE
from pace_core.architecture import Architecture
from pace_core.bundle import Bundle
from pace_core.errors import PaceError
from pace_core.networks.encoder import Encoder
from pace_core.networks.loading import load_actor, load_encoder
from pace_core.networks.readouts import GOAL_FEATURES, WRENCH_FEATURES
from pace_training.ppo import ActorCritic
from pace_training.recipes import Ppo, flatten

_CRITIC_ITERATIONS = 5
_NOISE = 0.3


def expert_columns(sizes: Architecture) -> list[int]:
    """Where the expert's inputs lie among those of an actor with readouts."""
    wrench = MOTION_SIZE + GOAL_FEATURES + sizes.visual_width
    return [*range(MOTION_SIZE + GOAL_FEATURES), *range(wrench, wrench + WRENCH_FEATURES)]


def require_same_sizes(start: Bundle, sizes: Architecture) -> None:
    theirs = flatten(start.manifest.architecture.model_dump())
    for key, ours in flatten(sizes.model_dump()).items():
        if theirs[key] != ours:
            raise PaceError(
                f"the bundle at {start.folder} has architecture.{key}={theirs[key]}, and the recipe has {ours}; "
                "--set the same, or leave out --from"
            )


def seed_expert(expert: ActorCritic, start: Bundle, settings: Ppo) -> Ppo:
    """Returns the settings to go on with. A bundle holds no critic, so that learns alone at first."""
    if not start.manifest.provenance.recipe["policy"]["inherit"]:
        return settings  # Its actor never ran on the expert's inputs alone.
    weights = load_actor(start).act.state_dict()
    weights["0.weight"] = weights["0.weight"][:, expert_columns(start.manifest.architecture)]
    expert.actor.load_state_dict(weights)
    warm_up = max(settings.critic_warm_up, _CRITIC_ITERATIONS)
    return settings.model_copy(update={"critic_warm_up": warm_up, "first_noise": min(settings.first_noise, _NOISE)})


@torch.no_grad()
def seed_encoder(encoder: Encoder, start: Bundle) -> None:
    """Weights only: the normalisers belong to the new demonstrations."""
    for name, weight in load_encoder(start).named_parameters():
        encoder.get_parameter(name).copy_(weight)
