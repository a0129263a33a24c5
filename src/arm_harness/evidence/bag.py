"""An MCAP file that is whole after every flush, so that a kill leaves one that any reader opens."""

import io
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcap.writer import MCAP0_MAGIC, Writer

from arm_harness import __version__
from arm_harness.evidence.cdr import MessageType

_END_WITHOUT_INDEX = struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP0_MAGIC
"""The records DataEnd and Footer. Each flush writes over the last one's."""
_FOREVER = "{sec: 9223372036, nsec: 854775807}"
_LATCHED = (
    f"- history: 1\n  depth: 1\n  reliability: 1\n  durability: 1\n  deadline: {_FOREVER}\n"
    f"  lifespan: {_FOREVER}\n  liveliness: 1\n  liveliness_lease_duration: {_FOREVER}\n"
    "  avoid_ros_namespace_conventions: false\n"
)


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
    def __init__(self, path: Path) -> None:
        self._file = path.open("xb")
        self._pending = _Pending()
        self._writer = Writer(self._pending, chunk_size=8 * 2**20)
        self._writer.start("ros2", f"arm-harness {__version__}")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._count = 0

    def write(
        self, topic: str, kind: MessageType, fields: Mapping[str, Any], time_ns: int, latched: bool = False
    ) -> int:
        """Returns the message's sequence number, which is unique in the file."""
        if topic not in self._channels:
            if kind.name not in self._schemas:
                definition = kind.definition.encode()
                self._schemas[kind.name] = self._writer.register_schema(kind.name, "ros2msg", definition)
            qos = {"offered_qos_profiles": _LATCHED if latched else ""}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", self._schemas[kind.name], qos)
        self._count += 1
        self._writer.add_message(self._channels[topic], time_ns, kind.encode(fields), time_ns, self._count)
        return self._count

    def attach(self, name: str, media_type: str, data: bytes, time_ns: int) -> None:
        self._writer.add_attachment(time_ns, time_ns, name, media_type, data)

    def flush(self) -> None:
        self._writer.flush()
        self._save(_END_WITHOUT_INDEX)

    def close(self) -> None:
        """Adds the index."""
        if not self._file.closed:
            with self._file:
                self._writer.finish()
                self._save(b"")

    def _save(self, end: bytes) -> None:
        self._file.seek(self._pending.offset)
        self._file.write(self._pending.take() + end)
        self._file.flush()
