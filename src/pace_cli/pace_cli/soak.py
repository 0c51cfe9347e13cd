"""`pace bench --only soak`: many episodes through the recorded graph, watched for hangs, growth and lost messages."""

import contextlib
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pace_bringup.arguments import SimArguments
from pace_bringup.bag import known_losses
from pace_bringup.graph import sim_graph
from pace_bringup.network import private_domain
from pace_bringup.processes import started
from pace_cli.soak_ledger import Ledger
from pace_ros import topics

HANG_S = 360.0
"""With no episode ending. It is longer than any wait of the bridge's own."""
POLL_S = 0.5


def soak(settings: SimArguments, episodes: int) -> dict[str, object]:
    """A tenth of the episodes run on the wall clock. Each of the two runs keeps its processes from start to end."""
    realtime = max(episodes // 10, 1)
    runs = [
        _Run(replace(settings, episodes=episodes - realtime)),
        _Run(replace(settings, episodes=realtime, realtime=True, seed=1)),
    ]
    summaries = [run.summary() for run in runs]
    memory = [record for run in runs for record in run.memory()]
    row = {
        "name": "soak",
        "unit": "episodes",
        "ours": sum(summary["finished"] for summary in summaries),
        "baseline": None,
        "baseline_name": None,
        "speedup": None,
        "hangs": sum(run.hung for run in runs),
        "memory_growth_mb": max((round(each["late_mb"] - each["early_mb"], 1) for each in memory), default=None),
        "lost": sum(summary["lost"] for summary in summaries),
    }
    messages = [record for run in runs for record in run.messages()]
    return {"rows": [row], "runs": summaries, "memory": memory, "messages": messages}


class _Run:
    """Runs one graph to its end. Each file of its recording is checked and deleted as soon as it is whole."""

    def __init__(self, settings: SimArguments) -> None:
        self.hung = False
        self._settings = settings
        self._name = "realtime" if settings.realtime else "lockstep"
        self._ledger = Ledger(lockstep=not settings.realtime)
        self._memory_mb: defaultdict[str, list[float]] = defaultdict(list)
        self._bytes = 0
        began = time.monotonic()
        with private_domain() as domain, tempfile.TemporaryDirectory(prefix="pace-soak-") as scratch:
            self._bag, results = Path(scratch, "bag"), Path(scratch, "results.json")
            graph = sim_graph(replace(settings, record=str(self._bag), results=str(results)))
            with started(graph, {"ROS_DOMAIN_ID": str(domain)}) as processes:
                self._watch(processes)
            self._check_files()
            self._results = json.loads(results.read_text()) if results.exists() else {}
            counted = known_losses(self._bag)
        self._wall_s = time.monotonic() - began
        self._failed = {name: process.returncode for name, process in processes.items() if process.returncode}
        self._published = self._results.get("published", {}) | {topics.EPISODE: 2 * self._results.get("episodes", 0)}
        self._lost = {
            name: max(lost, counted.get(name, 0)) for name, lost in self._ledger.lost(self._published).items()
        }

    def summary(self) -> dict[str, Any]:
        return {
            "run": self._name,
            "episodes": self._settings.episodes,
            "finished": self._results.get("episodes", self._ledger.outcomes.total()),
            "successes": self._results.get("successes"),
            "faults": self._ledger.faults,
            "outcomes": dict(self._ledger.outcomes),
            "hung": self.hung,
            "failed_nodes": self._failed,
            "lost": sum(self._lost.values()),
            "recorded_gb": round(self._bytes / 1e9, 2),
            "wall_s": round(self._wall_s),
        }

    def memory(self) -> list[dict[str, Any]]:
        """Medians over the second tenth of the run, when the nodes are warm, and over the last."""
        records = []
        for node, samples in self._memory_mb.items():
            tenth = max(len(samples) // 10, 1)
            early, late = samples[len(samples) // 10 :][:tenth], samples[-tenth:]
            sizes = {"early_mb": statistics.median(early), "late_mb": statistics.median(late), "peak_mb": max(samples)}
            records.append({"run": self._name, "node": node} | {key: round(mb, 1) for key, mb in sizes.items()})
        return records

    def messages(self) -> list[dict[str, Any]]:
        recorded, published = self._ledger.recorded, self._published
        return [
            {
                "run": self._name,
                "topic": name,
                "published": published.get(name),
                "recorded": recorded[name],
                "lost": lost,
            }
            for name, lost in self._lost.items()
        ]

    def _watch(self, processes: Mapping[str, subprocess.Popen[bytes]]) -> None:
        finished, deadline = 0, time.monotonic() + HANG_S
        while all(process.poll() is None for process in processes.values()) and not self.hung:
            if self._ledger.recorded[topics.EPISODE]:
                for name, process in processes.items():
                    self._sample_memory(name, process.pid)
            self._check_files()
            if self._ledger.outcomes.total() > finished:
                finished, deadline = self._ledger.outcomes.total(), time.monotonic() + HANG_S
            self.hung = time.monotonic() > deadline
            time.sleep(POLL_S)

    def _sample_memory(self, name: str, pid: int) -> None:
        """Anonymous memory alone: the pages of DDS's shared segments count as resident too, once touched."""
        with contextlib.suppress(OSError):
            if found := re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
                self._memory_mb[name].append(int(found[1]) * 1024 / 1e6)

    def _check_files(self) -> None:
        for path in sorted(self._bag.glob("*.mcap")):
            self._ledger.read(path)
            self._bytes += path.stat().st_size
            path.unlink()
