"""`pace VERB`: finds the verb's module, parses its arguments, runs it and prints its result.

A verb is a module with a frozen dataclass `Arguments` and a function `run(arguments) -> dict[str, object]`.
A result whose `ok` is false is printed like any other, and gives exit status 1.
Only the called verb is imported, so that `pace --help` stays quick.
"""

import contextlib
import importlib
import json
import os
import signal
import sys
from collections.abc import Iterator

from pace_cli.text import readable
from pace_core.errors import PaceError

FAILED_STATUS = 1
USER_ERROR_STATUS = 2
INTERRUPTED_STATUS = 128 + signal.SIGINT

# verb: (module, summary)
VERBS = {
    "demo": ("demo", "Assemble in simulation through the ROS 2 graph, print the results and save a video."),
    "up": ("up", "Start the ROS 2 graph with the launch files' arguments, until Ctrl-C."),
    "train": ("train", "Train a policy for a task, ending in a bundle."),
    "eval": ("evaluate", "Score a bundle under the evaluation protocol, without ROS."),
    "parts": ("parts", "Make a task from two CAD files, or printable files from a task."),
    "calibrate": ("calibrate", "Find the cameras' poses, the payload and the force sensor's frame on a real arm."),
    "doctor": ("doctor", "Check the install and a running cell, and say what to mend."),
    "robot": ("robot", "The operator's steps: init, teach, grasp, start, assemble, retract, recover, trials."),
    "bench": ("bench", "Measure speed beside a baseline."),
}
JSON_HELP = "With --json, standard output is one JSON object."


def main() -> int:
    """Run the command line and return the exit status."""
    # A script's background job starts with SIGINT ignored, and a moving arm must still stop for it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    words = [word for word in sys.argv[1:] if word != "--json"]
    if not words or words[0] in ("-h", "--help"):
        print(_usage())
        return 0
    try:
        result = _run_verb(words[0], words[1:])
    except PaceError as error:
        print(f"pace: {' '.join(str(error).split())}", file=sys.stderr)
        return USER_ERROR_STATUS
    except KeyboardInterrupt:
        print("pace: interrupted", file=sys.stderr)
        return INTERRUPTED_STATUS
    if "--json" in sys.argv[1:]:
        print(json.dumps(result, default=str))
    elif result:
        print(readable(result))
    return 0 if result.get("ok", True) else FAILED_STATUS


def _usage() -> str:
    verbs = "\n".join(f"  {verb:<11}{summary}" for verb, (_, summary) in VERBS.items())
    return f"usage: pace VERB [OPTIONS] [--json]\n\n{verbs}\n\n`pace VERB --help` lists a verb's options. {JSON_HELP}"


def _run_verb(verb: str, words: list[str]) -> dict[str, object]:
    if verb not in VERBS:
        raise PaceError(f"unknown verb '{verb}': choose from {', '.join(VERBS)}")
    import tyro

    module_name, summary = VERBS[verb]
    module = importlib.import_module(f"pace_cli.{module_name}")
    arguments = tyro.cli(module.Arguments, args=words, prog=f"pace {verb}", description=f"{summary} {JSON_HELP}")
    with _stdout_sent_to_stderr():
        return module.run(arguments)


@contextlib.contextmanager
def _stdout_sent_to_stderr() -> Iterator[None]:
    """Keep standard output for the result. Works on the descriptor, so it holds for C code and child processes."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
