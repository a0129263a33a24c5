"""Each dataclass that crosses a process boundary agrees with its .msg file, and survives the trip."""

import dataclasses
import io
import struct
from types import NoneType
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from mcap_ros2.writer import Writer

from arm_harness.control.primitives import Look
from arm_harness.evidence import messages, ros_types
from arm_harness.harness.events import Decision, Event, Result
from arm_harness.harness.plant import Outcome
from arm_harness.observation import Pixels
from arm_harness.student.contract import Action
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Node

ROOTS = (*get_args(Event), Action, Outcome)
AWKWARD = (-0.0, 5e-324, 1.7976931348623157e308, float("inf"), 0.1 + 0.2)
SHAPES = {"position_m": (3,), "quat": (4,), "positions_m": (2, 3), "quats": (2, 4)}


def example(hint, rng, name="", is_matrix=False):
    """Every field gets a value that is not its default, so one that its message lacks would be missed."""
    origin, arguments = get_origin(hint), get_args(hint)
    if dataclasses.is_dataclass(hint):
        has_message = messages.type_name(hint) != messages.TEXT
        matrices = (
            [f.name for f in messages.layout(hint.__name__) if f.kind == "Matrix"] if has_message else []
        )
        names, hints = [f.name for f in dataclasses.fields(hint)], get_type_hints(hint)
        return hint(**{name: example(hints[name], rng, name, name in matrices) for name in names})
    if origin is tuple:
        return tuple(example(arguments[0], rng) for _ in range(rng.integers(3)))
    if hint == Pixels:
        return rng.integers(256, size=(4, 5, 3), dtype=np.uint8)
    if origin is np.ndarray:
        shape = SHAPES.get(name) or rng.integers(4, size=1 + is_matrix)
        return rng.choice([*AWKWARD, np.nan, *rng.normal(size=6)], size=shape)
    if arguments:
        picked = arguments[rng.integers(len(arguments))]
        return picked if origin is Literal else example(picked, rng)
    number = float(rng.choice([*AWKWARD, rng.normal()]))
    plain = {NoneType: None, bool: rng.random() < 0.5, int: -(2**53) - 1, float: number, str: "\u00e9 'x'"}
    return plain[hint]


def bits(value):
    if dataclasses.is_dataclass(value):
        return type(value), [bits(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return [bits(item) for item in value]
    return struct.pack("d", value) if isinstance(value, float) else (type(value), value)


def through_mcap(value):
    stream = io.BytesIO()
    with Writer(stream) as writer:
        type_name = messages.type_name(type(value))
        schema = writer.register_msgdef(type_name, ros_types.definition(type_name))
        writer.write_message("/topic", schema, messages.to_fields(value), log_time=0, publish_time=0)
    stream.seek(0)
    return next(make_reader(stream, decoder_factories=[DecoderFactory()]).iter_decoded_messages())[3]


def through_rclpy(value):
    serialization = pytest.importorskip("rclpy.serialization", reason="ROS 2 is not installed")
    from arm_harness.ros.wire.convert import to_message

    message = to_message(value)
    return serialization.deserialize_message(serialization.serialize_message(message), type(message))


@pytest.mark.parametrize("through", [through_mcap, through_rclpy])
@pytest.mark.parametrize("cls", ROOTS)
def test_a_value_comes_back_bit_for_bit(cls, through):
    for seed in range(25 if cls is Answer else 6):
        value = example(cls, np.random.default_rng(seed))
        received = messages.from_fields(cls, through(value))
        assert bits(received) == bits(value)


def test_a_subscriber_reads_the_risk_and_an_unscored_result_from_the_messages_themselves():
    rng = np.random.default_rng(0)
    decision, result = example(Decision, rng), example(Result, rng)
    assert through_rclpy(dataclasses.replace(decision, risk=0.25)).risk == 0.25
    outcomes = [through_rclpy(dataclasses.replace(result, success=s)).outcome for s in (True, False, None)]
    assert outcomes == ["solved", "failed", "unscored"]


def test_text_that_ros_cannot_carry_is_replaced_and_not_cut_short():
    answer = Answer(1, None, Usage(), error="a\0b\ud800c")
    assert messages.from_fields(Answer, through_rclpy(answer)).error == "a?b?c"


def test_a_member_of_another_union_is_refused():
    with pytest.raises(TypeError, match="a Look is not a MoveTo or"):
        messages.to_fields(Node("n", (), action=(Look(),)))
