"""The worker process: it serves the cells of the Gymnasium environment to `client.IsaacLabEngine`."""

import os
import select
import socket
import threading
from typing import TYPE_CHECKING

import gymnasium

from pace_core.errors import PaceError
from pace_sim.isaaclab_backend import ENV_ID
from pace_sim.isaaclab_backend.wire import Order, encode, receive

if TYPE_CHECKING:
    from pace_sim.isaaclab_backend.env import AssemblyEnv


def serve(descriptor: int) -> None:
    """Answer each `[method, *arguments]` with `[problem, result]`. An unforeseen error ends the process."""
    connection = socket.socket(fileno=descriptor)
    threading.Thread(target=_end_when_abandoned, args=[connection], daemon=True).start()
    requests, service = connection.makefile("rb"), _Service()
    while True:
        method, *arguments = receive(requests)
        try:
            reply = [None, service.answer(method, arguments)]
        except PaceError as error:
            reply = [str(error), None]
        connection.sendall(encode(reply))


def _end_when_abandoned(connection: socket.socket) -> None:
    """Even in the middle of a call, and even if PACE was killed."""
    hang_up = select.poll()
    hang_up.register(connection, select.POLLRDHUP)
    hang_up.poll()
    os._exit(0)


class _Service:
    _environment: "AssemblyEnv"

    def __init__(self) -> None:
        self._order = b""

    def answer(self, method: str, arguments: list) -> object:
        if method == "open":
            self._open(*arguments)
            return None
        if method == "draw":
            return self._environment.engine.draw(*arguments[:-1], whole_arm=arguments[-1])
        return getattr(self._environment.engine, method)(*arguments)

    def _open(self, order: Order) -> None:
        """The same order as the last keeps the scene, whose every cell `place` sets up afresh."""
        from pace_sim.isaaclab_backend.env import AssemblyEnvCfg  # Slow, so not before the watch on PACE has begun.

        if encode(order) == self._order:
            return
        if self._order:
            self._environment.close()
        cfg = AssemblyEnvCfg()
        cfg.scene.num_envs, cfg.sim.device, cfg.threads = order.count, order.device, order.threads
        cfg.perturb = "fine-physics" if order.fine_physics else ""
        made = gymnasium.make(ENV_ID, cfg=cfg, task=order.task, rig=order.rig, assembly=order.assembly)
        self._environment, self._order = made.unwrapped, encode(order)  # type: ignore[assignment]
