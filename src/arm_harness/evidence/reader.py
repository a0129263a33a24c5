"""Reads an episode's folder back into events, also one that a crash cut short."""

import struct
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np
import zstandard
from mcap.exceptions import EndOfFile
from mcap.records import Attachment, Channel, Chunk, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap_ros2.decoder import DecoderFactory

from arm_harness.core.errors import BadInput, one_line
from arm_harness.core.events import Event
from arm_harness.evidence import messages
from arm_harness.evidence.additions import with_additions
from arm_harness.evidence.recorder import ADDITIONS_TOPIC, BAG_NAME, SCENE_NAME
from arm_harness.evidence.summary import FILE_NAME, Summary
from arm_harness.evidence.topics import URDF_TOPIC

MAX_RECORD_BYTES = 256 * 2**20
KEPT_IMAGES = 96
"""A reference is never to an image older than this many, so a long episode is read in bounded memory."""
_EVENTS: dict[str, Any] = {messages.type_name(cls): cls for cls in get_args(Event)}
_ZERO = {"string": "", "bool": False, "int64": 0, "uint8": 0, "float64": 0.0}


@dataclass
class Recording:
    """`urdf` and `scene` are set once `events` has begun to yield."""

    folder: Path
    summary: Summary
    urdf: str = field(default="", init=False)
    scene: bytes = field(default=b"", init=False)

    @staticmethod
    def open(path: Path) -> "Recording":
        """`path` is an episode's folder, or a file in it."""
        folder = path.parent if path.is_file() else path
        if not (folder / FILE_NAME).exists():
            inside = next(folder.glob(f"*/{FILE_NAME}"), None)
            cause = f"it has no {FILE_NAME}" if folder.exists() else "there is no such folder"
            hint = f"; name one episode, such as {inside.parent}" if inside else ""
            raise BadInput(f"{path} is not an episode's evidence: {cause}{hint}")
        return Recording(folder, Summary.read(folder))

    def events(self) -> Iterator[Event]:
        """In the order in which they happened, with their pixels."""
        path = self.folder / BAG_NAME
        if not path.is_file():
            raise BadInput(f"{path} is missing")
        try:
            yield from self._events(path)
        except (EndOfFile, struct.error) as error:
            # A kill in the middle of a write loses that write. A finished file has no such excuse.
            if self.summary.result:
                raise BadInput(f"{path} is damaged: it is cut short") from error
        except Exception as error:
            # The libraries below have no common error for bytes that make no sense.
            raise BadInput(f"{path} is damaged: {one_line(error, 120) or type(error).__name__}") from error

    def _events(self, path: Path) -> Iterator[Event]:
        schemas: dict[int, Schema] = {}
        channels: dict[int, Channel] = {}
        images: OrderedDict[int, Any] = OrderedDict()
        added = ""
        for record in _records(path):
            if isinstance(record, Schema):
                schemas[record.id] = record
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Attachment) and record.name == SCENE_NAME:
                self.scene = record.data
            elif isinstance(record, Message):
                channel = channels[record.channel_id]
                schema = schemas[channel.schema_id]
                if channel.topic == URDF_TOPIC:
                    self.urdf = _decoder(schema)(record.data).data
                elif channel.topic == ADDITIONS_TOPIC:
                    added = _decoder(schema)(record.data).json
                elif channel.topic.endswith("/image_raw"):
                    images[record.sequence] = _decoder(schema)(record.data)
                    if len(images) > KEPT_IMAGES:
                        images.popitem(last=False)
                elif cls := _EVENTS.get(schema.name):
                    message = _decoder(schema)(record.data)
                    event = messages.from_fields(cls, _today(message, cls.__name__, images))
                    yield with_additions(event, added)
                    added = ""


def _records(path: Path) -> Iterator[McapRecord]:
    with path.open("rb") as file:
        size = path.stat().st_size
        for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records:
            if not isinstance(record, Chunk):
                yield record
            elif file.tell() >= size:
                raise EndOfFile
            elif max(record.uncompressed_size, zstandard.frame_content_size(record.data)) > MAX_RECORD_BYTES:
                raise ValueError(f"a chunk is over the limit of {MAX_RECORD_BYTES} bytes")
            else:
                yield from breakup_chunk(record, validate_crc=True)


_DECODERS: dict[tuple[str, bytes], Callable[[bytes], Any]] = {}


def _decoder(schema: Schema) -> Callable[[bytes], Any]:
    """By the file's own definition. Parsing one takes longer than reading an episode, so each is kept."""
    key = schema.name, schema.data
    if key not in _DECODERS:
        if (decoder := DecoderFactory().decoder_for("cdr", schema)) is None:
            raise ValueError(f"{schema.name} is not a ROS 2 message")
        _DECODERS[key] = decoder
    return _DECODERS[key]


def _today(message: Any, kind: str, images: dict[int, Any]) -> Any:
    """The fields that `kind` has now. Any that the recording's release lacked is zero or empty."""
    if kind == "Pixels":
        image = images[message.shape[1]]
        return {"shape": (image.height, image.width, 3), "data": np.frombuffer(image.data, np.uint8)}
    fields = {}
    for each in messages.layout(kind):
        value = getattr(message, each.name, None)
        if each.count:
            items = value or ()
            fields[each.name] = (
                [_today(item, each.kind, images) for item in items] if each.is_message else items
            )
        elif each.is_message:
            fields[each.name] = _today(value, each.kind, images)
        else:
            fields[each.name] = _ZERO[each.kind] if value is None else value
    return fields
