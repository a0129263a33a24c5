"""Reads an episode's folder back into events, also one that a crash cut short."""

import os
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import lz4.frame
import zstandard
from mcap.exceptions import EndOfFile
from mcap.records import Attachment, Channel, Chunk, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap_ros2.decoder import DecoderFactory

from arm_harness.errors import BadInput, one_line
from arm_harness.evidence import messages
from arm_harness.evidence.earlier import ADDITIONS_TOPIC, earlier_event
from arm_harness.evidence.folder import BAG_NAME, SUMMARY_NAME, was_begun
from arm_harness.evidence.recorder import SCENE_NAME
from arm_harness.evidence.summary import Summary
from arm_harness.evidence.topics import REMEMBERED_IMAGES, URDF_TOPIC, with_images
from arm_harness.harness.events import Event, topic_of
from arm_harness.observation import CameraImage, Pixels

MAX_RECORD_BYTES = 256 * 2**20
_EVENTS: dict[str, Any] = {f"/{topic_of(cls)}": cls for cls in get_args(Event)}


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
        if not (folder / SUMMARY_NAME).exists():
            inside = next(folder.glob(f"*/{SUMMARY_NAME}"), None)
            cause = f"it has no {SUMMARY_NAME}" if folder.exists() else "there is no such folder"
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
        images = _RecentImages()
        added = ""
        for topic, schema, message in self._messages(path):
            if topic == URDF_TOPIC:
                self.urdf = _decoded(schema, message).data
            elif topic == ADDITIONS_TOPIC:
                added = _decoded(schema, message).json
            elif topic.endswith("/image_raw"):
                images.add(topic, message.sequence, _decoded(schema, message))
            elif topic in _EVENTS:
                event = self._event(_EVENTS[topic], _decoded(schema, message), added)
                yield with_images(event, images.resolved, images.resolved)
                added = ""

    def _event(self, cls: type[Event], message: Any, added: str) -> Event:
        if self.summary.version < 3:
            return earlier_event(cls, message, added)
        return messages.from_fields(cls, message)

    def _messages(self, path: Path) -> Iterator[tuple[str, Schema, Message]]:
        schemas: dict[int, Schema] = {}
        channels: dict[int, Channel] = {}
        for record in _records(path):
            if isinstance(record, Schema):
                schemas[record.id] = record
            elif isinstance(record, Channel):
                channels[record.id] = record
            elif isinstance(record, Attachment) and record.name == SCENE_NAME:
                self.scene = record.data
            elif isinstance(record, Message):
                channel = channels[record.channel_id]
                yield channel.topic, schemas[channel.schema_id], record


def find_recordings(paths: Sequence[Path]) -> tuple[list[Recording], list[str]]:
    """Every episode under the paths, once each, and a line for each one that cannot be opened."""
    folders: dict[Path, Path] = {}
    problems: list[str] = []
    for path in paths:
        if not path.exists():
            raise BadInput(f"there is no folder {path}; `arm-harness sim` records episodes")
        top = path.parent if path.is_file() else path
        for folder, inner, files in os.walk(top, onerror=lambda error: problems.append(str(error))):
            if SUMMARY_NAME in files:
                folders.setdefault(Path(folder).resolve(), Path(folder))
            elif was_begun(Path(folder).name, [*inner, *files]):
                problems.append(f"{folder} has no {SUMMARY_NAME}; the disk was full, or the run was killed")
    recordings = []
    for found in sorted(folders.values()):
        try:
            recordings.append(Recording.open(found))
        except BadInput as error:
            problems.append(str(error))
    return recordings, problems


class _RecentImages:
    """The Image messages that an event may still refer to, by their sequence numbers."""

    def __init__(self) -> None:
        self._by_topic: dict[str, dict[int, Any]] = defaultdict(dict)

    def add(self, topic: str, sequence: int, image: Any) -> None:
        kept = self._by_topic[topic]
        kept[sequence] = image
        if len(kept) > REMEMBERED_IMAGES:
            del kept[min(kept)]

    def resolved(self, images: Sequence[CameraImage]) -> tuple[CameraImage, ...]:
        return tuple(replace(image, rgb=self._pixels(image.rgb.shape[1])) for image in images)

    def _pixels(self, sequence: int) -> Pixels:
        (image,) = (kept[sequence] for kept in self._by_topic.values() if sequence in kept)
        return messages.pixels_of(image)


def _records(path: Path) -> Iterator[McapRecord]:
    with path.open("rb") as file:
        size = path.stat().st_size
        for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records:
            if not isinstance(record, Chunk):
                yield record
            elif file.tell() >= size:
                raise EndOfFile
            else:
                yield from breakup_chunk(_decompressed(record), validate_crc=True)


def _decompressed(chunk: Chunk) -> Chunk:
    """The mcap library would do this too, but with no bound on the memory."""
    size = chunk.uncompressed_size
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"a chunk is over the limit of {MAX_RECORD_BYTES} bytes")
    if chunk.compression == "zstd":
        data = zstandard.ZstdDecompressor().stream_reader(chunk.data).read(size)
    elif chunk.compression == "lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(chunk.data, max_length=size)
    else:
        data = chunk.data
    return replace(chunk, compression="", data=data)


def _decoded(schema: Schema, message: Message) -> Any:
    return _decoder(schema.name, schema.encoding, schema.data)(message.data)


@lru_cache(maxsize=256)
def _decoder(name: str, encoding: str, definition: bytes) -> Callable[[bytes], Any]:
    """By the file's own definition. Parsing one takes longer than reading an episode, so each is kept."""
    schema = Schema(id=0, name=name, encoding=encoding, data=definition)
    decoder = DecoderFactory().decoder_for("cdr", schema)
    if decoder is None:
        raise ValueError(f"{name} is not a ROS 2 message")
    return decoder
