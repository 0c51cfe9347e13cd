"""The task as a Stable-Baselines3 environment: rewards, resets, and the critic's privileged state."""

from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from pace_core.action import ACTION_SIZE, MOTION_SIZE, Commander
from pace_core.frames import Array
from pace_core.observation import proprioception
from pace_core.rig import CONTROL_RATE_HZ
from pace_sim.episode import Stream, episode_rng
from pace_sim.reward import HOME_M, progress, reward
from pace_sim.simulator import Simulator, make_simulator
from pace_sim.truth import Truth
from pace_training.randomisation import training_episode
from pace_training.run import Run

PRIVILEGED_SIZE = 19


class Senses(Protocol):
    """What an actor is given beside its own motion."""

    size: int

    def reset(self, ids: Array) -> None: ...

    def read(self, simulator: Simulator, ids: Array) -> Array:
        """(len(ids), size), once a tick."""


class AssemblyEnv(VecEnv):
    """An observation is the actor's inputs, then `PRIVILEGED_SIZE` numbers for the critic alone.

    An episode ends when the part has been home for `hold_ticks`, on a fault, or at half the task's time limit.
    """

    render_mode = None

    def __init__(self, run: Run, senses: Senses, count: int, stream: Stream, start: int, hold_ticks: int = 3) -> None:
        """`start` tells apart the environments of one run and stream, so that a resumed run draws new episodes."""
        settings = self._settings = run.settings
        self.simulator = make_simulator(
            settings.backend, settings.task, settings.rig, count, run.threads, device=run.device
        )
        self.commander = Commander(settings.action_rule, settings.limits, settings.rig, count)
        self.finished: list[tuple[bool, float, float]] = []
        """Success, seconds and peak force of each episode that ended."""
        self.moving = np.arange(count)
        """The cells whose physics runs. A caller that has no more use for some can leave them out."""
        self._senses, self._hold_ticks = senses, hold_ticks
        self._rng = episode_rng(stream, settings.seed, start)
        self._tick_limit = round(settings.task.time_limit_s / 2 * CONTROL_RATE_HZ)
        self._all = np.arange(count)
        self._ticks_home = np.zeros(count, int)
        self._progress = np.zeros(count)
        self._dynamics = np.zeros((count, 7))
        self._actions, self._earlier_actions = np.zeros((2, count, ACTION_SIZE))
        size = MOTION_SIZE + senses.size + PRIVILEGED_SIZE
        super().__init__(count, spaces.Box(-np.inf, np.inf, (size,)), spaces.Box(-1, 1, (ACTION_SIZE,)))

    def reset(self) -> Array:
        self._restart(self._all)
        return self._observe(self._all, self.simulator.truth())

    def step_async(self, actions: Array) -> None:
        self._earlier_actions, self._actions = self._actions, actions.clip(-1, 1)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        simulator, commander = self.simulator, self.commander
        commander.command(self._actions, simulator.joints().values[:, -1])
        simulator.command(commander.target)
        simulator.advance(ids=self.moving)
        truth = simulator.truth()
        faulted = commander.guard.check(simulator.wrench(), simulator.joints()) > 0
        self._ticks_home = (self._ticks_home + 1) * (truth.distance_m < HOME_M)
        succeeded = (self._ticks_home >= self._hold_ticks) & ~faulted
        before, self._progress = self._progress, progress(truth, self._settings.task)
        action_change = self._actions - self._earlier_actions
        rewards = reward(self._progress - before, truth, action_change, faulted, succeeded)
        ended = succeeded | faulted | (commander.ticks >= self._tick_limit)
        observations = self._observe(self._all, truth)
        infos: list[dict[str, Any]] = [{} for _ in self._all]
        if len(ids := np.flatnonzero(ended)):
            for cell in ids:
                infos[cell]["terminal_observation"] = observations[cell].copy()
                infos[cell]["TimeLimit.truncated"] = not (succeeded[cell] or faulted[cell])
                self.finished.append(
                    (succeeded[cell], commander.ticks[cell] / CONTROL_RATE_HZ, truth.peak_force_n[cell])
                )
            self._restart(ids)
            observations[ids] = self._observe(ids, simulator.truth())
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.simulator.close()

    def _restart(self, ids: Array) -> None:
        episodes = [training_episode(self._settings, self._rng) for _ in ids]
        self.simulator.reset(ids, episodes)
        self.commander.start(self.simulator.joints().values[ids, -1], ids)
        self._senses.reset(ids)
        self._ticks_home[ids] = self._actions[ids] = 0
        self._progress[ids] = progress(self.simulator.fit(), self._settings.task)[ids]
        self._dynamics[ids] = [
            [
                each.part_friction * 2 - 1.2,
                each.stiffness_scale[0] * 4 - 4,
                each.joint_friction_scale[0] * 2 - 1.2,
                each.joint_friction_scale[[1, 3]].sum() * 2 - 2.4,
                each.image_delay_s / 0.05,
                each.command_delay_s / 0.02,
                each.wrench_bias[2],
            ]
            for each in episodes
        ]

    def _observe(self, ids: Array, truth: Truth) -> Array:
        task = self._settings.task
        phase = truth.yaw_error_rad * task.yaw_symmetry
        planar_m = np.hypot(*truth.offset_m[:, :2].T)
        privileged = np.c_[
            np.tanh(truth.offset_m[:, :2] / 0.0015),
            np.tanh(planar_m / 0.0015),
            np.tanh((truth.offset_m[:, 2] + task.travel_m) / 0.0015),
            np.tanh(truth.offset_m[:, 2] / 0.002),
            np.sin(phase),
            np.cos(phase),
            truth.engaged,
            truth.force_n / 10,
            self._ticks_home / self._hold_ticks,
            self._progress / 3 + 1,
            np.tanh(phase / 0.5),
            self._dynamics,
        ]
        motion = self.commander.motion(proprioception(self.simulator.joints()))
        return np.hstack([motion[ids], self._senses.read(self.simulator, ids), privileged[ids]], dtype=np.float32)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        raise NotImplementedError("the cells of a batch have no methods of their own")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
