"""From features to a guarded pose target, one tick at a time. Evaluation and the policy node both run this."""

from dataclasses import dataclass

import numpy as np

from pace_core.action import Commander
from pace_core.bundle import Bundle
from pace_core.frames import Array
from pace_core.kinematics import tool_pose
from pace_core.perception import Features
from pace_core.retry import Retries
from pace_core.rig import CONTROL_RATE_HZ
from pace_core.runtime import Runtime, actor_network


@dataclass(frozen=True)
class Decision:
    action: Array
    """(N, 4) as `ActionRule` defines it."""
    increment: Array
    """(N, 4) x, y, z in metres and yaw in radians, in the base frame, before the guard."""
    target: Array
    """(N, 6) pose after the guard. Where `done`, the measured pose."""
    done: Array


class Policy:
    def __init__(self, bundle: Bundle, count: int = 1, runtime: Runtime = "tuned", speed: float = 1.0) -> None:
        self._bundle = bundle
        self._actor = actor_network(bundle, runtime)
        self.commander = Commander(bundle.manifest.action_rule, bundle.limits, bundle.rig, count, speed)
        self._ticks_seated = np.zeros(count, int)
        self._retries = Retries(bundle.manifest.retry_rule, count)
        self.guard = self.commander.guard

    def start(self, q: Array, ids: Array | slice = slice(None)) -> None:
        """Begin episodes at the joint angles `q`, which has one row for each of `ids`."""
        self.commander.start(q, ids)
        self._ticks_seated[ids] = 0
        self._retries.start(ids)

    def step(self, features: Features, q: Array | None = None) -> Decision:
        """`q` is the newest joint angles, if they are newer than the features'."""
        q = features.proprio[:, :7].astype(float) if q is None else q
        commander, rule = self.commander, self._bundle.manifest.seat_rule
        inputs = np.hstack([commander.motion(features.proprio), features.for_actor(self._bundle.rig)])
        action, seated = self._actor(inputs)
        self._ticks_seated = (self._ticks_seated + 1) * (seated > rule.probability)
        done = self._ticks_seated >= rule.ticks
        height_m, to_seat_m = tool_pose(q, self._bundle.rig)[:, 2], -features.offset[:, 2]
        action[self._retries.lifting(height_m, to_seat_m, commander.speed / CONTROL_RATE_HZ), 2] = 1
        increment = commander.command(action * ~done[:, None], q)
        if done.any():
            commander.release(q[done], np.flatnonzero(done))
        return Decision(action, increment, commander.target.copy(), done)
