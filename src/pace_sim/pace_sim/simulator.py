"""A batch of simulated cells: an engine's physics behind the delays and noise of real sensors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pace_core.errors import PaceError
from pace_core.frames import YAW, Array, pose_difference, pose_to_matrix, rotate, upright_rotation
from pace_core.guard import FORCE_MEAN_S, Limits
from pace_core.kinematics import solve_joints, tool_frame
from pace_core.observation import HISTORY_S, Frames, Samples, Sensors, view_window
from pace_core.rig import CONTROL_RATE_HZ, Rig
from pace_core.task import Task
from pace_sim.engine import CONFIGURATION_SIZE, GRASP_AT_REST, Engine, Steps, Viewpoint
from pace_sim.engine import PHYSICS_RATE_HZ as PHYSICS_RATE_HZ
from pace_sim.episode import Episode, Optics, Stream, draw_episode, episode_rng
from pace_sim.looks import develop
from pace_sim.parts import Assembly, assembly_of
from pace_sim.perturbations import NO_PERTURBATIONS, Perturbations
from pace_sim.truth import Fit, Truth, measure_fit, tip_in_tool

STEPS_PER_TICK = PHYSICS_RATE_HZ // CONTROL_RATE_HZ
BACKENDS = ("mujoco", "isaaclab")
_HISTORY = round(HISTORY_S * PHYSICS_RATE_HZ) + 1
_TIMES_S = np.arange(1 - _HISTORY, 1) / PHYSICS_RATE_HZ
_FORCE_MEAN_STEPS = round(FORCE_MEAN_S * PHYSICS_RATE_HZ)
_NOISE = np.array([0.2] * 3 + [0.005] * 3 + [1e-5] * 7)  # N, Nm, rad.
_JOINT_QUANTUM_RAD = 1e-5


class Simulator:
    """`ids` picks cells by number. Readings always cover every cell."""

    def __init__(self, engine: Engine, task: Task, rig: Rig, count: int, extra_image_delay_s: float = 0.0) -> None:
        self.engine, self.task, self.rig, self.count = engine, task, rig, count
        self.episodes: dict[int, Episode] = {}
        self._all = np.arange(count)
        memory = _HISTORY + round(extra_image_delay_s * PHYSICS_RATE_HZ)
        self._configurations = np.zeros((count, memory, CONFIGURATION_SIZE))
        self._readings = np.zeros((count, _HISTORY, len(_NOISE)))
        self._contact_forces = np.zeros((count, _FORCE_MEAN_STEPS - 1, 3))
        self._force_n, self._peak_force_n = np.zeros((2, count))
        self._target, self._next_target, self._load, self._wrench_offset, self._grasp, self._seat = np.zeros(
            (6, count, 6)
        )
        self._image_delay, self._command_delay, self._command_due = np.zeros((3, count), int)
        self._sensor_rngs: dict[int, np.random.Generator] = {}
        self._image_rngs: dict[int, np.random.Generator] = {}

    def reset(self, ids: Sequence[int] | Array, episodes: Sequence[Episode]) -> None:
        """Start episodes with the arm at rest, holding its pose, and the force sensor zeroed."""
        ids = np.asarray(ids)
        for cell, episode in zip(ids.tolist(), episodes, strict=True):
            self.episodes[cell] = episode
            self._sensor_rngs[cell], self._image_rngs[cell] = np.random.default_rng(episode.noise_seed).spawn(2)
            self._grasp[cell] = np.r_[episode.grasp_shift_m, episode.grasp_turn_rad]
            self._seat[cell] = episode.fixed_pose
            self._seat[cell, YAW] += episode.mesh_phase_rad
            self._image_delay[cell] = round(episode.image_delay_s * PHYSICS_RATE_HZ)
            self._command_delay[cell] = round(episode.command_delay_s * PHYSICS_RATE_HZ)
        starts_m = self._mouths(ids) + [episode.start_m for episode in episodes]
        self.place(ids, self.tool_poses(ids, starts_m, np.array([episode.start_yaw_rad for episode in episodes])))

    def tool_poses(self, ids: Array, tips_m: Array, yaws_rad: Array) -> Array:
        """The upright tool poses that put the held parts' tips at these points."""
        pose = np.zeros((len(ids), 6))
        pose[:, YAW] = yaws_rad
        tip = tip_in_tool(self.task, self._grasp[ids], np.tile(GRASP_AT_REST, (len(ids), 1)))
        pose[:, :3] = tips_m - rotate(pose_to_matrix(pose), tip)
        return pose

    def place(self, ids: Array, pose: Array, *, zeroed: bool = True) -> None:
        """Put the tools at rest in these poses. Unless `zeroed`, the force sensor reads the weight beside its bias."""
        episodes = [self.episodes[cell] for cell in ids]
        q = solve_joints(pose, np.array([episode.elbow_rad for episode in episodes]), self.rig)
        rest = self.engine.place(ids, episodes, q)
        self._target[ids] = self._next_target[ids] = pose
        self._configurations[ids] = rest.configuration
        self._contact_forces[ids] = self._force_n[ids] = self._peak_force_n[ids] = 0
        self._load[ids] = rest.wrench[:, 0]
        self._wrench_offset[ids] = [episode.wrench_bias for episode in episodes] - zeroed * self._load[ids]
        self._readings[ids] = self._read(ids, rest.wrench, rest.configuration, _HISTORY)

    def zero_wrench(self, ids: Sequence[int] | Array) -> None:
        """Zero the force sensors at their present load. The episode's bias stays."""
        for cell in ids:
            self._wrench_offset[cell] = self.episodes[cell].wrench_bias - self._load[cell]

    def command(self, targets: Array) -> None:
        """(N, 6) pose targets, which reach the controllers after each episode's command delay."""
        self._next_target[:] = targets
        self._command_due[:] = self._command_delay

    def advance(self, steps: int = STEPS_PER_TICK, ids: Array | None = None) -> None:
        ids = self._all if ids is None else ids
        self.record(ids, self.engine.run(ids, self.deliver_targets(ids, steps)))

    def deliver_targets(self, ids: Array, steps: int) -> Array:
        """The (N, steps, 6) targets that the controllers hold during the next steps. The first half of `advance`."""
        arrived = np.arange(steps) >= self._command_due[ids, None]
        targets = np.where(arrived[..., None], self._next_target[ids, None], self._target[ids, None])
        self._target[ids] = targets[:, -1]
        self._command_due[ids] -= steps
        return targets

    def record(self, ids: Array, result: Steps) -> None:
        """Pass what the engine did through the sensors. The second half of `advance`."""
        steps = result.wrench.shape[1]
        self._load[ids] = result.wrench[:, -1]
        _append(self._configurations, ids, result.configuration)
        _append(self._readings, ids, self._read(ids, result.wrench, result.configuration, steps))
        forces = _append(self._contact_forces, ids, result.contact_force)
        means = np.lib.stride_tricks.sliding_window_view(forces, _FORCE_MEAN_STEPS, axis=1).mean(axis=-1)
        self._force_n[ids] = np.linalg.norm(means, axis=-1).max(axis=1)
        self._peak_force_n[:] = np.maximum(self._peak_force_n, self._force_n)

    def wrench(self) -> Samples:
        return Samples(_TIMES_S, self._readings[: self.count, :, :6].copy())

    def joints(self) -> Samples:
        return Samples(_TIMES_S, self._readings[: self.count, :, 6:].copy())

    def frames(self, *, full: bool = False, ids: Array | None = None) -> tuple[Frames, Frames]:
        """The images of the cells `ids`, as old as each episode's delay. Unless `full`, only the part that is used."""
        ids = self.shown(self._all[: self.count] if ids is None else ids)
        intrinsics = [
            camera.intrinsics if full else view_window(self.task, camera, camera.intrinsics)[2]
            for camera in self.rig.cameras
        ]
        pixels = [np.empty((len(ids), each.height, each.width, 3), np.uint8) for each in intrinsics]
        configurations = self.configurations(seen=True)[ids]
        positions, rotations = self.camera_frames(ids, configurations)
        for row, cell in enumerate(ids):
            episode = self.episodes[cell]
            viewpoints = [Viewpoint(positions[row, side], rotations[row, side], intrinsics[side]) for side in range(2)]
            for side, image in enumerate(self.engine.draw(episode, configurations[row], viewpoints)):
                pixels[side][row] = develop(image, episode.optics.looks, intrinsics[side].fx, self._image_rngs[cell])
        return Frames(pixels[0], intrinsics[0]), Frames(pixels[1], intrinsics[1])

    def shown(self, ids: Array) -> Array:
        """The cells that the cameras of the cells `ids` show."""
        return ids

    def sensors(self, ids: Array | None = None) -> Sensors:
        """All readings of the cells `ids`."""
        rows = slice(None) if ids is None else ids
        wrench, joints = (Samples(_TIMES_S, each.values[rows]) for each in (self.wrench(), self.joints()))
        return Sensors(self.frames(ids=ids), wrench, joints)

    def restyle(self, cell: int, optics: Optics) -> None:
        """Change a cell's looks and camera mounts in mid-episode."""
        self.episodes[cell] = replace(self.episodes[cell], optics=optics)

    def configurations(self, *, seen: bool = False) -> Array:
        """(N, 14) now, or if `seen`, at the moment that the newest images show."""
        return self._configurations[self._all, -1 - self._image_delay * seen]

    def camera_frames(self, ids: Array, configurations: Array) -> tuple[Array, Array]:
        """True positions (N, 2, 3) and rotations (N, 2, 3, 3) of the optical frames, in the base frame."""
        return camera_frames(self.rig, [self.episodes[cell].optics for cell in ids], configurations)

    def fit(self, *, seen: bool = False) -> Fit:
        return measure_fit(self.task, self.rig, self.configurations(seen=seen), self._grasp, self._seat)

    def truth(self) -> Truth:
        values = {**vars(self.fit()), "force_n": self._force_n, "peak_force_n": self._peak_force_n}
        return Truth(**{name: value[: self.count].copy() for name, value in values.items()})

    def landmarks(self) -> Array:
        """(N, 2 views, 2, 3) the tip and the middle of the mouth in the newest images' optical frames."""
        positions, rotations = self.camera_frames(self._all, self.configurations(seen=True))
        points = np.stack([self.fit(seen=True).tip_m, self._mouths(self._all)], axis=1)
        return (points[:, None] - positions[:, :, None]) @ rotations

    def close(self) -> None:
        self.engine.close()

    def _mouths(self, ids: Array) -> Array:
        return self._seat[ids, :3] + upright_rotation(self._seat[ids]).apply([0, 0, self.task.travel_m])

    def _read(self, ids: Array, wrench: Array, configuration: Array, steps: int) -> Array:
        noise = np.stack([self._sensor_rngs[cell].standard_normal((steps, len(_NOISE))) for cell in ids]) * _NOISE
        readings = np.concatenate([wrench + self._wrench_offset[ids, None], configuration[..., :7]], axis=-1) + noise
        readings[..., 6:] = np.rint(readings[..., 6:] / _JOINT_QUANTUM_RAD) * _JOINT_QUANTUM_RAD
        return readings


