"""A ROS 2 bag whose MCAP file is whole after every flush, so that any reader opens what a kill leaves."""

import io
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from arm_harness import __version__
from arm_harness.evidence import ros_types
from arm_harness.evidence.bag_metadata import LATCHED_CHANNEL, Topic, metadata_text
from arm_harness.evidence.folder import BAG_NAME, METADATA_NAME

_END_WITHOUT_INDEX = struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP0_MAGIC
"""The records DataEnd and Footer. Each flush writes over the last one's."""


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
        self._topics: dict[str, Topic] = {}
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
        text = metadata_text(BAG_NAME, list(self._topics.values()), self._first_ns, self._last_ns)
        (self._folder / METADATA_NAME).write_text(text, encoding="utf-8")

    def _add_topic(self, name: str, type_name: str, latched: bool) -> Topic:
        if type_name not in self._schemas:
            definition = ros_types.definition(type_name).encode()
            self._schemas[type_name] = self._writer.register_schema(type_name, "ros2msg", definition)
        qos = {"offered_qos_profiles": LATCHED_CHANNEL if latched else ""}
        channel = self._writer.register_channel(name, "cdr", self._schemas[type_name], qos)
        self._topics[name] = Topic(name, type_name, latched, channel)
        return self._topics[name]

    def _save(self, end: bytes) -> None:
        self._file.seek(self._pending.offset)
        self._file.write(self._pending.take() + end)
        self._file.flush()
