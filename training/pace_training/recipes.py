"""Every setting of a training run. The defaults are the `fast` recipe."""

import difflib
from collections.abc import Sequence
from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from pace_core.architecture import Architecture, Backbone
from pace_core.description import Description, first_problem
from pace_core.errors import PaceError


class Ppo(Description):
    iterations: NonNegativeInt
    environments: PositiveInt = 64
    horizon: int = Field(32, ge=2)
    epochs: PositiveInt = 8
    minibatches: PositiveInt = 4
    learning_rate: PositiveFloat = 8e-4
    """At the start; it falls to a tenth."""
    first_noise: PositiveFloat = 0.5
    last_noise: PositiveFloat = 0.15
    """Standard deviations of the exploring actions."""
    critic_warm_up: NonNegativeInt = 0
    """Iterations at the start in which only the critic learns."""


class Expert(Description):
    ppo: Ppo = Ppo(iterations=200)
    pose_error_m: NonNegativeFloat = 0.0007
    """The expert's view of the seat is wrong by up to this deviation, so that it learns to feel its way in."""


class Demonstrations(Description):
    episodes: int = Field(1500, ge=5)
    action_noise: NonNegativeFloat = 0.3
    restyle: bool = True
    """Draw new looks and camera mounts for every frame, not only for every episode."""
    spoil: bool = True
    """Darken random shapes in some views, and make some grainy."""


class Pretraining(Description):
    steps: PositiveInt = 7000
    clips: PositiveInt = 8
    clip_ticks: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-3
    anchor: NonNegativeFloat = 0.1
    align: NonNegativeFloat = 0.1
    engage: NonNegativeFloat = 0.1
    reconstruct: NonNegativeFloat = 0.1
    offset: NonNegativeFloat = 1.0
    """Weight of the metric offset head's loss."""
    landmarks: NonNegativeFloat = 1.0
    """Weight of the loss that points two pooling heads at the tip and the mouth."""


class PolicyLearning(Description):
    ppo: Ppo = Ppo(iterations=12, environments=32, epochs=4, learning_rate=5e-5, first_noise=0.15, critic_warm_up=2)
    inherit: bool = True
    """Start the actor and the critic from the expert's weights. Needs `architecture.readouts`."""
    seat_steps: PositiveInt = 3000
    """Training steps of the network that declares the part seated."""
    validation_episodes: PositiveInt = 100


class Recipe(Description):
    name: str = "fast"
    widen: bool = True
    """Add starts near the mouth, diffuse light, and wider ranges of camera position, delay, stiffness and bias."""
    architecture: Architecture = Architecture()
    expert: Expert = Expert()
    demonstrations: Demonstrations = Demonstrations()
    pretraining: Pretraining = Pretraining()
    policy: PolicyLearning = PolicyLearning()


RECIPES = {
    "fast": Recipe(),
    "paper": Recipe(
        name="paper",
        widen=False,
        architecture=Architecture(
            backbone=Backbone(blocks=12, view_size=224), token_width=128, mixing_layers=0, readouts=False
        ),
        expert=Expert(pose_error_m=0),
        demonstrations=Demonstrations(episodes=300, action_noise=0.15, restyle=False, spoil=False),
        pretraining=Pretraining(
            steps=10000, clips=32, anchor=1, align=1, engage=1, reconstruct=1, offset=0, landmarks=0
        ),
        policy=PolicyLearning(ppo=Ppo(iterations=200, environments=128, horizon=128, minibatches=16), inherit=False),
    ),
}


def resolve_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """A recipe with changes such as `pretraining.steps=100`."""
    if name not in RECIPES:
        raise PaceError(f"unknown recipe {name!r}; choose one of {', '.join(RECIPES)}")
    settings = RECIPES[name].model_dump()
    known = flatten(settings)
    for override in overrides:
        key, _, text = (part.strip() for part in override.partition("="))
        if key not in known:
            nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
            raise PaceError(f"unknown setting {key!r}; did you mean {nearest}?")
        *sections, leaf = key.split(".")
        section = settings
        for each in sections:
            section = section[each]
        section[leaf] = text.strip("[]()").split(",") if isinstance(known[key], tuple) else text
    try:
        recipe = Recipe.model_validate(settings)
    except ValidationError as error:
        raise PaceError(f"bad setting: {first_problem(error)}") from error
    _check_consistent(recipe)
    return recipe


def _check_consistent(recipe: Recipe) -> None:
    if recipe.policy.inherit and not (recipe.architecture.readouts and recipe.pretraining.offset):
        raise PaceError("policy.inherit needs architecture.readouts and pretraining.offset; set policy.inherit=false")
    if recipe.pretraining.clip_ticks <= recipe.architecture.history:
        raise PaceError("pretraining.clip_ticks must be more than architecture.history")


def flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
