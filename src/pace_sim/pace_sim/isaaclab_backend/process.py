"""A worker process in Isaac Lab's environment, and calls to it over a socket pair."""

import os
import shutil
import socket
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import Any

import pace_core
import pace_sim
from pace_core.errors import PaceError
from pace_sim.isaaclab_backend.wire import encode, receive

PYTHON_VARIABLE = "PACE_ISAACLAB_PYTHON"
REPLY_DEADLINE_S = 900.0  # The first call on a machine compiles kernels, which takes minutes on a slow one.
_EXIT_WAIT_S = 2.0
# Our packages come last on the path: their folder may hold others, built for another Python.
_BOOTSTRAP = f"import sys; sys.path += sys.argv[2:]; from {__package__}.worker import serve; serve(int(sys.argv[1]))"


def is_set_up() -> bool:
    return bool(os.environ.get(PYTHON_VARIABLE))


def find_python() -> str:
    if not is_set_up():
        raise PaceError(
            "Isaac Lab is not set up: run `./pace exec --isaaclab true` to install it (8 GB) and start this through "
            f"./pace, or name its Python in {PYTHON_VARIABLE}"
        )
    named = os.environ[PYTHON_VARIABLE]
    if not (python := shutil.which(named)):
        raise PaceError(f"{PYTHON_VARIABLE} names {named}, which is no program: name Isaac Lab's Python, or unset it")
    return python


class Worker:
    """The process ends when this object is stopped or dropped, and when PACE ends for any reason."""

    def __init__(self, threads: int) -> None:
        command = [find_python(), "-I", "-u", "-c", _BOOTSTRAP]
        folders = [str(Path(package.__path__[0]).parent) for package in (pace_core, pace_sim)]
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(REPLY_DEADLINE_S)
        self._replies = self._socket.makefile("rb")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self.process = subprocess.Popen(
                [*command, str(theirs.fileno()), *folders],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for PACE to handle.
            )
        self.stop = weakref.finalize(self, _stop, self.process, self._replies, self._socket, self._log)

    def call(self, method: str, *arguments: object) -> Any:
        """After a call that fails or is interrupted the worker is stopped, as its next reply could be the wrong one."""
        if not self.stop.alive:
            raise PaceError("the Isaac Lab worker was stopped by an earlier error: run the command again")
        try:
            self._socket.sendall(encode([method, *arguments]))
            problem, result = receive(self._replies)
            if problem:
                raise PaceError(problem)
        except BaseException as error:
            failure = self._explain(error) if isinstance(error, OSError | EOFError) else None
            self.stop()
            if failure:
                raise failure from None
            raise
        return result

    def _explain(self, error: OSError | EOFError) -> PaceError:
        try:
            status = self.process.wait(_EXIT_WAIT_S)
            fate = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        except subprocess.TimeoutExpired:
            fate = f"stopped answering ({error})"
        self._log.seek(0)
        output = self._log.read().decode(errors="replace")
        with tempfile.NamedTemporaryFile("w", prefix="pace-isaaclab-", suffix=".log", delete=False) as kept:
            kept.write(output)
        last_words = f" after printing {output.strip().splitlines()[-1][:200]!r}" if output.strip() else ""
        return PaceError(f"the Isaac Lab worker {fate}{last_words}: see {kept.name}")


def _stop(process: subprocess.Popen[bytes], *files: Any) -> None:
    process.kill()  # It keeps nothing that needs saving.
    process.wait()
    for file in files:
        file.close()
