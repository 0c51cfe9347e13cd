"""Stage 2: trajectories of the noisy expert with every sensor and label, split 80:20 by trajectory."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pace_core.action import MOTION_SIZE
from pace_core.frames import Array
from pace_core.observation import observe, view_window
from pace_sim.episode import Stream
from pace_sim.simulator import Simulator
from pace_training.environment import AssemblyEnv
from pace_training.expert import PrivilegedSenses, load_expert
from pace_training.ppo import ActorCritic
from pace_training.progress import progress
from pace_training.randomisation import spoil, training_optics
from pace_training.run import Run, save_tensors

_SHARD_EPISODES = 50
_HOLD_TICKS = 6  # Long enough at the seat to show what being done feels like.
_ERROR_GAIN = 1.5  # A clumsier expert visits the states that follow a miss.
_VALIDATION_EVERY = 5


def shard_paths(run: Run) -> list[Path]:
    count = -(-run.settings.recipe.demonstrations.episodes // _SHARD_EPISODES)
    return [run.folder / "demonstrations" / f"{shard:04}.safetensors" for shard in range(count)]


def collect_demonstrations(run: Run) -> None:
    episodes, expert = run.settings.recipe.demonstrations.episodes, load_expert(run)
    with progress("demonstrations", episodes) as bar:
        for shard, path in enumerate(shard_paths(run)):
            count = min(_SHARD_EPISODES, episodes - shard * _SHARD_EPISODES)
            if not path.exists():
                save_tensors(path, _collect_shard(run, expert, shard, count))
            bar.update(count)


def _collect_shard(run: Run, expert: ActorCritic, shard: int, count: int) -> dict[str, Tensor]:
    """One row a tick, each episode's rows together and in order."""
    settings, recipe = run.settings, run.settings.recipe
    rng = np.random.default_rng([Stream.DEMONSTRATIONS, settings.seed, shard, 1])
    senses = PrivilegedSenses(count, _ERROR_GAIN * recipe.expert.pose_error_m, int(rng.integers(1 << 62)))
    environment = AssemblyEnv(run, senses, count, Stream.DEMONSTRATIONS, shard, _HOLD_TICKS)
    columns = defaultdict(list)
    observations, running = environment.reset(), np.arange(count)
    while len(running):
        if recipe.demonstrations.restyle:
            for cell in running.tolist():
                environment.simulator.restyle(cell, training_optics(settings, rng))
        with torch.no_grad():
            actions = expert.forward_actor(torch.from_numpy(observations)).numpy()
        row = _record(environment.simulator, running, recipe.architecture.backbone.view_size)
        if recipe.demonstrations.spoil:
            for view in row["views"].reshape(-1, *row["views"].shape[2:]):
                spoil(view, rng)
        row |= {"motion": observations[running, :MOTION_SIZE], "action": actions[running].clip(-1, 1)}
        for name, values in (row | {"episode": shard * _SHARD_EPISODES + running}).items():
            columns[name].append(values)
        # The noise differs by episode, so that the data has both calm and rough motion.
        noise = recipe.demonstrations.action_noise * np.linspace(0.2, 1, count)[:, None]
        environment.step_async(actions + noise * rng.normal(size=actions.shape))
        observations, _, ended, _ = environment.step_wait()
        running = environment.moving = running[~ended[running]]
    environment.close()
    order = np.argsort(np.concatenate(columns["episode"]), kind="stable")
    table = {name: torch.from_numpy(np.concatenate(values)[order]) for name, values in columns.items()}
    table["validation"] = table["episode"] % _VALIDATION_EVERY == _VALIDATION_EVERY - 1
    return {name: column.float() if column.is_floating_point() else column for name, column in table.items()}


def _record(simulator: Simulator, ids: Array, view_size: int) -> dict[str, Array]:
    """The visual labels are of the moment that the images show."""
    seen, now = simulator.fit(seen=True), simulator.fit()
    return vars(observe(simulator.sensors(ids), simulator.task, simulator.rig, view_size)) | {
        "landmarks": _landmarks(simulator)[ids],
        "offset_m": seen.offset_m[ids],
        "yaw_phase": seen.yaw_error_rad[ids] * simulator.task.yaw_symmetry,
        "engaged": now.engaged[ids],
        "distance_m": now.distance_m[ids],
    }


def _landmarks(simulator: Simulator) -> Array:
    """(N, 2 views, 2, 3) the tip and the mouth, as points of `pace_core.networks.vision.Pooled`."""
    points, views = simulator.landmarks(), []
    for side, camera in enumerate(simulator.rig.cameras):
        cut = view_window(simulator.task, camera, camera.intrinsics)[2]
        across = (cut.project(points[:, side]) + 0.5) / (cut.width, cut.height) * 2 - 1
        usual_depth_m = simulator.task.view_width_m * cut.fx / cut.width
        views.append(np.concatenate([across, np.log(points[:, side, :, 2:] / usual_depth_m)], axis=-1))
    return np.stack(views, axis=1)
