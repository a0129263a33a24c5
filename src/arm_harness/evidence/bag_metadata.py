"""metadata.yaml, without which `ros2 bag` does not open a folder. This is version 9, which Jazzy writes."""

from collections.abc import Sequence
from dataclasses import dataclass

import yaml

from arm_harness.evidence.ros_types import type_hash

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
_LATCHED_BY_NUMBER = _LATCHED | {"history": 1, "reliability": 1, "durability": 1, "liveliness": 1}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


LATCHED_CHANNEL = yaml.dump([_LATCHED_BY_NUMBER], Dumper=_Dumper, sort_keys=False)
"""The same QoS as an MCAP channel holds it, in the older form that every rosbag2 reads."""


@dataclass
class Topic:
    name: str
    type_name: str
    latched: bool
    channel: int
    messages: int = 0


def metadata_text(file_name: str, topics: Sequence[Topic], first_ns: int, last_ns: int) -> str:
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
        "relative_file_paths": [file_name],
        "files": [{"path": file_name, **extent}],
        "custom_data": None,
        "ros_distro": "jazzy",
    }
    return yaml.dump({"rosbag2_bagfile_information": information}, Dumper=_Dumper, sort_keys=False)


def _described(topic: Topic) -> dict[str, object]:
    return {
        "topic_metadata": {
            "name": topic.name,
            "type": topic.type_name,
            "serialization_format": "cdr",
            "offered_qos_profiles": [_LATCHED] if topic.latched else [],
            "type_description_hash": type_hash(topic.type_name),
        },
        "message_count": topic.messages,
    }
