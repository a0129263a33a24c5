"""Each dataclass that crosses a process boundary agrees with its .msg file, and survives the trip."""

import dataclasses
import io
import struct
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from mcap_ros2.writer import Writer

from arm_harness.control.primitives import Look
from arm_harness.evidence import messages, ros_types
from arm_harness.evidence.additions import additions, with_additions
from arm_harness.harness.events import Event
from arm_harness.harness.plant import Outcome
from arm_harness.observation import JointReading
from arm_harness.student.contract import Action
from arm_harness.teacher.contract import Answer, Usage
from arm_harness.teacher.replies import Node
from arm_harness.util.resources import shipped

ROOTS = (*get_args(Event), Action, Outcome, JointReading)
SCALARS = {bool: "bool", int: "int64", float: "float64", str: "string"}
AWKWARD = (-0.0, 5e-324, 1.7976931348623157e308, float("inf"), float("nan"), 0.1 + 0.2)


def choices(hint):
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def check(cls, seen):
    """Asserts that the class and all it contains match their messages, whose names are added to `seen`."""
    seen.add(cls.__name__)
    fields = messages.layout(cls.__name__)
    assert [f.name for f in fields] == [f.name for f in dataclasses.fields(cls)][: len(fields)], cls
    for field in fields:
        where, hint = f"{cls.__name__}.{field.name}", get_type_hints(cls)[field.name]
        if get_origin(hint) is np.ndarray:
            assert field.kind + field.count in ("float64[]", "Matrix", "Pixels"), where
            continue
        many, optional = get_origin(hint) is tuple, NoneType in choices(hint) and field.name != "success"
        assert field.count == ("[]" if many else "[<=1]" if optional else ""), where
        kinds = [c for c in choices(get_args(hint)[0] if many else hint) if c is not NoneType]
        if len(kinds) > 1:
            seen.add(field.kind)
            assert {f.kind + f.count for f in messages.layout(field.kind)} == {
                f"{c.__name__}[<=1]" for c in kinds
            }
        else:
            kind = str if get_origin(kinds[0]) is Literal else kinds[0]
            assert field.kind == SCALARS.get(kind, kind.__name__), where
        for kind in filter(dataclasses.is_dataclass, kinds):
            check(kind, seen)


def example(hint, rng, kind=""):
    origin, arguments = get_origin(hint), get_args(hint)
    if dataclasses.is_dataclass(hint):
        hints = get_type_hints(hint)
        has_message = shipped("interfaces", "msg").joinpath(f"{hint.__name__}.msg").exists()
        kinds = {f.name: f.kind for f in messages.layout(hint.__name__)} if has_message else {}
        return hint(
            **{f.name: example(hints[f.name], rng, kinds.get(f.name)) for f in dataclasses.fields(hint)}
        )
    if origin is tuple:
        return tuple(example(arguments[0], rng) for _ in range(rng.integers(3)))
    if origin is np.ndarray:
        if kind == "Pixels":
            return rng.integers(256, size=(4, 5, 3), dtype=np.uint8)
        return rng.choice(
            [*AWKWARD, *rng.normal(size=6)], size=rng.integers(kind is None, 4, size=1 + (kind == "Matrix"))
        )
    if arguments:
        picked = arguments[rng.integers(len(arguments))]
        return picked if origin is Literal else example(picked, rng)
    number = float(rng.choice([*AWKWARD, rng.normal()]))
    return {NoneType: None, bool: rng.random() < 0.5, int: -(2**53) - 1, float: number, str: "\u00e9 'x'"}[
        hint
    ]


def bits(value):
    if dataclasses.is_dataclass(value):
        return type(value), [bits(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return [bits(item) for item in value]
    return struct.pack("d", value) if isinstance(value, float) else (type(value), value)


def through_fields(value):
    return messages.to_fields(value)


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


def test_every_message_holds_the_first_fields_of_its_value():
    seen = {"Matrix", "Pixels", "Additions"}
    for root in ROOTS:
        check(root, seen)
    assert seen == {path.stem for path in shipped("interfaces", "msg").glob("*.msg")}


@pytest.mark.parametrize("through", [through_fields, through_mcap, through_rclpy])
@pytest.mark.parametrize("cls", ROOTS)
def test_a_value_comes_back_bit_for_bit(cls, through):
    for seed in range(25 if cls is Answer else 3):
        value = example(cls, np.random.default_rng(seed))
        received = with_additions(messages.from_fields(cls, through(value)), additions(value))
        assert bits(received) == bits(value)


def test_text_that_ros_cannot_carry_is_replaced_and_not_cut_short():
    answer = Answer(1, None, Usage(), error="a\0b\ud800c")
    assert messages.from_fields(Answer, through_rclpy(answer)).error == "a?b?c"


def test_a_member_of_another_union_is_refused():
    with pytest.raises(TypeError, match="a Look does not fit the message Motion"):
        messages.to_fields(Node("n", (), action=(Look(),)))
