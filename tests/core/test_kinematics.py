import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pace_core import frames, kinematics
from pace_core.rig import Mount, Rig

RIG = Rig()


def random_poses(seed, count=200):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 6)) * (1, 1, 1, 0.8, 0.8, np.pi)


@pytest.mark.parametrize("seed", range(3))
def test_a_pose_survives_a_matrix_and_a_quaternion_of_either_sign(seed):
    poses = random_poses(seed)
    xyzw, matrices = frames.pose_to_xyzw(poses), frames.pose_to_matrix(poses)
    np.testing.assert_allclose(Rotation.from_quat(xyzw).as_matrix(), matrices, atol=1e-12)
    np.testing.assert_allclose(frames.pose_from_matrix(poses[:, :3], matrices), poses, atol=1e-9)
    np.testing.assert_allclose(frames.pose_from_xyzw(poses[:, :3], -xyzw), poses, atol=1e-9)


def test_the_quaternion_of_a_tool_that_points_down_keeps_its_sign_under_noise():
    np.testing.assert_allclose(frames.pose_to_xyzw(random_poses(0) * 1e-4), np.tile([1, 0, 0, 0], (200, 1)), atol=1e-3)


def test_the_ready_posture_gives_frankas_published_tool_pose():
    bare_hand = Rig(tool=Mount(position_m=(0, 0, 0.1034), xyzw=RIG.tool.xyzw))
    q = np.array([[0, -1, 0, -3, 0, 2, 1]]) * np.pi / 4
    np.testing.assert_allclose(kinematics.tool_pose(q, bare_hand), [[0.30689, 0, 0.48688, 0, 0, 0]], atol=1e-5)


def test_the_jacobian_matches_finite_differences():
    rng = np.random.default_rng(1)
    q = rng.uniform(kinematics.JOINT_LOWER_RAD, kinematics.JOINT_UPPER_RAD, (100, 7))
    step = rng.normal(size=q.shape) * 1e-7
    position, rotation, jacobian = kinematics.tool_frame_and_jacobian(q, RIG)
    moved = kinematics.frame_error(*kinematics.tool_frame(q + step, RIG), position, rotation)
    np.testing.assert_allclose(frames.rotate(jacobian, step), moved, atol=1e-11)


def test_solved_joints_reach_the_pose_within_their_limits():
    rng = np.random.default_rng(2)
    poses = rng.uniform(-1, 1, (200, 6)) * (0.08, 0.08, 0.04, 0, 0, np.pi / 2) + (0.55, 0, 0.12, 0, 0, 0)
    elbows = rng.uniform(-0.2, 0.2, 200)
    q = kinematics.solve_joints(poses, elbows, RIG)
    np.testing.assert_allclose(kinematics.tool_pose(q, RIG), poses, atol=1e-8)
    np.testing.assert_allclose(q[:, 2], elbows)
    assert (q > kinematics.JOINT_LOWER_RAD).all() and (q < kinematics.JOINT_UPPER_RAD).all()
