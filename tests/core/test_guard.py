import numpy as np
import pytest

from pace_core.action import ActionRule, Commander
from pace_core.frames import pose_difference
from pace_core.guard import Fault, Guard, Limits
from pace_core.kinematics import solve_joints, tool_pose
from pace_core.observation import Samples
from pace_core.rig import CONTROL_RATE_HZ, Rig

RIG, LIMITS = Rig(), Limits()
Q = np.array([RIG.posture_rad])
START = tool_pose(Q, RIG)
TIMES_S = np.arange(-200, 1) / 1000


def hostile(rng, shape):
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-4, 4, shape)
    return np.where(rng.random(shape) < 0.02, rng.choice([np.nan, np.inf, -np.inf, 1e308], shape), values)


@pytest.mark.parametrize("seed", range(3))
def test_no_proposal_gets_a_target_past_the_limits(seed):
    rng, count = np.random.default_rng(seed), 200
    guard = Guard(LIMITS, RIG, count)
    start = START + rng.uniform(-1, 1, (count, 6)) * (0.1, 0.1, 0.1, 0, 0, np.pi)
    guard.start(start)
    target = measured = start
    drift = rng.normal(size=(count, 6)) * 0.01
    for _ in range(100):
        wild = np.where(rng.random((count, 1)) < 0.3, hostile(rng, target.shape), 0)
        proposed, previous = target + drift + wild, target
        target = guard.bound(proposed, previous, measured)
        lead, step, away = (pose_difference(target, each) for each in (measured, previous, start))
        assert np.linalg.norm(lead[:, :3], axis=1).max() * max(RIG.gains.stiffness[:3]) <= LIMITS.push_n
        assert np.abs(lead[:, 3:]).max() <= LIMITS.angle_lead_rad + 1e-12
        sound = np.isfinite(proposed).all(axis=1)
        assert np.linalg.norm(step[sound, :3], axis=1).max() <= LIMITS.target_speed_m_s / CONTROL_RATE_HZ + 1e-12
        np.testing.assert_array_equal(target[~sound], measured[~sound])
        assert (away[:, :3] >= np.array(LIMITS.workspace_low_m) - 1e-12).all()
        assert (away[:, :3] <= np.array(LIMITS.workspace_high_m) + 1e-12).all()
        assert np.abs(away[:, 5]).max() <= LIMITS.workspace_yaw_rad + 1e-12
        measured = measured + rng.uniform(0, 1, (count, 1)) ** 2 * lead  # The arm follows, or is blocked.


def test_a_blocked_arm_is_pushed_down_no_harder_than_the_rule_allows():
    rule = ActionRule()
    commander = Commander(rule, LIMITS, RIG)
    commander.start(Q)
    np.testing.assert_array_equal(commander.target, START)
    for _ in range(30):
        commander.command(np.array([[0, 0, -50.0, 0]]), Q)
    assert START[0, 2] - commander.target[0, 2] == pytest.approx(rule.downward_lead_m)
    np.testing.assert_array_equal(commander.release(Q), START)


def check(wrench=0.0, joints=Q, wrench_age_s=0.0, joints_age_s=0.0, feature_age_s=0.0):
    guard = Guard(LIMITS, RIG)
    guard.start(START)
    wrench = Samples(TIMES_S - wrench_age_s, np.broadcast_to(wrench, (1, len(TIMES_S), 6)))
    joints = Samples(TIMES_S - joints_age_s, np.broadcast_to(joints, (1, len(TIMES_S), 7)))
    return guard.check(wrench, joints, feature_age_s)[0]


def spike(force_n, milliseconds):
    wrench = np.zeros((len(TIMES_S), 6))
    wrench[100 : 100 + milliseconds, 2] = force_n
    return wrench


def rising(metres):
    poses = START + np.linspace(0, 1, len(TIMES_S))[:, None] * (0, 0, metres, 0, 0, 0)
    return solve_joints(poses, np.zeros(len(poses)), RIG)


@pytest.mark.parametrize(
    ("reading", "fault"),
    [
        ({"wrench": [0, 0, 29, 0, 0, 3.9]}, Fault.NONE),
        ({"wrench": [18, 18, 18, 0, 0, 0]}, Fault.FORCE),
        ({"wrench": spike(100, 2)}, Fault.NONE),
        ({"wrench": spike(35, 20)}, Fault.FORCE),
        ({"wrench": [0, 0, 0, 0, 0, 4.1]}, Fault.TORQUE),
        ({"wrench": [25, 0, 0, 0, -2, 0]}, Fault.TORQUE),  # Under the limit at the sensor, over it at the tool.
        ({"wrench": spike(np.nan, 1)}, Fault.NOT_FINITE),
        ({"joints": Q * np.r_[1, np.inf, np.ones(5)]}, Fault.NOT_FINITE),
        ({"joints": Q + np.r_[0.2, np.zeros(6)]}, Fault.WORKSPACE),
        ({"joints": rising(0.02)}, Fault.NONE),
        ({"joints": rising(-0.06)}, Fault.SPEED),
        ({"wrench_age_s": 0.06}, Fault.STALE_FORCE),
        ({"joints_age_s": 0.06}, Fault.STALE_JOINTS),
        ({"feature_age_s": 0.26}, Fault.STALE_FEATURES),
    ],
)
def test_each_fault_is_named(reading, fault):
    assert check(**reading) == fault