def camera_frames(rig: Rig, optics: Sequence[Optics], configurations: Array) -> tuple[Array, Array]:
    """True positions (N, 2, 3) and rotations (N, 2, 3, 3) of the optical frames, in the base frame."""
    position, rotation = tool_frame(configurations[:, :7], rig)
    shifts = np.array([each.camera_shifts_m for each in optics]) + [camera.mount.position_m for camera in rig.cameras]
    turns = Rotation.from_rotvec(np.concatenate([each.camera_turns_rad for each in optics])).as_matrix()
    mounts = turns.reshape(-1, 2, 3, 3) @ np.stack([camera.mount.rotation for camera in rig.cameras])
    return position[:, None] + rotate(rotation[:, None], shifts), rotation[:, None] @ mounts


def _append(history: Array, ids: Array, new: Array) -> Array:
    """Shift `new` into the rows `ids`, and return old and new together."""
    both = np.concatenate([history[ids], new], axis=1)
    history[ids] = both[:, -history.shape[1] :]
    return both


class BlindSimulator(Simulator):
    """Each cell's cameras show a decoy: another episode, whose arm makes the same moves from its own start."""

    def __init__(self, engine: Engine, task: Task, rig: Rig, count: int, extra_image_delay_s: float = 0.0) -> None:
        super().__init__(engine, task, rig, 2 * count, extra_image_delay_s)
        self.count = count
        self._start = np.zeros((2 * count, 6))

    def reset(self, ids: Sequence[int] | Array, episodes: Sequence[Episode]) -> None:
        decoys = [
            replace(
                draw_episode(self.task, self.rig, episode_rng(Stream.DECOY, episode.noise_seed, 0)),
                start_yaw_rad=episode.start_yaw_rad,
            )
            for episode in episodes
        ]
        both = self._with_decoys(np.asarray(ids))
        super().reset(both, [*episodes, *decoys])
        self._start[both] = self._target[both]

    def command(self, targets: Array) -> None:
        moves = pose_difference(targets, self._start[: self.count])
        super().command(np.concatenate([targets, self._start[self.count :] + moves]))

    def advance(self, steps: int = STEPS_PER_TICK, ids: Array | None = None) -> None:
        super().advance(steps, None if ids is None else self._with_decoys(ids))

    def shown(self, ids: Array) -> Array:
        return ids + self.count

    def _with_decoys(self, ids: Array) -> Array:
        return np.concatenate([ids, self.shown(ids)])


