"""MuJoCo's batched, threaded physics behind the `Engine` interface."""

import functools
from collections.abc import Sequence

import mujoco
import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from pace_core.frames import POSITION, Array, pose_to_xyzw
from pace_core.kinematics import tool_frame_and_jacobian, tool_pose
from pace_core.rig import CONTROL_RATE_HZ, Rig
from pace_core.task import Task
from pace_sim.assembly import Assembly
from pace_sim.engine import FINE_SUBSTEPS, PHYSICS_RATE_HZ, Steps, Viewpoint
from pace_sim.episode import Episode
from pace_sim.impedance import ExactLaw, posture_torque
from pace_sim.mujoco_backend.model import (
    DAMPERS,
    QPOS_TO_CONFIGURATION,
    SPRINGS,
    physics_model,
    standing_poses,
    wxyz,
)
from pace_sim.mujoco_backend.renderer import Renderer
from pace_sim.scene import JOINT_FRICTION_NM, TORQUE_LIMITS_NM, describe_scene

_POSTURE_STEPS = PHYSICS_RATE_HZ // CONTROL_RATE_HZ  # The null-space torque is weak and slow, so it is held this long.
_MOCAP = mujoco.mjtState.mjSTATE_MOCAP_POS.value | mujoco.mjtState.mjSTATE_MOCAP_QUAT.value


class MujocoEngine:
    def __init__(
        self,
        task: Task,
        rig: Rig,
        assembly: Assembly,
        error_clips: Array,
        count: int,
        threads: int,
        *,
        fine_physics: bool,
    ) -> None:
        self._rig, self._assembly, self._error_clips = rig, assembly, error_clips
        self._bodies = describe_scene(task, rig, assembly)
        step_s = 1 / PHYSICS_RATE_HZ / (FINE_SUBSTEPS if fine_physics else 1)
        self._law = ExactLaw(rig, error_clips, count, step_s) if fine_physics else None
        model = physics_model(self._bodies, rig, step_s, fine=fine_physics)
        self._batch = Batch(model, count, min(threads, count))
        self._sensors = self._batch.bind("sensordata")
        self._held, self._hand = model.body("held").id, model.body("hand").id
        self._posture = np.zeros((count, 7))
        self._posture_age = np.zeros(count, int)

    def place(self, ids: Array, episodes: Sequence[Episode], q: Array) -> Steps:
        batch = self._batch
        batch.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE.value)
        for cell, episode in zip(ids, episodes, strict=True):
            batch.mocap_pos[cell, 1:-1], batch.mocap_quat[cell, 1:-1] = standing_poses(episode, self._assembly)
            batch.xfrc_applied[cell, self._hand, :3] = episode.pull_n
            batch.expand("body_pos")[cell, self._held] = episode.grasp_shift_m
            batch.expand("body_quat")[cell, self._held] = wxyz(Rotation.from_rotvec(episode.grasp_turn_rad))
            batch.expand("geom_friction")[cell, :, 0] = episode.part_friction
            batch.expand("dof_frictionloss")[cell, :7] = JOINT_FRICTION_NM * episode.joint_friction_scale
        batch.qpos[ids, :7] = self._posture[ids] = q
        self._posture_age[ids] = 0
        pose = tool_pose(q, self._rig)
        stiffness = np.array([episode.stiffness_scale for episode in episodes]) * self._rig.gains.stiffness
        damping = np.array([episode.damping_scale for episode in episodes]) * self._rig.gains.damping
        if self._law:
            self._law.activate(ids, q, pose, stiffness, damping)
        else:
            batch.mocap_pos[ids, -1], batch.mocap_quat[ids, -1] = pose[:, POSITION], np.roll(pose_to_xyzw(pose), 1, -1)
            bias = batch.expand("actuator_biasprm")
            bias[ids] = 0
            bias[ids, SPRINGS, 1], bias[ids, DAMPERS, 2] = -stiffness, -damping
            batch.expand("actuator_forcerange")[ids, SPRINGS] = (stiffness * self._error_clips)[..., None] * (-1, 1)
        batch.forward(ids)
        return _steps(batch.qpos[ids, None], self._sensors[ids, None])

    def run(self, ids: Array, targets: Array) -> Steps:
        return self._run_exact_law(ids, targets, self._law) if self._law else self._run_in_engine(ids, targets)

    def _run_in_engine(self, ids: Array, targets: Array) -> Steps:
        batch, (count, steps, _) = self._batch, targets.shape
        due = ids[self._posture_age[ids] >= _POSTURE_STEPS]
        if len(due):
            q, dq = batch.qpos[due, :7], batch.qvel[due, :7]
            jacobian = tool_frame_and_jacobian(q, self._rig)[2]
            batch.qfrc_applied[due, :7] = posture_torque(q, dq, self._posture[due], jacobian, self._rig)
            self._posture_age[due] = 0
        self._posture_age[ids] += steps
        positions = np.repeat(batch.mocap_pos[ids, None], steps, axis=1)
        quaternions = np.repeat(batch.mocap_quat[ids, None], steps, axis=1)
        positions[:, :, -1] = targets[..., POSITION]
        quaternions[:, :, -1] = np.roll(pose_to_xyzw(targets.reshape(-1, 6)), 1, -1).reshape(count, steps, 4)
        control = np.concatenate([positions.reshape(count, steps, -1), quaternions.reshape(count, steps, -1)], axis=-1)
        record = batch.rollout(steps, control, _MOCAP, ("qpos", "sensordata"), ids)
        return _steps(record["qpos"], record["sensordata"])

    def _run_exact_law(self, ids: Array, targets: Array, law: ExactLaw) -> Steps:
        batch, (count, steps, _) = self._batch, targets.shape
        qpos = np.zeros((count, steps, batch.model.nq))
        sensors = np.zeros((count, steps, batch.model.nsensordata))
        for step in range(steps):
            for _ in range(FINE_SUBSTEPS):
                torque = law.torque(ids, batch.qpos[ids, :7], batch.qvel[ids, :7], targets[:, step])
                batch.qfrc_applied[ids, :7] = torque.clip(-TORQUE_LIMITS_NM, TORQUE_LIMITS_NM)
                batch.step(ids)
                sensors[:, step] += self._sensors[ids] / FINE_SUBSTEPS
            qpos[:, step] = batch.qpos[ids]
        return _steps(qpos, sensors)

    def tool_frames(self, ids: Array) -> tuple[Array, Array]:
        positions, rotations = self._batch.bind("xpos"), self._batch.bind("xmat")
        self._batch.forward(ids)
        return positions[ids, self._hand], rotations[ids, self._hand].reshape(-1, 3, 3)

    @functools.cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._bodies, self._assembly)

    def draw(
        self, episode: Episode, configuration: Array, viewpoints: Sequence[Viewpoint], *, whole_arm: bool = False
    ) -> list[Array]:
        return self._renderer.draw(episode, configuration, viewpoints, whole_arm=whole_arm)

    def close(self) -> None:
        if "_renderer" in vars(self):
            vars(self).pop("_renderer").close()


def _steps(qpos: Array, sensors: Array) -> Steps:
    # MuJoCo reports what the arm exerts on the hand; the sensor reports the opposite.
    return Steps(qpos[..., QPOS_TO_CONFIGURATION], -sensors[..., :6], sensors[..., 6:])
