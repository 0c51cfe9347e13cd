"""Stage 4: PPO on the frozen encoder with a privileged critic, ending in a bundle."""

import json
import subprocess
from pathlib import Path
from typing import Any

import torch

from pace_core.action import MOTION_SIZE
from pace_core.bundle import Bundle, JointRanges, Manifest, Provenance, load_bundle, save_bundle, with_task
from pace_core.files import write_text
from pace_core.frames import Array
from pace_core.networks.actor import Actor, input_size
from pace_core.networks.encoder import Encoder
from pace_core.networks.loading import load_actor, load_encoder
from pace_core.perception import Perception
from pace_core.results import summarise
from pace_sim.episode import Episode, Stream, draw_episode, episode_rng
from pace_sim.simulator import Simulator
from pace_training.dataset import Dataset, load_dataset
from pace_training.environment import PRIVILEGED_SIZE
from pace_training.evaluation import Evaluator
from pace_training.expert import load_expert
from pace_training.ppo import ActorCritic, train_ppo
from pace_training.pretraining import load_trained_encoder
from pace_training.run import Run
from pace_training.seat import train_seat
from pace_training.warm_start import expert_columns

BUNDLE_FOLDER = "bundle"
REPORT_FILE = "policy/report.json"


class EncodedSenses:
    """The features of a bundle's encoder, which runs as deployed: no gradient can reach it."""

    def __init__(self, run: Run, bundle: Bundle, count: int) -> None:
        self.size = input_size(bundle.manifest.architecture) - MOTION_SIZE
        self._perception = Perception(bundle, count, run.threads, run.runtime)

    def reset(self, ids: Array) -> None:
        self._perception.reset(ids)

    def read(self, simulator: Simulator, ids: Array) -> Array:
        return self._perception.step(simulator.sensors(ids), ids).for_actor(simulator.rig)


def learn_policy(run: Run) -> None:
    """Of the actors from before and after PPO, ships the one with more validation successes, or else the gentler."""
    torch.manual_seed(run.settings.seed)
    networks = _first_networks(run)
    before, after = run.folder / "policy" / "before_ppo", run.folder / "policy" / "after_ppo"
    if not before.exists():
        encoder, actor = load_trained_encoder(run), Actor(run.settings.recipe.architecture)
        actor.act = networks.actor
        dataset = load_dataset(run)
        train_seat(run, actor.seat, encoder, dataset)
        _save(before, _manifest(run, dataset), encoder, actor)
        del dataset
    if not after.exists():
        start, settings = load_bundle(before), run.settings.recipe.policy.ppo
        train_ppo(run, "policy", networks, EncodedSenses(run, start, settings.environments), Stream.POLICY, settings)
        actor = load_actor(start)
        actor.act = networks.actor
        _save(after, start.manifest, load_encoder(start), actor)
    scores = {
        folder.name: _validate(run, with_task(load_bundle(folder), run.settings.task)) for folder in (before, after)
    }
    merits = {name: (score["successes"], -score["peak_force_p95_n"]) for name, score in scores.items()}
    chosen = load_bundle(max(after, before, key=lambda folder: merits[folder.name]))
    write_text(run.folder / REPORT_FILE, json.dumps(scores | {"chosen": chosen.folder.name}, indent=2))
    _save(run.folder / BUNDLE_FOLDER, chosen.manifest, load_encoder(chosen), load_actor(chosen))


@torch.no_grad()
def _first_networks(run: Run) -> ActorCritic:
    """With `inherit`, the expert, reading the encoder's estimates where it read the truth and deaf to the rest."""
    sizes = run.settings.recipe.architecture
    inputs = input_size(sizes)
    networks = ActorCritic(inputs, sizes.actor_widths)
    if run.settings.recipe.policy.inherit:
        shared = expert_columns(sizes)
        weights = load_expert(run).state_dict()
        for name, columns in {"actor": shared, "critic": [*shared, *range(inputs, inputs + PRIVILEGED_SIZE)]}.items():
            first_layer = torch.zeros_like(networks.get_parameter(f"{name}.0.weight"))
            first_layer[:, columns] = weights[f"{name}.0.weight"]
            weights[f"{name}.0.weight"] = first_layer
        networks.load_state_dict(weights)
    return networks


def _validate(run: Run, bundle: Bundle) -> dict[str, Any]:
    settings = run.settings

    def draw(index: int) -> Episode:
        return draw_episode(settings.task, settings.rig, episode_rng(Stream.VALIDATION, settings.seed, index))

    evaluator = Evaluator(bundle, settings.backend, runtime=run.runtime, threads=run.threads, device=run.device)
    return summarise(evaluator.run(settings.recipe.policy.validation_episodes, draw, bundle.folder.name))


def _manifest(run: Run, dataset: Dataset) -> Manifest:
    settings, angles = run.settings, dataset["proprio"][:, :7]
    return Manifest(
        task=settings.task,
        rig=settings.rig,
        action_rule=settings.action_rule,
        limits=settings.limits,
        joint_ranges=JointRanges(lower_rad=angles.amin(0).tolist(), upper_rad=angles.amax(0).tolist()),
        architecture=settings.recipe.architecture,
        provenance=Provenance(
            recipe=settings.recipe.model_dump(mode="json"),
            seed=settings.seed,
            backend=settings.backend,
            commit=_commit(),
            started_from=settings.started_from,
        ),
    )


def _save(folder: Path, manifest: Manifest, encoder: Encoder, actor: Actor) -> None:
    weights = {**encoder.state_dict(prefix="encoder."), **actor.state_dict(prefix="actor.")}
    save_bundle(folder, manifest, {name: tensor.cpu().contiguous().numpy() for name, tensor in weights.items()})


def _commit() -> str | None:
    """Of the checkout that this file is in, if it is in one."""
    command = ["git", "--git-dir", str(Path(__file__).parents[2] / ".git"), "rev-parse", "HEAD"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
