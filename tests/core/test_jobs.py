"""Goals from the sensors' raw numbers to targets, with no ROS."""

import numpy as np
import pytest
from test_guard import hostile

from pace_core.bundle import find_bundle
from pace_core.frames import pose_difference
from pace_core.histories import NS_PER_S, JointHistory, WrenchHistory
from pace_core.jobs import Assembly, Cell, End, Move, Sight
from pace_core.kinematics import solve_joints, tool_pose
from pace_core.perception import Features
from pace_core.policy import Policy
from pace_core.retry import Retries, RetryRule
from pace_core.site import ForceSensor

BUNDLE = find_bundle("PegInsert")
RIG, LIMITS = BUNDLE.rig, BUNDLE.limits
START = np.r_[RIG.fixture_m, 0, 0, 0][None] + (0, 0, 0.085, 0, 0, 0)
SAMPLES_PER_TICK, SAMPLE_NS = 16, NS_PER_S // 240


class Arm:
    """Goes some of the way to its target each tick. `spoil(kind, row)` may change what its sensors say."""

    def __init__(self, rng, spoil=lambda kind, row: row):
        self.rng, self.spoil, self.now_ns = rng, spoil, NS_PER_S
        self.cell = Cell(BUNDLE, WrenchHistory(ForceSensor(rating_n=130, rating_nm=10)), JointHistory(), real=True)
        self.q = solve_joints(START, np.zeros(1), RIG)[0]
        for _ in range(4):
            self.follow(START)

    @property
    def pose(self):
        return tool_pose(self.q[None], RIG)

    def follow(self, target):
        goal = self.pose + self.rng.uniform(0.1, 0.4) * pose_difference(target, self.pose)
        path = np.linspace(self.q, solve_joints(goal, np.zeros(1), RIG)[0], SAMPLES_PER_TICK + 1)[1:]
        for self.q in path:
            self.now_ns += SAMPLE_NS
            readings = {"joints": self.q + self.rng.normal(0, 1e-6, 7), "wrench": self.rng.normal(0, 0.02, 6) + 3}
            for kind, row in readings.items():
                getattr(self.cell, kind).add(self.now_ns, self.spoil(kind, row).tolist())


def play(seed):
    """One goal with a wild actor and sensors that go wrong. Returns its outcome."""
    rng, rate = np.random.default_rng(seed), 0.0

    def spoil(kind, row):
        return row + np.where(rng.random(row.shape) < 0.3, hostile(rng, row.shape), 0) if rng.random() < rate else row

    arm, policy, drift = Arm(rng, spoil), Policy(BUNDLE), rng.normal(size=(1, 4))
    policy._actor = lambda inputs: (drift + (hostile(rng, (1, 4)) if rng.random() < 0.2 else 0), np.zeros(1))
    job, target, rate = Assembly(arm.cell, policy, time_limit_s=3), START, rng.choice([0, 0.002, 0.02])
    features = Features(*(np.zeros(shape, np.float32) for shape in [(1, 77), (1, 50), (1, 14), (1, 3), 1]))
    while True:
        try:
            with np.errstate(all="ignore"):
                new = job.update(arm.now_ns, Sight(features, 0.0, arm.cell.wrench.tare_ns))
        except End as end:
            new, outcome = job.release(), end.outcome
        else:
            outcome = None
        if new is not None:
            # Against where the arm really is. A glitch too small to notice may move the measured pose a little.
            lead, away = pose_difference(new, arm.pose)[0], pose_difference(new, START)[0]
            assert np.linalg.norm(lead[:3]) * max(RIG.gains.stiffness[:3]) <= LIMITS.push_n
            assert np.abs(lead[3:]).max() <= LIMITS.angle_lead_rad + 0.02
            assert np.abs(away[:3] - away[:3].clip(LIMITS.workspace_low_m, LIMITS.workspace_high_m)).max() < 0.003
            target = new
        if outcome:
            return outcome
        arm.follow(target)


def test_no_actions_and_no_readings_get_a_target_past_the_limits():
    outcomes = {play(seed) for seed in range(60)}
    assert outcomes >= {"timeout", "not_finite", "absurd_joints", "absurd_force"}


def test_a_move_keeps_to_its_line_and_its_speed_and_arrives():
    arm, goal = Arm(np.random.default_rng(0)), START[0] + (0.1, -0.15, 0.02, 0, 0, 0.6)
    job, target, path = Move(arm.cell, goal, 0.05, 5.0), START, []
    with pytest.raises(End) as end:
        while True:
            target = target if (new := job.update(arm.now_ns, Sight(None, np.inf))) is None else new
            arm.follow(target)
            path.append(arm.pose[0, :3] - START[0, :3])
    assert end.value.outcome == "done"
    np.testing.assert_allclose(arm.pose[0, :3], goal[:3], atol=0.001)
    heading = path[-1] / np.linalg.norm(path[-1])
    assert np.linalg.norm(np.cross(path, heading), axis=1).max() < 0.002
    assert np.linalg.norm(np.subtract(path[15:], path[:-15]), axis=1).max() < 0.055


@pytest.mark.parametrize(
    ("sinking_m", "to_seat_m", "lifts"), [(0, 0.02, True), (0.0001, 0.02, False), (0, 0.002, False)]
)
def test_only_a_part_that_has_stalled_short_of_its_seat_is_lifted(sinking_m, to_seat_m, lifts):
    retries, height_m, lifted_ticks = Retries(RetryRule(), 1), np.zeros(1), []
    retries.start(slice(None))
    for tick in range(45):
        if retries.lifting(height_m, np.array([to_seat_m]), 1 / 15)[0]:
            lifted_ticks.append(tick)
            height_m = height_m + 0.0008
        height_m = height_m - sinking_m
    assert len(lifted_ticks) == 3 * lifts
    assert all(tick >= 30 for tick in lifted_ticks)
