"""Lifting the part for a new approach when it has stopped going in.

An actor without memory can settle on a rim and rub there until the time ends. From the air it seldom misses twice.
"""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from pace_core.description import Description
from pace_core.frames import Array

_HEADWAY_M = 0.001
_NEAR_SEAT_M = 0.003  # A part that seems this near its seat may be in it, so it is never lifted.
_LONGEST_LIFT_S = 0.7


class RetryRule(Description):
    stall_s: PositiveFloat = 2.0
    """How long the tool may get no deeper."""
    lift_m: NonNegativeFloat = 0.002
    """Zero never lifts."""


class Retries:
    """For `count` arms."""

    def __init__(self, rule: RetryRule, count: int) -> None:
        self._rule = rule
        self._lowest_m, self._stalled_s = np.zeros((2, count))

    def start(self, ids: Array | slice) -> None:
        self._lowest_m[ids], self._stalled_s[ids] = np.inf, 0

    def lifting(self, height_m: Array, to_seat_m: Array, tick_s: float) -> Array:
        """(N,) whether to rise this tick, from the tool's height and the estimated way down. Call once a tick."""
        rule, self._stalled_s = self._rule, self._stalled_s + tick_s
        overdue_s = self._stalled_s - rule.stall_s
        lifted = (overdue_s > 0) & ((height_m >= self._lowest_m + rule.lift_m) | (overdue_s > _LONGEST_LIFT_S))
        anew = lifted | (height_m < self._lowest_m - _HEADWAY_M) | (to_seat_m < _NEAR_SEAT_M) | (rule.lift_m == 0)
        self._lowest_m[anew], self._stalled_s[anew] = height_m[anew], 0
        return self._stalled_s > rule.stall_s
