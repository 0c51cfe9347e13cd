"""The recent readings of a real force sensor or arm, and what is wrong with them. Times are integer nanoseconds."""

import math
from collections import deque

import numpy as np

from pace_core.frames import Array
from pace_core.guard import Fault, moving_means
from pace_core.kinematics import JOINT_LOWER_RAD, JOINT_UPPER_RAD
from pace_core.observation import HISTORY_S, Samples
from pace_core.site import RATING_SHARE, ForceSensor

NS_PER_S = 1_000_000_000
# A little more than the history, so that resampling has a reading on both sides of its oldest point.
_WINDOW_NS = round(1.1 * HISTORY_S * NS_PER_S)
_SILENT_AGE_S = 1e3
FROZEN_S = 0.1
"""A live sensor's noise changes some reading within this time."""
_ABSURD_RATINGS = 3.0
_UNRATED = (1000.0, 100.0)
_JOINT_MARGIN_RAD = 0.05
_JOINT_SPEED_RAD_S, _JOINT_JITTER_RAD = 3.0, 0.005


class History:
    _FROZEN: Fault
    _ABSURD: Fault

    def __init__(self, channels: int) -> None:
        self._channels = channels
        self._times_ns: deque[int] = deque()
        self._rows: deque[list[float]] = deque()
        self._changed_ns = 0
        self._bad: tuple[int, Fault] | None = None
        self._trusted = True
        self._last_sound = [math.nan] * channels

    @property
    def last_sound(self) -> Array:
        """(1, channels) the newest reading from before any bad one; all NaN until there has been one."""
        return np.array([self._last_sound])

    def trust_again(self) -> None:
        """Readings that follow a jump agree with each other and may still be wrong, so someone must ask for this."""
        self._trusted = True
        if self._rows and self._bad is None:
            self._last_sound = self._rows[-1]

    def add(self, time_ns: int, row: list[float]) -> None:
        if not all(map(math.isfinite, row)):
            self._bad, self._trusted = (time_ns, Fault.NOT_FINITE), False
            return
        if not self._is_plausible(time_ns, row):
            self._bad, self._trusted = (time_ns, self._ABSURD), False
        elif self._bad and abs(time_ns - self._bad[0]) > _WINDOW_NS:
            self._bad = None
        if self._trusted:
            self._last_sound = row
        if not self._rows or row != self._rows[-1]:
            self._changed_ns = time_ns
        # A stamp that steps back replaces what it overtakes, which keeps the history in order.
        while self._times_ns and self._times_ns[-1] >= time_ns:
            self._times_ns.pop()
            self._rows.pop()
        self._times_ns.append(time_ns)
        self._rows.append(row)
        while self._times_ns[0] < time_ns - _WINDOW_NS:
            self._times_ns.popleft()
            self._rows.popleft()

    def samples(self, now_ns: int) -> Samples:
        """The history up to `now_ns`. With none, one very old reading."""
        times_s = (np.array(self._times_ns, dtype=np.int64) - now_ns) / NS_PER_S
        past = times_s <= 0
        if not past.any():
            return Samples(np.array([-_SILENT_AGE_S]), np.zeros((1, 1, self._channels)))
        return Samples(times_s[past], np.array(self._rows)[None, past])

    def fault(self, now_ns: int) -> Fault:
        if self._bad:
            return self._bad[1]
        frozen = self._times_ns and self._times_ns[-1] - self._changed_ns >= FROZEN_S * NS_PER_S
        return self._FROZEN if frozen else Fault.NONE

    def _is_plausible(self, time_ns: int, row: list[float]) -> bool:
        raise NotImplementedError


class WrenchHistory(History):
    """Force (N) then torque (Nm) in the sensor's frame. Its samples are the load on the tool face, less the tare."""

    _FROZEN, _ABSURD = Fault.FROZEN_FORCE, Fault.ABSURD_FORCE

    def __init__(self, sensor: ForceSensor | None = None) -> None:
        super().__init__(6)
        self.tare = np.zeros(6)
        self.tare_ns = 0
        """When the tare was taken, or zero."""
        self._sign = sensor.sign if sensor else 1
        self._ratings = (sensor.rating_n, sensor.rating_nm) if sensor else _UNRATED

    def take_tare(self, now_ns: int) -> None:
        self.tare, self.tare_ns = self.untared(now_ns).values[0].mean(axis=0), now_ns

    def untared(self, now_ns: int) -> Samples:
        read = super().samples(now_ns)
        return Samples(read.times_s, self._sign * read.values)

    def samples(self, now_ns: int) -> Samples:
        read = self.untared(now_ns)
        return Samples(read.times_s, read.values - self.tare)

    def fault(self, now_ns: int) -> Fault:
        if fault := super().fault(now_ns):
            return fault
        shares = np.abs(moving_means(self.untared(now_ns))) / np.repeat(self._ratings, 3)
        return Fault.OVERLOAD if shares.max() > RATING_SHARE else Fault.NONE

    def _is_plausible(self, time_ns: int, row: list[float]) -> bool:
        force_n, torque_nm = max(map(abs, row[:3])), max(map(abs, row[3:]))
        return force_n <= _ABSURD_RATINGS * self._ratings[0] and torque_nm <= _ABSURD_RATINGS * self._ratings[1]


class JointHistory(History):
    """The arm's joint angles (rad)."""

    _FROZEN, _ABSURD = Fault.FROZEN_JOINTS, Fault.ABSURD_JOINTS

    def __init__(self) -> None:
        super().__init__(7)
        self._lower = (JOINT_LOWER_RAD - _JOINT_MARGIN_RAD).tolist()
        self._upper = (JOINT_UPPER_RAD + _JOINT_MARGIN_RAD).tolist()

    def _is_plausible(self, time_ns: int, row: list[float]) -> bool:
        if not all(map(float.__le__, self._lower, row)) or not all(map(float.__ge__, self._upper, row)):
            return False
        if not self._rows:
            return True
        reach_rad = _JOINT_JITTER_RAD + _JOINT_SPEED_RAD_S * max(time_ns - self._times_ns[-1], 0) / NS_PER_S
        return math.dist(row, self._rows[-1]) <= reach_rad
