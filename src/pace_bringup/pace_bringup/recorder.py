"""The `recorder` executable: writes `record:=DIR`, and on a real cell the last seconds before each fault."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from pace_bringup.bag import Bag
from pace_bringup.fault_bags import EpisodeWatch
from pace_bringup.taps import RECORDED_TOPICS, Timeline
from pace_core.errors import PaceError
from pace_ros import topics
from pace_ros.node import PaceNode, run_node

BATCH_S = 0.05
FILE_S = 1.5
"""A crash loses the file that is being written."""
# A launcher that is killed takes every node with it at once. One that stops them in order allows each 5 s.
EPISODE_END_WAIT_S = 2.5
LINGER_S = 0.5


class Recorder(PaceNode):
    """Once it runs, no failure to write ends it: the launchers would stop the graph, perhaps in mid-contact."""

    def __init__(self) -> None:
        super().__init__("pace_recorder")
        bundle = self.load_bundle()
        self._custom_data = {
            "pace_task": bundle.task.name,
            "pace_bundle_id": bundle.id,
            "pace_site": self.site_path.read_text(encoding="utf-8") if self.site_path else "",
            "pace_clock": "simulated" if self.get_parameter("use_sim_time").value else "wall",
        }
        self._bag = None
        if folder := self.setting("record", ""):
            self._bag = Bag(Path(folder).expanduser().resolve(), RECORDED_TOPICS, self._custom_data)
            self.get_logger().info(f"recording to {self._bag.folder}")
        self._commit_due = time.monotonic() + FILE_S
        self._failures: dict[str, str] = {}
        self._lost: dict[str, int] = {}
        self._episodes = EpisodeWatch(keep=self.site is not None)
        self._timeline = Timeline(self, self.get_parameter("use_sim_time").value)
        self.streams = list(self._timeline.taps.values())

    def problem(self) -> str:
        clock = ["waiting for /clock"] if self._timeline.awaits_clock else []
        return "; ".join([*self._failures.values(), *clock])

    def run(self) -> None:
        try:
            while True:
                self.spin_once(0.0)
                self._take_batch()
        finally:
            self._finish()

    def _take_batch(self) -> None:
        time.sleep(BATCH_S)
        # Asked first, so that the last words of a policy node that has left are in this batch.
        policy_left = self._episodes.episode_open and not self._timeline.taps[topics.EPISODE].publishers()
        messages = self._timeline.take()
        self._episodes.add(messages)
        if policy_left:
            self._episodes.policy_lost()
        if (lost := self._timeline.lost()) != self._lost:
            self._lost = lost
            self.get_logger().warning(f"messages lost so far: {lost}", throttle_duration_sec=5.0)
        self._with_bag(lambda bag: bag.write(messages))
        if time.monotonic() >= self._commit_due:
            self._commit_due = time.monotonic() + FILE_S
            self._with_bag(lambda bag: bag.commit(self._lost))
            self._with_bag(Bag.require_room)
        self._save_incidents(time.monotonic())

    def _finish(self) -> None:
        self._take_batch()
        self._episodes.interrupt()
        self._take_while(lambda: self._episodes.episode_open, EPISODE_END_WAIT_S)
        self._take_while(lambda: True, LINGER_S)
        self._with_bag(lambda bag: bag.commit(self._lost))
        if self._bag:
            self._bag.close()
            self.get_logger().info(f"recorded {self._bag.folder}; messages known to be lost: {self._lost or 'none'}")
        self._save_incidents(math.inf)

    def _take_while(self, condition: Callable[[], bool], limit_s: float) -> None:
        deadline = time.monotonic() + limit_s
        while condition() and time.monotonic() < deadline:
            self._take_batch()
        self._take_batch()

    def _with_bag(self, step: Callable[[Bag], None]) -> None:
        if self._bag:
            try:
                step(self._bag)
            except PaceError as error:
                self._bag.close()
                self._bag = None
                self._fail("recording stopped", error)

    def _save_incidents(self, now: float) -> None:
        for incident in self._episodes.take_incidents(now):
            try:
                folder = incident.save(self._custom_data, self._lost)
            except PaceError as error:
                self._fail("a fault's bag was not saved", error)
            else:
                self.get_logger().warning(f"{incident.outcome}: the last seconds are in {folder}")

    def _fail(self, what: str, error: PaceError) -> None:
        self._failures[what] = f"{what}: {error}"
        self.get_logger().error(self._failures[what])
        self.publish_diagnostics()


def main() -> int:
    return run_node(Recorder)


if __name__ == "__main__":
    raise SystemExit(main())
