"""Stable-Baselines3's PPO with a privileged critic, in iterations that can be resumed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor, nn

from pace_core.action import ACTION_SIZE
from pace_core.networks.layers import mlp
from pace_sim.episode import Stream
from pace_training.environment import PRIVILEGED_SIZE, AssemblyEnv, Senses
from pace_training.progress import progress
from pace_training.recipes import Ppo
from pace_training.run import Checkpoint, Run

_CHECKPOINT_STEPS = 8000


class ActorCritic(nn.Module):
    """Only the critic sees the privileged end of an observation."""

    def __init__(self, actor_inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.actor = mlp(actor_inputs, *widths, ACTION_SIZE)
        self.critic = mlp(actor_inputs + PRIVILEGED_SIZE, *widths, 1)
        with torch.no_grad():
            for parameter in self.actor[-1].parameters():
                parameter.mul_(0.1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.actor(observations[:, :-PRIVILEGED_SIZE])

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.critic(observations)


class _Policy(ActorCriticPolicy):
    """Our networks whole, with a noise that follows a schedule: the deployed actor has none to lean on."""

    def __init__(self, *arguments: Any, networks: ActorCritic, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.mlp_extractor = networks  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.log_std.requires_grad_(False)
        self.optimizer = torch.optim.Adam(networks.parameters(), eps=1e-5, fused=True)


def train_ppo(run: Run, stage: str, networks: ActorCritic, senses: Senses, stream: Stream, settings: Ppo) -> None:
    """Improve `networks` in place, from the stage's checkpoint if there is one."""
    steps = settings.environments * settings.horizon
    checkpoint_path: Path = run.folder / stage / "checkpoint.safetensors"
    done = Checkpoint(checkpoint_path, networks).restore()
    environment = AssemblyEnv(run, senses, settings.environments, stream, start=done)
    learner = PPO(
        _Policy,
        environment,
        n_steps=settings.horizon,
        batch_size=max(steps // settings.minibatches, 2),
        n_epochs=settings.epochs,
        gamma=0.98,
        gae_lambda=0.9,
        max_grad_norm=1.0,
        target_kl=0.03,
        policy_kwargs={"networks": networks},
        seed=(run.settings.seed + done) % 2**32,
        device=run.device,
    )
    learner.set_logger(Logger(None, []))
    checkpoint = Checkpoint(checkpoint_path, networks, learner.policy.optimizer)
    checkpoint.restore()
    with progress(stage, settings.iterations, done) as bar:
        for iteration in range(done, settings.iterations):
            share = iteration / max(settings.iterations - 1, 1)
            learner.lr_schedule = ConstantSchedule(settings.learning_rate * (1 - 0.9 * share))
            learner.policy.log_std.fill_(np.log(settings.first_noise ** (1 - share) * settings.last_noise**share))
            networks.actor.requires_grad_(iteration >= settings.critic_warm_up)
            learner.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
            figures = _recent_figures(environment)
            losses = {name.removeprefix("train/"): float(value) for name, value in learner.logger.name_to_value.items()}
            run.log(stage, (iteration + 1) * steps, figures | losses)
            if (iteration + 1) % max(_CHECKPOINT_STEPS // steps, 1) == 0 or iteration + 1 == settings.iterations:
                checkpoint.save(iteration + 1)
            bar.set_postfix(figures, refresh=False)
            bar.update()
    environment.close()
    networks.cpu()


def _recent_figures(environment: AssemblyEnv) -> dict[str, float]:
    del environment.finished[:-300]
    if not environment.finished:
        return {}
    successes, times_s, forces_n = np.array(environment.finished).T
    return {"success": successes.mean(), "time_s": np.median(times_s), "force_p95_n": np.percentile(forces_n, 95)}
