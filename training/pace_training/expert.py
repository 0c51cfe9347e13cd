"""Stage 1: an expert that learns by PPO from privileged state."""

import numpy as np
import torch

from pace_core.action import MOTION_SIZE
from pace_core.frames import Array, wrap
from pace_core.networks.readouts import GOAL_FEATURES, WRENCH_FEATURES, goal_features, wrench_features
from pace_core.observation import wrench_window
from pace_sim.episode import Stream
from pace_sim.simulator import Simulator
from pace_training.ppo import ActorCritic, train_ppo
from pace_training.run import Run, load_tensors, save_tensors
from pace_training.warm_start import seed_expert

EXPERT_FILE = "expert/expert.safetensors"
_DRIFT_MEMORY = 0.8
_YAW_ERROR_PER_M = 50.0
_SCALE_ERROR_PER_M = 80.0


class PrivilegedSenses:
    """The true offset to the seat, as late as an image and with errors like those of sight, and the wrench.

    With a perfect view an expert never misses the hole, so it cannot show what to do after a miss.
    """

    size = GOAL_FEATURES + WRENCH_FEATURES

    def __init__(self, count: int, error_m: float, seed: int) -> None:
        self._error_m = error_m
        self._rng = np.random.default_rng(seed)
        self._deviation_m = np.zeros((count, 1))
        self._bias, self._drift = np.zeros((2, count, 8))

    def reset(self, ids: Array) -> None:
        self._deviation_m[ids] = self._error_m * self._rng.uniform(0.15, 1, (len(ids), 1))
        self._bias[ids], self._drift[ids] = self._rng.normal(size=(2, len(ids), 8))

    def read(self, simulator: Simulator, ids: Array) -> Array:
        task, fit = simulator.task, simulator.fit(seen=True)
        fresh = self._rng.normal(size=(len(ids), 8))
        self._drift[ids] = _DRIFT_MEMORY * self._drift[ids] + np.sqrt(1 - _DRIFT_MEMORY**2) * fresh
        error = self._deviation_m[ids] * (self._bias[ids] + 0.4 * self._drift[ids])
        # Sight is worse far from the mouth, and worse in depth once the tip is hidden.
        from_mouth_m = np.linalg.norm(fit.offset_m[ids] + (0, 0, task.travel_m), axis=-1, keepdims=True)
        offset_m = (
            fit.offset_m[ids] + error[:, :3] + error[:, 3:6] * _SCALE_ERROR_PER_M * np.minimum(from_mouth_m, 0.02)
        )
        phase = wrap((fit.yaw_error_rad[ids, None] + error[:, 6:7] * _YAW_ERROR_PER_M) * task.yaw_symmetry)
        wrench = torch.from_numpy(wrench_window(simulator.wrench(), simulator.rig)[ids])
        goal = goal_features(torch.from_numpy(offset_m), torch.from_numpy(phase), task)
        return np.hstack([goal.numpy(), wrench_features(wrench).numpy()])


def _untrained(run: Run) -> ActorCritic:
    return ActorCritic(MOTION_SIZE + PrivilegedSenses.size, run.settings.recipe.architecture.actor_widths)


def train_expert(run: Run) -> None:
    settings = run.settings.recipe.expert
    expert = _untrained(run)
    senses = PrivilegedSenses(settings.ppo.environments, settings.pose_error_m, run.settings.seed)
    ppo = seed_expert(expert, run.start, settings.ppo) if run.start else settings.ppo
    train_ppo(run, "expert", expert, senses, Stream.EXPERT, ppo)
    save_tensors(run.folder / EXPERT_FILE, expert.state_dict())


def load_expert(run: Run) -> ActorCritic:
    expert = _untrained(run)
    expert.load_state_dict(load_tensors(run.folder / EXPERT_FILE))
    return expert