def check_backend(backend: str) -> None:
    if backend not in BACKENDS:
        raise PaceError(f"unknown back end {backend!r}; choose one of {', '.join(BACKENDS)}")
    if backend == "isaaclab":
        from pace_sim.isaaclab_backend.process import find_python

        find_python()


def make_engine(
    backend: str,
    task: Task,
    rig: Rig,
    count: int = 1,
    threads: int = 1,
    *,
    fine_physics: bool = False,
    assembly: Assembly | None = None,
    device: str = "cpu",
) -> Engine:
    """An engine loads only when it is asked for. MuJoCo runs on the CPU whatever the `device`."""
    check_backend(backend)
    assembly = assembly or assembly_of(task)
    if backend == "isaaclab":
        from pace_sim.isaaclab_backend.client import IsaacLabEngine
        from pace_sim.isaaclab_backend.wire import Order

        return IsaacLabEngine(Order(task, rig, assembly, count, threads, fine_physics, device))
    from pace_sim.mujoco_backend.engine import MujocoEngine

    clips = Limits().error_clips(rig.gains)
    return MujocoEngine(task, rig, assembly, clips, count, threads, fine_physics=fine_physics)


def make_simulator(
    backend: str,
    task: Task,
    rig: Rig,
    count: int = 1,
    threads: int = 1,
    perturbations: Perturbations = NO_PERTURBATIONS,
    device: str = "cpu",
) -> Simulator:
    kind, cells = (BlindSimulator, 2 * count) if perturbations.blind else (Simulator, count)
    engine = make_engine(backend, task, rig, cells, threads, fine_physics=perturbations.fine_physics, device=device)
    return kind(engine, task, rig, count, perturbations.latency)
