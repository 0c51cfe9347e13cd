"""Keeps the last seconds in memory, and saves them as a bag when an episode ends badly."""

import math
import os
import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rclpy.serialization import deserialize_message

from pace_bringup.bag import Bag, Message
from pace_bringup.taps import IMAGE_TOPICS, RECORDED_TOPICS
from pace_core.errors import PaceError
from pace_core.files import new_folder
from pace_core.rig import CONTROL_RATE_HZ
from pace_msgs.action import Assemble
from pace_msgs.msg import Episode
from pace_ros import topics
from pace_ros.stamps import NS_PER_S, period_index

BEFORE_NS = 5 * NS_PER_S
AFTER_S = 0.5
IMAGE_RATE_HZ = 5
# The middleware takes 20 s to notice that a process was killed. A live policy node answers each features message.
UNANSWERED_FEATURES = CONTROL_RATE_HZ
KEPT_NS = BEFORE_NS + NS_PER_S * (UNANSWERED_FEATURES + 1) // CONTROL_RATE_HZ
KEPT_MESSAGES = 100_000  # For a simulated clock that stands still.

POLICY_LOST = "policy_lost"
RECORDER_STOPPED = "recorder_stopped"


def faults_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "pace" / "faults"


@dataclass
class Incident:
    outcome: str
    messages: list[Message]
    due: float
    """When to save it, on the monotonic clock: simulated time may have stopped."""

    def save(self, custom_data: Mapping[str, str], lost: Mapping[str, int]) -> Path:
        folder = faults_folder() / f"{time.strftime('%Y%m%d-%H%M%S')}-{self.outcome}"
        try:
            folder = new_folder(folder) if folder.exists() else folder
        except OSError as error:
            raise PaceError(f"cannot write to {folder.parent} ({error.strerror}): mend that") from error
        bag = Bag(folder, RECORDED_TOPICS, {**custom_data, "pace_outcome": self.outcome})
        try:
            bag.write(self.messages)
            bag.commit(lost)
        finally:
            bag.close()
        return folder


class EpisodeWatch:
    """Follows the episodes through the messages, and if `keep` is set turns their faults into incidents."""

    def __init__(self, keep: bool) -> None:
        self.episode_open = False
        self._keep = keep
        self._recent: deque[Message] = deque(maxlen=KEPT_MESSAGES)
        self._standing: dict[str, Message] = {}
        """The tare and the episode's beginning: said once, perhaps long ago, and needed to read what follows."""
        self._image_periods: dict[str, int] = {}
        self._unanswered = 0
        self._answered_ns = self._now_ns = 0
        self._incidents: list[Incident] = []
        self._interruption: Incident | None = None

    def add(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._now_ns = message.time_ns
            if self._keep and self._survives_thinning(message):
                self._remember(message)
            if message.topic == topics.FEATURES:
                self._unanswered += 1
                if self._unanswered >= UNANSWERED_FEATURES:
                    self.policy_lost()
            elif message.topic in (topics.STATUS, topics.EPISODE):
                self._unanswered, self._answered_ns = 0, message.time_ns
                if message.topic == topics.EPISODE:
                    self._follow(message)
            elif message.topic == topics.TARE:
                self._standing[message.topic] = message

    def policy_lost(self) -> None:
        if self.episode_open:
            self._end(POLICY_LOST, self._answered_ns)

    def interrupt(self) -> None:
        """The recorder is stopping. An open episode's end may still come, and then names the incident."""
        if self.episode_open:
            self._interruption = self._begin(RECORDER_STOPPED, self._now_ns, math.inf)

    def take_incidents(self, now: float) -> list[Incident]:
        """Those due at `now` on the monotonic clock."""
        due = [incident for incident in self._incidents if incident.due <= now]
        self._incidents = [incident for incident in self._incidents if incident.due > now]
        return due

    def _follow(self, message: Message) -> None:
        episode = deserialize_message(message.data, Episode)
        self.episode_open = not episode.outcome
        if self.episode_open:
            self._standing[message.topic] = message
        # `pace up` stops the policy node before the recorder, which then hears of Ctrl-C from the outcome.
        elif episode.fault or episode.outcome == Assemble.Result.SHUTDOWN or self._interruption:
            self._end(episode.outcome, self._now_ns)

    def _end(self, outcome: str, moment_ns: int) -> None:
        self.episode_open = False
        if self._interruption:
            self._interruption.outcome, self._interruption = outcome, None
        else:
            self._begin(outcome, moment_ns, time.monotonic() + AFTER_S)

    def _begin(self, outcome: str, moment_ns: int, due: float) -> Incident | None:
        if not self._keep:
            return None
        start_ns = moment_ns - BEFORE_NS
        recent = [message for message in self._recent if message.time_ns >= start_ns]
        earlier = [old._replace(time_ns=start_ns) for old in self._standing.values() if old.time_ns < start_ns]
        self._incidents.append(Incident(outcome, earlier + recent, due))
        return self._incidents[-1]

    def _survives_thinning(self, message: Message) -> bool:
        if message.topic not in IMAGE_TOPICS:
            return True
        previous = self._image_periods.get(message.topic)
        self._image_periods[message.topic] = period_index(message.time_ns, IMAGE_RATE_HZ)
        return self._image_periods[message.topic] != previous

    def _remember(self, message: Message) -> None:
        self._recent.append(message)
        for incident in self._incidents:
            incident.messages.append(message)
        while abs(message.time_ns - self._recent[0].time_ns) > KEPT_NS:
            self._recent.popleft()
