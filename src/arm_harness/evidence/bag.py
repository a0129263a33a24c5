"""A ROS 2 bag whose MCAP file is whole after every flush, so that any reader opens what a kill leaves.

The writer of `rosbags` will not do. It cannot flush, so a kill loses up to a megabyte and leaves no footer.
It has no attachments, sequence numbers or LZ4, and writes metadata.yaml only for a folder that it made.
"""

import io
import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from arm_harness import __version__
from arm_harness.evidence import ros_types
from arm_harness.evidence.folder import BAG_NAME, METADATA_NAME

_END_WITHOUT_INDEX = struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP0_MAGIC
"""The records DataEnd and Footer. Each flush writes over the last one's."""
_FOREVER = {"sec": 9223372036, "nsec": 854775807}
_LATCHED = {
    "history": "keep_last",
    "depth": 1,
    "reliability": "reliable",
    "durability": "transient_local",
    "deadline": _FOREVER,
    "lifespan": _FOREVER,
    "liveliness": "automatic",
    "liveliness_lease_duration": _FOREVER,
    "avoid_ros_namespace_conventions": False,
}


def _yaml(value: object) -> str:
    """Through JSON, so that a value which comes twice is written twice, and not as an alias."""
    return yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False)


_LATCHED_CHANNEL = _yaml([_LATCHED | {"history": 1, "reliability": 1, "durability": 1, "liveliness": 1}])
"""The same QoS as an MCAP channel holds it, in the older form that every rosbag2 reads."""


@dataclass
class _Topic:
    name: str
    type_name: str
    latched: bool
    channel: int
    messages: int = 0


class _Pending(io.BytesIO):
    """What is not in the file yet. The writer's index needs positions in the file."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()

    def take(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        self.offset += len(data)
        return data


class Bag:
    def __init__(self, folder: Path, *, photographs: bool) -> None:
        """Zstandard shrinks our flat renderings far more than LZ4, but on photographs it is only slower."""
        compression = CompressionType.LZ4 if photographs else CompressionType.ZSTD
        self._folder = folder
        self._file = (folder / BAG_NAME).open("xb")
        self._pending = _Pending()
        self._writer = Writer(self._pending, chunk_size=8 * 2**20, compression=compression)
        self._writer.start("ros2", f"arm-harness {__version__}")
        self._schemas: dict[str, int] = {}
        self._topics: dict[str, _Topic] = {}
        self._count = self._first_ns = self._last_ns = 0

    def write(
        self, topic: str, type_name: str, fields: Mapping[str, Any], time_ns: int, *, latched: bool = False
    ) -> int:
        """Returns the message's sequence number, which is unique in the file."""
        known = self._topics.get(topic) or self._add_topic(topic, type_name, latched)
        known.messages += 1
        self._count += 1
        self._first_ns = min(self._first_ns or time_ns, time_ns)
        self._last_ns = max(self._last_ns, time_ns)
        data = ros_types.serialize(type_name, fields)
        self._writer.add_message(known.channel, time_ns, data, publish_time=time_ns, sequence=self._count)
        return self._count

    def attach(self, name: str, media_type: str, data: bytes, time_ns: int) -> None:
        self._writer.add_attachment(time_ns, time_ns, name, media_type, data)

    def flush(self) -> None:
        self._writer.flush()
        self._save(_END_WITHOUT_INDEX)

    def close(self) -> None:
        """Adds the file's index and the folder's metadata."""
        if self._file.closed:
            return
        with self._file:
            self._writer.finish()
            self._save(b"")
        text = _metadata(list(self._topics.values()), self._first_ns, self._last_ns)
        (self._folder / METADATA_NAME).write_text(text, encoding="utf-8")

    def _add_topic(self, name: str, type_name: str, latched: bool) -> _Topic:
        if type_name not in self._schemas:
            definition = ros_types.definition(type_name).encode()
            self._schemas[type_name] = self._writer.register_schema(type_name, "ros2msg", definition)
        qos = {"offered_qos_profiles": _LATCHED_CHANNEL if latched else ""}
        channel = self._writer.register_channel(name, "cdr", self._schemas[type_name], qos)
        self._topics[name] = _Topic(name, type_name, latched, channel)
        return self._topics[name]

    def _save(self, end: bytes) -> None:
        self._file.seek(self._pending.offset)
        self._file.write(self._pending.take() + end)
        self._file.flush()


def _metadata(topics: Sequence[_Topic], first_ns: int, last_ns: int) -> str:
    """Without it `ros2 bag` does not open a folder. This is version 9, which Jazzy writes."""
    extent = {
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "duration": {"nanoseconds": last_ns - first_ns},
        "message_count": sum(topic.messages for topic in topics),
    }
    information = {
        "version": 9,
        "storage_identifier": "mcap",
        **extent,
        "topics_with_message_count": [_described(topic) for topic in topics],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [BAG_NAME],
        "files": [{"path": BAG_NAME, **extent}],
        "custom_data": None,
        "ros_distro": "jazzy",
    }
    return _yaml({"rosbag2_bagfile_information": information})


def _described(topic: _Topic) -> dict[str, object]:
    return {
        "topic_metadata": {
            "name": topic.name,
            "type": topic.type_name,
            "serialization_format": "cdr",
            "offered_qos_profiles": [_LATCHED] if topic.latched else [],
            "type_description_hash": ros_types.type_hash(topic.type_name),
        },
        "message_count": topic.messages,
    }
