"""The cells of an Isaac Lab scene behind the `Engine` interface, inside Isaac Lab's process.

PhysX's joints are the arm's seven, then the grasp's three slides and three hinges. The grasp's springs rest at each
episode's grasp error.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import torch
import warp as wp
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, RigidObjectCfg
from isaaclab.scene import InteractiveScene, InteractiveSceneCfg
from isaaclab.sim import SpawnerCfg, get_current_stage
from isaaclab_ov import tensor_types
from scipy.spatial.transform import Rotation

from pace_core.frames import Array, rotate
from pace_core.guard import Limits
from pace_core.kinematics import JOINT_NAMES, tool_frame, tool_frame_and_jacobian, tool_pose
from pace_core.rig import Rig
from pace_sim.assembly import Assembly
from pace_sim.engine import GRASP_AT_REST, PHYSICS_RATE_HZ, Steps, Viewpoint, standing_frames
from pace_sim.episode import Episode
from pace_sim.impedance import ExactLaw
from pace_sim.isaaclab_backend.renderer import Renderer
from pace_sim.isaaclab_backend.usd import single_jointed, write_robot, write_standing
from pace_sim.scene import JOINT_FRICTION_NM, TORQUE_LIMITS_NM, Body

_GRAVITY_M_S2 = np.array([0, 0, -9.81])
_ARM, _SLIDES, _HINGES = slice(0, 7), slice(7, 10), slice(10, 13)


def add_assets(cfg: InteractiveSceneCfg, bodies: Sequence[Body], rig: Rig) -> None:
    """Declare the articulation `robot`, and a rigid object for each body that stands."""

    def spawner(write: Callable[..., object], *arguments: object) -> SpawnerCfg:
        return SpawnerCfg(func=lambda path, _, **pose: write(get_current_stage(), path, *arguments))

    base, *others = bodies
    cfg.robot = ArticulationCfg(
        prim_path="{ENV_REGEX_NS}/robot",
        spawn=spawner(write_robot, single_jointed([base, *(body for body in others if body.parent)]), rig),
        init_state=ArticulationCfg.InitialStateCfg(joint_pos=dict(zip(JOINT_NAMES, rig.posture_rad, strict=True))),
        actuators={"all": ImplicitActuatorCfg(joint_names_expr=[".*"], stiffness=None, damping=None)},
    )
    for body in others:
        if not body.parent:
            asset = RigidObjectCfg(prim_path=f"{{ENV_REGEX_NS}}/{body.name}", spawn=spawner(write_standing, body))
            setattr(cfg, body.name, asset)


class PhysxEngine:
    """`run` is `begin`, then `drive` before each of the simulation's steps, then `finish`."""

    def __init__(self, scene: InteractiveScene, bodies: Sequence[Body], rig: Rig, assembly: Assembly) -> None:
        self._scene, self._bodies, self._rig, self._assembly = scene, bodies, rig, assembly
        self._robot = scene["robot"]
        self._view = self._robot.root_view
        self._origins = scene.env_origins.cpu().numpy()
        self._payload = [body for body in bodies if body.name in ("hand", "held")]
        self._payload_links = [self._robot.body_names.index(body.name) for body in self._payload]
        self._payload_kg = np.array([body.mass_kg for body in self._payload])
        self._hand = self._payload_links[0]
        self._substeps = round(1 / PHYSICS_RATE_HZ / scene.physics_dt)
        count = scene.num_envs
        self._law = ExactLaw(rig, Limits().error_clips(rig.gains), count, scene.physics_dt)
        self._grasp, self._pull_n = np.zeros((count, 6)), np.zeros((count, 3))
        self._torque = np.zeros((count, _HINGES.stop), np.float32)
        self._standing = [scene[body.name] for body in bodies[1:] if not body.parent]
        self._standing_poses = np.tile([0.0, 0, 0, 0, 0, 0, 1], (count, len(self._standing), 1))
        self._paused: dict[int, Array] = {}
        self._buffers: dict[object, wp.array] = {}

    def place(self, ids: Array, episodes: Sequence[Episode], q: Array) -> Steps:
        def drawn(name: str) -> Array:
            return np.array([getattr(episode, name) for episode in episodes])

        q = q.astype(np.float32).astype(float)  # As PhysX will hold them.
        self._grasp[ids], self._pull_n[ids] = np.c_[drawn("grasp_shift_m"), drawn("grasp_turn_rad")], drawn("pull_n")
        positions = np.c_[q, drawn("grasp_shift_m"), Rotation.from_rotvec(drawn("grasp_turn_rad")).as_euler("XYZ")]
        for cell in ids.tolist():
            self._paused.pop(cell, None)
        self._write_joints(ids, positions, np.zeros_like(positions))
        self._robot.actuators.target_command.set_position_index(
            value=self._tensor(positions), env_ids=self._tensor(ids)
        )
        joint_friction = np.zeros((*positions.shape, 3))  # Static, dynamic and viscous.
        joint_friction[:, _ARM, :2] = (JOINT_FRICTION_NM * drawn("joint_friction_scale"))[..., None]
        self._write_property(tensor_types.DOF_FRICTION_PROPERTIES, ids, joint_friction)
        materials = drawn("part_friction")[:, None, None] * (1, 1, 0)  # Static, dynamic and restitution.
        self._write_property(tensor_types.SHAPE_FRICTION_AND_RESTITUTION, ids, materials)
        frames = [standing_frames(episode, self._assembly) for episode in episodes]
        self._standing_poses[ids] = [np.c_[position, rotation.as_quat()] for position, rotation in frames]
        self._write_standing(ids)
        gains = self._rig.gains
        stiffness, damping = drawn("stiffness_scale") * gains.stiffness, drawn("damping_scale") * gains.damping
        self._law.activate(ids, q, tool_pose(q, self._rig), stiffness, damping)
        configuration = np.c_[q, np.tile(GRASP_AT_REST, (len(ids), 1))]
        wrench = self._steady_load(ids, tool_frame(q, self._rig)[1][:, None])
        return Steps(configuration[:, None], wrench, np.zeros((len(ids), 1, 3)))

    def run(self, ids: Array, targets: Array) -> Steps:
        self.begin(ids, targets)
        for _ in range(targets.shape[1] * self._substeps):
            self.drive()
            self._robot.write_data_to_sim()
            self._scene.sim.step(render=False)
        self._scene.update(targets.shape[1] / PHYSICS_RATE_HZ)
        return self.finish()

    def begin(self, ids: Array, targets: Array) -> None:
        """Start one step of 1 / PHYSICS_RATE_HZ for each of the (N, steps, 6) pose targets."""
        self._pause_all_but(ids)
        self._ids, self._targets = ids, targets
        self._samples: list[tuple[Array, Array, Array]] = []
        _, rotation, jacobian = tool_frame_and_jacobian(self._read(tensor_types.DOF_POSITION)[ids, _ARM], self._rig)
        pull = np.c_[self._pull_n[ids], np.cross(rotate(rotation, self._payload[0].centre_m), self._pull_n[ids])]
        self._pull_nm = rotate(jacobian.swapaxes(-1, -2), pull)

    def drive(self) -> None:
        """Note the state, and command the torques for the simulation's next step."""
        ids, target = self._ids, self._targets[:, len(self._samples) // self._substeps]
        q, dq = self._sample()[:, _ARM], self._read(tensor_types.DOF_VELOCITY)[ids, _ARM]
        torque = self._law.torque(ids, q, dq, target).clip(-TORQUE_LIMITS_NM, TORQUE_LIMITS_NM)
        self._torque[ids, _ARM] = torque + self._pull_nm
        self._robot.actuators.target_command.set_effort_index(value=self._tensor(self._torque))

    def finish(self) -> Steps:
        self._sample()
        ids, substeps = self._ids, self._substeps
        positions, loads, momenta = (np.stack(each, axis=1) for each in zip(*self._samples, strict=True))
        positions = positions[:, substeps::substeps]
        # PhysX reports what the arm exerts on the hand; the sensor reports the opposite.
        loads = -loads[:, 1:].reshape(len(ids), -1, substeps, 6).mean(axis=2)
        rotations = tool_frame(positions[..., _ARM].reshape(-1, 7), self._rig)[1].reshape(len(ids), -1, 3, 3)
        # The net force of PhysX's contact sensor leaves friction out. Newton's second law does not.
        contact = rotate(rotations @ self._rig.force_sensor.rotation, loads[..., :3])
        contact += np.diff(momenta[:, ::substeps], axis=1) * PHYSICS_RATE_HZ
        return Steps(self._configurations(ids, positions), loads + self._steady_load(ids, rotations), contact)

    def tool_frames(self, ids: Array) -> tuple[Array, Array]:
        self._scene.sim.forward()
        poses = self._read(tensor_types.LINK_POSE)[ids, self._hand]
        return poses[:, :3] - self._origins[ids], Rotation.from_quat(poses[:, 3:]).as_matrix()

    @functools.cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._bodies, self._assembly, self._scene.device)

    def draw(
        self, episode: Episode, configuration: Array, viewpoints: Sequence[Viewpoint], *, whole_arm: bool = False
    ) -> list[Array]:
        return self._renderer.draw(episode, configuration, viewpoints, whole_arm=whole_arm)

    def close(self) -> None:
        """The scene is its environment's to close."""

    def _sample(self) -> Array:
        """Keep the joint positions, the sensor's load and the momentum beyond it. Returns the first."""
        ids = self._ids
        positions = self._read(tensor_types.DOF_POSITION)[ids]
        load = self._read(tensor_types.LINK_INCOMING_JOINT_FORCE)[ids, self._hand]
        velocities = self._read(tensor_types.LINK_VELOCITY)[ids[:, None], self._payload_links, :3]
        self._samples.append((positions, load, self._payload_kg @ velocities))
        return positions

    def _configurations(self, ids: Array, positions: Array) -> Array:
        """From (N, steps, 13) joint positions."""
        count, steps, _ = positions.shape
        grasp, flat = np.repeat(self._grasp[ids], steps, axis=0), positions.reshape(count * steps, -1)
        undo = Rotation.from_rotvec(-grasp[:, 3:])
        shift, turn = undo.apply(flat[:, _SLIDES] - grasp[:, :3]), undo * Rotation.from_euler("XYZ", flat[:, _HINGES])
        return np.c_[flat[:, _ARM], shift, turn.as_quat()].reshape(count, steps, -1)

    def _steady_load(self, ids: Array, rotations: Array) -> Array:
        """What the payload's weight and the pull add to the sensor, at (N, steps, 3, 3) rotations of the tool.

        Neither acts on the hand in PhysX: the arm cancels the weight, and the pull is applied as joint torques.
        """
        sensor = self._rig.force_sensor
        forces = np.tile(self._payload_kg[:, None] * _GRAVITY_M_S2, (len(ids), 1, 1))
        forces[:, 0] += self._pull_n[ids]
        forces = forces[:, None] @ rotations @ sensor.rotation
        levers = (np.array([body.centre_m for body in self._payload]) - sensor.position_m) @ sensor.rotation
        return np.concatenate([forces, np.cross(levers, forces)], axis=-1).sum(axis=2)

    def _pause_all_but(self, ids: Array) -> None:
        """PhysX steps every cell, so those left out coast, and are put back as they were when they next run.

        Meanwhile their fixed parts are taken away, since contacts are most of a step's cost.
        """
        state = np.stack([self._read(tensor_types.DOF_POSITION), self._read(tensor_types.DOF_VELOCITY)], axis=1)
        if len(leaving := np.setdiff1d(np.arange(len(state)), [*ids, *self._paused])):
            self._paused.update(zip(leaving.tolist(), state[leaving], strict=True))
            self._torque[leaving] = 0
            self._write_standing(leaving, drop_m=1.0)
        if resumed := [cell for cell in ids.tolist() if cell in self._paused]:
            self._write_joints(np.array(resumed), *np.stack([self._paused.pop(cell) for cell in resumed], axis=1))
            self._write_standing(np.array(resumed))

    def _write_standing(self, ids: Array, drop_m: float = 0.0) -> None:
        poses = self._standing_poses[ids]
        poses[..., :3] += self._origins[ids, None] - (0, 0, drop_m)
        for asset, pose in zip(self._standing, poses.swapaxes(0, 1), strict=True):
            asset.write_root_link_pose_to_sim_index(root_pose=self._tensor(pose), env_ids=self._tensor(ids))

    def _write_joints(self, ids: Array, positions: Array, velocities: Array) -> None:
        self._robot.write_joint_state_to_sim_index(
            position=self._tensor(positions), velocity=self._tensor(velocities), env_ids=self._tensor(ids)
        )

    def _read(self, quantity: object) -> Array:
        """Every cell's, straight from PhysX: the articulation's cached data is refreshed only once a tick."""
        if quantity not in self._buffers:
            shape = self._view.binding_for(quantity).shape
            self._buffers[quantity] = wp.zeros(tuple(shape), dtype=wp.float32, device=self._scene.device)
        self._view.read_into(quantity, self._buffers[quantity])
        return self._buffers[quantity].numpy().astype(float)

    def _write_property(self, quantity: object, ids: Array, values: Array) -> None:
        """PhysX takes properties on the CPU whatever its device, with a row for every cell."""
        table = np.zeros(self._view.binding_for(quantity).shape, np.float32)
        table[ids] = values
        rows = wp.array(ids, dtype=wp.int32, device="cpu")
        self._view.set_attribute(quantity, wp.array(table, dtype=wp.float32, device="cpu"), indices=rows)

    def _tensor(self, values: Array) -> torch.Tensor:
        kind = torch.float32 if values.dtype.kind == "f" else torch.int32
        return torch.tensor(np.ascontiguousarray(values), dtype=kind, device=self._scene.device)
