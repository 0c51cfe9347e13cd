"""The assembly tasks as an Isaac Lab `DirectRLEnv`, on PACE's own action rule, guard, sensors and reward."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from isaaclab.envs import DirectRLEnv, DirectRLEnvCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from isaaclab_ov.physics import OvPhysxCfg

from pace_core.action import ACTION_SIZE, MOTION_SIZE, ActionRule, Commander
from pace_core.bundle import limits_for
from pace_core.errors import PaceError
from pace_core.frames import Array
from pace_core.observation import WRENCH_BINS, cut_views, proprioception, wrench_window
from pace_core.rig import CONTROL_RATE_HZ, Rig
from pace_core.task import Task, find_task
from pace_sim.assembly import Assembly
from pace_sim.engine import FINE_SUBSTEPS, PHYSICS_RATE_HZ
from pace_sim.episode import Stream, draw_episode, episode_rng
from pace_sim.isaaclab_backend.engine import PhysxEngine, add_assets
from pace_sim.isaaclab_backend.runtime import longer_naps, prepare_device, start_physx
from pace_sim.isaaclab_backend.usd import configure_solver
from pace_sim.parts import assembly_of
from pace_sim.perturbations import parse_perturbations
from pace_sim.reward import HOME_M, progress, reward
from pace_sim.scene import describe_scene
from pace_sim.simulator import STEPS_PER_TICK, Simulator

_FELT_SIZE = MOTION_SIZE + 6 * WRENCH_BINS
_STATE_SIZE = _FELT_SIZE + 5
_OFFSET_UNIT_M = 0.01


@configclass
class AssemblyEnvCfg(DirectRLEnvCfg):
    """The environment derives the time step, the episode's length, the spaces and the scene's assets from these."""

    task: str = "PegInsert"
    """A shipped task's name, or a task's folder."""
    cameras: bool = False
    """Give the policy both cameras' views in place of the true offset to the seat."""
    view_size: int = 112
    perturb: str = ""
    """As `pace eval --perturb`, but for `blind`."""
    hold_ticks: int = 3
    """How long the part must stay at its seat."""
    threads: int = 1
    """Of PhysX on the CPU."""

    seed: int | None = 0
    sim: SimulationCfg = SimulationCfg(
        device="cpu", physics=OvPhysxCfg(enable_external_forces_every_iteration=False), save_logs_to_file=False
    )
    # Cells stand close, where single precision is finest. No arm can reach its neighbour's parts.
    scene: InteractiveSceneCfg = InteractiveSceneCfg(num_envs=16, env_spacing=1.0, filter_collisions=False)
    compute_final_obs: bool = True
    decimation: int = STEPS_PER_TICK
    episode_length_s: float = 10.0
    action_space: Any = ACTION_SIZE
    observation_space: Any = _STATE_SIZE
    state_space: Any = _STATE_SIZE


