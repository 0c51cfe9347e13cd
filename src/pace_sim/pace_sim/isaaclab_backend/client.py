"""Isaac Lab behind the `Engine` interface. Its work is done by a process in its own environment."""

import weakref
from collections.abc import Sequence

from pace_core.frames import Array
from pace_sim.engine import Steps, Viewpoint
from pace_sim.episode import Episode
from pace_sim.isaaclab_backend.process import Worker
from pace_sim.isaaclab_backend.wire import Order

# Starting a worker takes many seconds, so a closed engine leaves its own for the next. A process keeps its first
# device and thread count for good.
_spare_workers: dict[tuple[str, int], Worker] = {}


class IsaacLabEngine:
    def __init__(self, order: Order) -> None:
        kind = order.device, order.threads
        spare = _spare_workers.pop(kind, None)
        self.worker = spare if spare and spare.process.poll() is None else Worker(order.threads)
        self.worker.call("open", order)
        self._release = weakref.finalize(self, _spare_workers.__setitem__, kind, self.worker)

    def place(self, ids: Array, episodes: Sequence[Episode], q: Array) -> Steps:
        return self.worker.call("place", ids, list(episodes), q)

    def run(self, ids: Array, targets: Array) -> Steps:
        return self.worker.call("run", ids, targets)

    def tool_frames(self, ids: Array) -> tuple[Array, Array]:
        positions, rotations = self.worker.call("tool_frames", ids)
        return positions, rotations

    def draw(
        self, episode: Episode, configuration: Array, viewpoints: Sequence[Viewpoint], *, whole_arm: bool = False
    ) -> list[Array]:
        return self.worker.call("draw", episode, configuration, list(viewpoints), whole_arm)

    def close(self) -> None:
        self._release()
