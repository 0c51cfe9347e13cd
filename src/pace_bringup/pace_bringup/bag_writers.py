"""Writes a rosbag2 folder with one MCAP file: through rosbag2 where it is installed, and through rosbags elsewhere."""

import functools
import importlib.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple, Protocol

from ament_index_python import get_package_share_path

ROSBAG2_VERSION: Final = 9  # Jazzy's
LATCHED_DEPTH = 10


class Topic(NamedTuple):
    name: str
    type_name: str
    latched: bool
    """Played back as transient local. The others take the player's default, which matches any volatile subscriber."""


class Writer(Protocol):
    def write(self, topic: str, time_ns: int, data: bytes) -> None: ...

    def close(self) -> None: ...


def open_writer(folder: Path, topics: Sequence[Topic], custom_data: Mapping[str, str]) -> Writer:
    """A writer that makes `folder`, which must not exist."""
    return (_Rosbag2 if _has_rosbag2() else _Rosbags)(folder, topics, custom_data)


@functools.cache
def _has_rosbag2() -> bool:
    return importlib.util.find_spec("rosbag2_py") is not None


class _Rosbag2:
    def __init__(self, folder: Path, topics: Sequence[Topic], custom_data: Mapping[str, str]) -> None:
        from rosbag2_py import ConverterOptions, SequentialWriter, StorageOptions, TopicMetadata
        from rosbag2_py._storage import QoS

        self._writer = SequentialWriter()
        storage = StorageOptions(uri=str(folder), storage_id="mcap", custom_data=dict(custom_data))
        self._writer.open(storage, ConverterOptions("cdr", "cdr"))
        for index, topic in enumerate(topics):
            offered = [QoS(LATCHED_DEPTH).reliable().transient_local()] if topic.latched else []
            self._writer.create_topic(TopicMetadata(index, topic.name, topic.type_name, "cdr", offered))

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        self._writer.write(topic, data, time_ns)

    def close(self) -> None:
        self._writer.close()


class _Rosbags:
    def __init__(self, folder: Path, topics: Sequence[Topic], custom_data: Mapping[str, str]) -> None:
        from rosbags import rosbag2

        self._writer = rosbag2.Writer(folder, version=ROSBAG2_VERSION, storage_plugin=rosbag2.StoragePlugin.MCAP)
        for key, value in custom_data.items():
            self._writer.set_custom_data(key, value)
        self._writer.open()
        self._connections = {
            topic.name: self._writer.add_connection(topic.name, topic.type_name, **_rosbags_description(topic))
            for topic in topics
        }

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        self._writer.write(self._connections[topic], time_ns, data)

    def close(self) -> None:
        self._writer.close()


@functools.cache
def _rosbags_description(topic: Topic) -> dict[str, Any]:
    from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime

    unset = QosTime(0, 0)
    latched = Qos(
        history=QosHistory.KEEP_LAST,
        depth=LATCHED_DEPTH,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.SYSTEM_DEFAULT,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
    return {
        "msgdef": _typestore().generate_msgdef(topic.type_name, ros_version=2)[0],
        "rihs01": _typestore().hash_rihs01(topic.type_name),
        "offered_qos_profiles": [latched] if topic.latched else [],
    }


@functools.cache
def _typestore() -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types: dict[str, Any] = {}
    for path in (get_package_share_path("pace_msgs") / "msg").glob("*.msg"):
        types |= get_types_from_msg(path.read_text(encoding="utf-8"), f"pace_msgs/msg/{path.stem}")
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(types)
    return store