class AssemblyEnv(DirectRLEnv):
    """One step is one control tick. An episode ends at the seat, on a fault of the guard, or at the time limit."""

    cfg: AssemblyEnvCfg

    def __init__(
        self,
        cfg: AssemblyEnvCfg,
        render_mode: str | None = None,
        task: Task | None = None,
        rig: Rig | None = None,
        assembly: Assembly | None = None,
        **kwargs: Any,
    ) -> None:
        """`task`, `rig` and `assembly` replace the shipped ones."""
        task, rig = task or find_task(cfg.task), rig or Rig()
        assembly = assembly or assembly_of(task)
        self._perturbations = parse_perturbations(cfg.perturb)
        if self._perturbations.blind:
            raise PaceError("`blind` is a check of a bundle, not a task: use `pace eval --perturb blind`")
        bodies = describe_scene(task, rig, assembly)
        prepare_device(cfg.sim)
        _complete(cfg, task, FINE_SUBSTEPS if self._perturbations.fine_physics else 1)
        add_assets(cfg.scene, bodies, rig)
        with longer_naps():
            super().__init__(cfg, render_mode, **kwargs)
        self.engine = PhysxEngine(self.scene, bodies, rig, assembly)
        self.simulator = Simulator(self.engine, task, rig, self.num_envs, self._perturbations.latency)
        self.commander = Commander(ActionRule.for_task(task), limits_for(task), rig, self.num_envs)
        self._all = np.arange(self.num_envs)
        self._progress, self._ticks_home = np.zeros((2, self.num_envs))
        self._actions, self._earlier_actions = np.zeros((2, self.num_envs, ACTION_SIZE))

    def seed(self, seed: int = -1) -> int:
        seed = super().seed(seed)
        self._rng = episode_rng(Stream.POLICY, seed, 0)
        return seed

    def _setup_scene(self) -> None:
        if self.cfg.seed is None:
            self.seed()
        configure_solver(self.sim.stage.GetPrimAtPath(self.cfg.sim.physics_prim_path))
        start_physx(self.sim, self.cfg.threads)

    def _pre_physics_step(self, actions: torch.Tensor) -> None:
        self._earlier_actions, self._actions = self._actions, actions.detach().cpu().numpy().clip(-1, 1)
        self.commander.command(self._actions, self.simulator.joints().values[:, -1])
        self.simulator.command(self.commander.target)
        self.engine.begin(self._all, self.simulator.deliver_targets(self._all, STEPS_PER_TICK))

    def _apply_action(self) -> None:
        self.engine.drive()

    def _get_dones(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The first call after the physics, so it also takes the tick's readings."""
        simulator = self.simulator
        simulator.record(self._all, self.engine.finish())
        self._truth = simulator.truth()
        self._faulted = self.commander.guard.check(simulator.wrench(), simulator.joints()) > 0
        self._ticks_home = (self._ticks_home + 1) * (self._truth.distance_m < HOME_M)
        self._succeeded = (self._ticks_home >= self.cfg.hold_ticks) & ~self._faulted
        self.extras["success"] = self._tensor(self._succeeded)
        return self._tensor(self._succeeded | self._faulted), self.episode_length_buf >= self.max_episode_length

    def _get_rewards(self) -> torch.Tensor:
        before, self._progress = self._progress, progress(self._truth, self.simulator.task)
        action_change = self._actions - self._earlier_actions
        rewards = reward(self._progress - before, self._truth, action_change, self._faulted, self._succeeded)
        return self._tensor(rewards.astype(np.float32))

    def _get_observations(self) -> dict[str, Any]:
        simulator, task, rig = self.simulator, self.simulator.task, self.simulator.rig
        motion = self.commander.motion(proprioception(simulator.joints()))
        felt = np.hstack([motion, wrench_window(simulator.wrench(), rig).reshape(self.num_envs, -1)])
        fit = simulator.fit()
        phase = fit.yaw_error_rad * task.yaw_symmetry
        state = self._tensor(
            np.c_[felt, fit.offset_m / _OFFSET_UNIT_M, np.sin(phase), np.cos(phase)].astype(np.float32)
        )
        if not self.cfg.cameras:
            return {"policy": state, "critic": state}
        left, right = self._tensor(cut_views(simulator.frames(), task, rig, self.cfg.view_size)).unbind(1)
        return {"policy": {"wrist_left": left, "wrist_right": right, "felt": self._tensor(felt)}, "critic": state}

    def _reset_idx(self, env_ids: Sequence[int]) -> None:
        super()._reset_idx(env_ids)
        simulator, ids = self.simulator, torch.as_tensor(env_ids).cpu().numpy()
        simulator.reset(ids, [draw_episode(simulator.task, simulator.rig, self._rng, self._perturbations) for _ in ids])
        self.commander.start(simulator.joints().values[ids, -1], ids)
        self._ticks_home[ids] = self._actions[ids] = 0
        self._progress[ids] = progress(simulator.fit(), simulator.task)[ids]

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.as_tensor(values, device=self.device)


def _complete(cfg: AssemblyEnvCfg, task: Task, substeps: int) -> None:
    cfg.sim.dt = 1 / (PHYSICS_RATE_HZ * substeps)
    cfg.decimation = cfg.sim.render_interval = PHYSICS_RATE_HZ * substeps // CONTROL_RATE_HZ
    cfg.episode_length_s = task.time_limit_s
    cfg.action_space = spaces.Box(-1, 1, (ACTION_SIZE,))
    if cfg.cameras:
        view = spaces.Box(0, 255, (cfg.view_size, cfg.view_size, 3), np.uint8)
        felt = spaces.Box(-np.inf, np.inf, (_FELT_SIZE,))
        cfg.observation_space = spaces.Dict(wrist_left=view, wrist_right=view, felt=felt)
