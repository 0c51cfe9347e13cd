"""One process of a graph, and the words that start it under either launcher."""

import json
from dataclasses import dataclass, field

STOP_WAIT_S = 5.0
"""How long each process has to stop."""


@dataclass(frozen=True)
class NodeDescription:
    """When one of a graph's processes ends, the launcher stops the others, unless it `finishes` or is `optional`."""

    package: str
    executable: str
    parameters: dict[str, object]
    environment: dict[str, str] = field(default_factory=dict)
    module: str = ""
    """What `python -m` runs where colcon has made no executable. The default is the package."""
    finishes: bool = False
    """It does one job and exits, and only its failure stops the graph."""
    optional: bool = False
    """The graph goes on however it ends."""
    third_party: bool = False
    """The executable is always found through the ament index."""
    name: str = ""
    """Empty keeps the executable's own. A name is given to every node in the process."""
    namespace: str = ""
    remappings: dict[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    cpus: tuple[int, ...] = ()
    """Those that its threads may run on. Empty allows all."""

    @property
    def label(self) -> str:
        return self.name or self.executable

    def stops_graph(self, exit_status: int) -> bool:
        return not (self.optional or (self.finishes and exit_status == 0))

    def prefix(self) -> list[str]:
        """What goes before the executable. Pinning from outside also holds for threads that libraries start."""
        return ["taskset", "--cpu-list", ",".join(map(str, self.cpus))] if self.cpus else []

    def words(self) -> list[str]:
        """What goes after the executable."""
        words = [*self.arguments, "--ros-args"]
        for old, new in {"__node": self.name, "__ns": self.namespace, **self.remappings}.items():
            words += ["-r", f"{old}:={new}"] if new else []
        for name, value in self.parameters.items():
            # ROS reads the value as YAML, in which JSON keeps its type: a folder named 2024 stays text.
            words += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        return words
