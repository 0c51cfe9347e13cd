"""Runs in Isaac Lab's environment, as its users would. Prints what happened as JSON on the last line."""

import json

import gymnasium
import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from isaaclab_tasks.utils import load_cfg_from_registry
from rsl_rl.runners import OnPolicyRunner

from pace_sim.isaaclab_backend import ENV_ID


def make(count, **settings):
    cfg = load_cfg_from_registry(ENV_ID, "env_cfg_entry_point").replace(**settings)
    cfg.scene.num_envs = count
    return gymnasium.make(ENV_ID, cfg=cfg)


def scripted():
    """Centre over the mouth and go down, by the true offset."""
    environment = make(6, task="KnobTighten")
    observations, _ = environment.reset(seed=3)
    returns, ended, succeeded = torch.zeros(6), torch.zeros(6, dtype=bool), torch.zeros(6, dtype=bool)
    while not ended.all():
        offset_cm = observations["policy"][:, -5:-2]
        down = torch.where(offset_cm[:, :2].norm(dim=1, keepdim=True) < 0.2, -0.5, 0.0)
        actions = torch.cat([0.25 * offset_cm[:, :2], down, 0 * down], dim=1)
        observations, rewards, terminated, truncated, extras = environment.step(actions)
        returns += rewards * ~ended
        succeeded |= extras["success"] & ~ended
        ended |= terminated | truncated
    environment.close()
    return {"returns": returns.tolist(), "succeeded": succeeded.tolist()}


def with_cameras():
    environment = make(2, task="GearMesh", cameras=True)
    first, again, other = (environment.reset(seed=seed)[0]["policy"] for seed in (1, 1, 2))
    seen = environment.step(torch.zeros(2, 4))[0]["policy"]
    in_space = environment.observation_space.contains({name: each.numpy() for name, each in seen.items()})
    environment.close()
    same = [torch.equal(first["wrist_left"], each["wrist_left"]) for each in (again, other)]
    return {"in_space": in_space, "same_seed_same_view": same[0], "other_seed_same_view": same[1]}


def with_rsl_rl():
    environment = RslRlVecEnvWrapper(make(4))
    network = {"class_name": "MLPModel", "hidden_dims": [32]}
    settings = {
        "num_steps_per_env": 8,
        "save_interval": 100,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        "algorithm": {"class_name": "PPO"},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": dict(network),
    }
    runner = OnPolicyRunner(environment, settings)
    before = torch.nn.utils.parameters_to_vector(runner.alg.actor.parameters()).clone()
    runner.learn(2)
    change = torch.nn.utils.parameters_to_vector(runner.alg.actor.parameters()) - before
    environment.close()
    return {"weight_change": change.norm().item()}


print("\n" + json.dumps(scripted() | with_cameras() | with_rsl_rl()))
