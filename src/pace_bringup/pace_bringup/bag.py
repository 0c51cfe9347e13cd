"""A rosbag2 folder that is valid at every moment.

An MCAP file gets its index when it is closed, and a bag its metadata. So the bag is made of short files: each is
written in a hidden folder, moved in once it is whole, and only then listed in the metadata.
"""

import contextlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from pace_bringup.bag_writers import Topic, Writer, open_writer
from pace_core.errors import PaceError
from pace_core.files import write_text

FORMAT_VERSION = 1
RESERVE_BYTES = 10**9
"""Left free on the disk: several files' worth, and room for the nodes' logs."""
METADATA = "metadata.yaml"
METADATA_ROOT = "rosbag2_bagfile_information"
MCAP_MAGIC = b"\x89MCAP0\r\n"


class Message(NamedTuple):
    topic: str
    time_ns: int
    data: bytes
    """Serialized, as it came from the middleware."""


class Bag:
    """Every method raises PaceError when it cannot write. What `commit` has finished stays readable."""

    def __init__(self, folder: Path, topics: Sequence[Topic], custom_data: Mapping[str, str]) -> None:
        self.folder = folder
        self._topics = topics
        self._custom_data = {"pace_format": str(FORMAT_VERSION), **custom_data}
        self._scratch = folder / ".unfinished"
        self._piece = self._scratch / "piece"
        self._writer: Writer | None = None
        self._piece_times_ns: list[int] = []
        self._counts: Counter[str] = Counter()
        self._files: list[dict[str, Any]] = []
        self._metadata: dict[str, Any] = {}
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise PaceError(f"{folder} is not empty, and a recording never overwrites: name a new folder")
            self.require_room()
            self._scratch.mkdir()  # Of two recorders given one folder, only one gets past this.

    def require_room(self) -> None:
        with self._writing():
            free_bytes = shutil.disk_usage(self.folder).free
        if free_bytes < RESERVE_BYTES:
            raise PaceError(f"the disk of {self.folder} has under {RESERVE_BYTES / 1e9:g} GB free: make room on it")

    def write(self, messages: Iterable[Message]) -> None:
        with self._writing():
            for topic, time_ns, data in messages:
                if self._writer is None:
                    self._writer = open_writer(self._piece, self._topics, self._custom_data)
                self._writer.write(topic, time_ns, data)
                self._piece_times_ns.append(time_ns)
                self._counts[topic] += 1

    def commit(self, lost: Mapping[str, int]) -> None:
        """Make all that was written part of the bag. `lost` counts, by topic, what is known to be missing from it."""
        if self._writer is None:
            return
        with self._writing():
            self._writer.close()
            self._writer = None
            self._adopt_piece()
            self._write_metadata(lost)

    def close(self) -> None:
        """Drop whatever was not committed."""
        self._writer = None
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _adopt_piece(self) -> None:
        (source,) = self._piece.glob("*.mcap")
        with source.open("rb") as file:
            # A writer may let a failed write pass in silence, and one broken file makes the whole bag unreadable.
            file.seek(-len(MCAP_MAGIC), os.SEEK_END)
            if file.read() != MCAP_MAGIC:
                raise OSError("a file was cut short")
        if not self._metadata:
            self._metadata = _read_metadata(self._piece)
        name = f"pace_{len(self._files):06d}.mcap"
        source.rename(self.folder / name)
        shutil.rmtree(self._piece)
        times_ns, self._piece_times_ns = self._piece_times_ns, []
        self._files.append({"path": name, **_extent(min(times_ns), max(times_ns), len(times_ns))})

    def _write_metadata(self, lost: Mapping[str, int]) -> None:
        """The library's own metadata of the first file, widened to all of them."""
        starts_ns = [file["starting_time"]["nanoseconds_since_epoch"] for file in self._files]
        end_ns = max(
            start + file["duration"]["nanoseconds"] for start, file in zip(starts_ns, self._files, strict=True)
        )
        for entry in self._metadata["topics_with_message_count"]:
            entry["message_count"] = self._counts[entry["topic_metadata"]["name"]]
        self._metadata |= _extent(min(starts_ns), end_ns, self._counts.total()) | {
            "custom_data": self._custom_data | {"pace_lost": json.dumps(lost)},
            "relative_file_paths": [file["path"] for file in self._files],
            "files": self._files,
        }
        # JSON is YAML too, and a YAML library would take a second over an hour's list of files.
        lines = [f"  {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in self._metadata.items()]
        write_text(self.folder / METADATA, f"{METADATA_ROOT}:\n{''.join(lines)}")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except PaceError:
            raise
        except Exception as error:  # A failing disk reaches us as errors of many kinds, through three libraries.
            reason = getattr(error, "strerror", None) or error
            raise PaceError(f"cannot write to {self.folder} ({reason}): mend that, or name another folder") from error


def known_losses(folder: Path) -> dict[str, int]:
    """By topic, how many messages the recorder knew to be missing from a bag."""
    return json.loads(_read_metadata(folder)["custom_data"]["pace_lost"]) if (folder / METADATA).exists() else {}


def _read_metadata(folder: Path) -> dict[str, Any]:
    return YAML(typ="safe").load(folder / METADATA)[METADATA_ROOT]


def _extent(start_ns: int, end_ns: int, count: int) -> dict[str, object]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start_ns},
        "duration": {"nanoseconds": end_ns - start_ns},
        "message_count": count,
    }
