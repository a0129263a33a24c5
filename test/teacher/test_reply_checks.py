"""Replies as JSON, and the checks that no teacher is exempt from."""

import json
import threading
from dataclasses import replace

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_harness.control.primitives import Finish, Grip, Hold, Look, MoveBy, MoveTo, Program, RotateDown
from arm_harness.errors import BadInput
from arm_harness.run.teachers import make_teacher, teacher_identity
from arm_harness.settings.load import load_settings
from arm_harness.teacher.calls import CheckedReviewer
from arm_harness.teacher.codec import KINDS, parse_reply, to_plain
from arm_harness.teacher.contract import Answer, InvalidReply, Usage
from arm_harness.teacher.offer import Offer
from arm_harness.teacher.replies import Graph, Guard, Node, Pixel, Primitives, ProgramReply, WorkspaceOp
from arm_harness.teacher.request import Checkpoint
from arm_harness.teacher.schema import reply_schema
from one_arm import setpoint
from teacher.provider_server import reply_text
from teacher.sample_requests import APPROVAL, DECISIONS, TOOL, opaque_request, request

MOTIONS = (MoveTo(0.4, 0.0, 0.1, 0.2), MoveBy(dz_m=0.05), RotateDown(), Grip(0.0), Hold(3))
CORRECTION = replace(APPROVAL, fits_goal=False, decision="correct", correction=MOTIONS, checkpoint=2)
CLOSE = Node("close", (), (Grip(0.0),))
LIFT = Node("lift", (Guard("width_m", 0.035, 0.045),), (MoveBy(dz_m=0.1),), ("close",))
REPLIES = [
    APPROVAL,
    CORRECTION,
    Graph(APPROVAL, (CLOSE, LIFT)),
    Primitives((*MOTIONS, Look("again"), Program("grip(0)"), Finish(False, "lost it")), "because"),
    ProgramReply("for _ in range(2):\n    grip(0)\n"),
    WorkspaceOp("track", "cube", "under the cup", (0.4, 0.1, 0.02)),
]
ANYTHING = request(
    accepts=tuple(KINDS), workspace_ops=("track",), checkpoints=(Checkpoint(2, "reach", setpoint(TOOL).arms),)
)


class Gives:
    def __init__(self, value):
        self.value = value

    def answer(self, _):
        if isinstance(self.value, BaseException):
            raise self.value
        return self.value


def answer_with(value, asked=ANYTHING):
    return CheckedReviewer(Gives(value)).answer(asked)


def test_the_examples_cover_every_kind():
    assert {reply.kind for reply in REPLIES} == set(KINDS)


@pytest.mark.parametrize("reply", REPLIES)
def test_a_reply_survives_json_and_the_checks(reply):
    assert parse_reply(reply_text(reply)) == reply == answer_with(reply).reply


def any_instance(schema, root):
    """The first of every choice, and one item in every list."""
    if "$ref" in schema:
        return any_instance(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return any_instance(schema["anyOf"][0], root)
    if "properties" in schema:
        return {key: any_instance(each, root) for key, each in schema["properties"].items()}
    if "items" in schema:
        return [any_instance(schema["items"], root)]
    return schema.get("enum", [{"string": "s", "boolean": True}.get(str(schema["type"]), 1)])[0]


@pytest.mark.parametrize("kind", KINDS)
def test_what_the_schema_allows_can_be_read_as_that_kind(kind):
    ops = ("track",) if kind == "workspace" else ()
    schema = reply_schema(Offer.of(replace(ANYTHING, accepts=(kind,), workspace_ops=ops)))
    written = any_instance(schema, schema)
    jsonschema.validate(written, schema)
    assert parse_reply(json.dumps(written)).kind == kind


def test_a_graph_is_still_read_as_release_0_1_0_wrote_it():
    assert parse_reply(json.dumps({"reply": to_plain(REPLIES[2])})) == REPLIES[2]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"decision": "approve_prefix", "prefix_steps": 50}, ""),
        ({"decision": "resample"}, ""),
        ({"decision": "wait"}, ""),
        ({"decision": "unsure"}, ""),
        ({"decision": "reword", "instruction": "Fold it in half."}, ""),
        ({"decision": "reword", "instruction": " "}, "needs an instruction"),
        ({"decision": "correct", "correction": MOTIONS}, "not described"),
        ({"decision": "correct", "correction_rows": ((0.5,) * 14,) * 50}, ""),
        ({"decision": "correct", "correction_rows": ((0.5,) * 7,)}, "needs 14 numbers"),
    ],
)
def test_on_an_opaque_chunk_only_what_needs_no_geometry_is_valid(changes, cause):
    verdict = replace(APPROVAL, **changes)
    answer = answer_with(verdict, opaque_request(decisions=DECISIONS))
    assert cause in answer.error and answer.reply == (None if cause else verdict)


def test_the_schema_keeps_to_what_strict_providers_take():
    def walk(node):
        assert node.keys() <= {
            "type",
            "properties",
            "required",
            "additionalProperties",
            "enum",
            "items",
            "anyOf",
            "$ref",
            "$defs",
        }
        if node.get("type") == "object":
            assert node["required"] == list(node["properties"]) and node["additionalProperties"] is False
        children = [
            *node.get("properties", {}).values(),
            *node.get("$defs", {}).values(),
            *node.get("anyOf", []),
        ]
        for child in children + ([node["items"]] if "items" in node else []):
            walk(child)

    schema = reply_schema(Offer.of(ANYTHING))
    assert schema["type"] == "object"
    walk(schema)


def test_a_lax_server_may_drop_the_wrapper_and_defaults():
    text = '{"kind": "primitives", "primitives": [{"name": "checkpoint"}, {"name": "hold", "steps": 2.0}]}'
    assert parse_reply(text) == Primitives((Look(), Hold(2)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('{"reply"', 'I would not send {"reply"', "not JSON"),
        ("0.4", "NaN", "finite"),
        ("0.4", "1e999", "finite"),
        ("0.4", "9" * 400, "finite"),
        ("0.4", '"0.4"', "type number"),
        ("0.4", "true", "type number"),
        ('"steps":3', '"steps":2.5', "type integer"),
        ('"dz_m"', '"dz"', "did you mean 'dz_m'"),
        ('"hold"', '"finish"', "unknown reply.correction"),
        ('"contact":false', '"contact":"no"', "type boolean"),
        ('"decision":"correct",', "", "decision is missing"),
        ('"decision":"correct"', '"decision":"correct","decision":"approve"', "twice"),
        ('"reach"', "[" * 50_000, "not JSON"),
        ('"reach"', '"' + "x" * 300_000 + '"', "over the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_malformed_json_is_refused_with_its_cause(old, new, cause):
    with pytest.raises(InvalidReply, match=cause):
        parse_reply(reply_text(CORRECTION).replace(old, new, 1))


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "kind", "x"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(REPLIES), st.data(), JSON)
def test_any_value_anywhere_gives_a_reply_or_an_invalid_reply_error(reply, data, value):
    node = plain = to_plain(reply)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = value
    try:
        parsed = parse_reply(json.dumps(plain))
    except InvalidReply:
        return
    assert parse_reply(reply_text(parsed)) == parsed


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (replace(APPROVAL, fits_goal=False), "contradicts"),
        (replace(APPROVAL, prefix_steps=4), "contradicts"),
        (replace(APPROVAL, correction=MOTIONS), "correction"),
        (replace(APPROVAL, decision="correct"), "correction"),
        (replace(APPROVAL, decision="approve_prefix"), "from 1 to 10"),
        (replace(APPROVAL, decision="yes"), "unknown reply.decision"),
        (replace(APPROVAL, decision="resample"), "not on offer"),
        (replace(APPROVAL, decision="correct", correction_rows=((1.0,),)), "needs 8 numbers"),
        (replace(CORRECTION, pointed=(Pixel("nowhere", 1, 1),)), "unknown calibrated camera"),
        (replace(APPROVAL, stage=" "), "stage"),
        (replace(CORRECTION, checkpoint=9), "one of [2]"),
        (replace(CORRECTION, correction=(Grip(float("nan")),)), "finite"),
        (replace(CORRECTION, correction=(Hold(),) * 33), "at most 32"),
        (replace(CORRECTION, correction=(Hold(5000),)), "from 1 to 1200"),
        (replace(CORRECTION, correction=(MoveBy(0.01, speed_m_s=-0.1),)), "at least 0.005"),
        (replace(CORRECTION, correction=(MoveBy(0.01, speed_m_s=9.0),)), "at most 0.25"),
        (Graph(APPROVAL, (LIFT,)), "does not exist"),
        (Graph(APPROVAL, (replace(CLOSE, after=("lift",)), LIFT)), "circle"),
        (Graph(APPROVAL, (Node("always", ()),)), "needs a guard"),
        (Graph(replace(APPROVAL, fits_goal=False), ()), "contradicts"),
        (Primitives(()), "empty"),
        (WorkspaceOp("note", "a", "b"), "unknown op"),
        (WorkspaceOp("track", "a", "b", (1.0,)), "x, y, z"),
        (Answer(6, APPROVAL, Usage()), "answers request 6"),
        (Answer(7, APPROVAL, Usage(), "but I am unsure"), "unsure"),
        (Answer(7, APPROVAL, Usage(output=-1)), "usage"),
        (Answer(7, APPROVAL, Usage(cost_usd=float("nan"))), "usage"),
        ("approve", "returned a str"),
        (KeyError("cube"), "KeyError"),
        (SystemExit(3), "SystemExit"),
    ],
)
def test_whatever_is_doubtful_is_an_error_with_no_reply(value, cause):
    answer = answer_with(value)
    assert answer.request_id == 7 and answer.reply is None and cause in answer.error


def test_only_the_kinds_on_offer_are_accepted():
    assert [answer_with(reply, request()).reply for reply in REPLIES[2:]] == [None] * 4


def test_numpy_values_and_stray_characters_become_what_ros_and_sqlite_can_carry():
    odd = replace(APPROVAL, stage=" re\0ach\n", contact=np.False_, evidence="\ud800" + "e" * 5000)
    reply = answer_with(odd).reply
    assert reply.stage == "reach" and reply.contact is False and len(reply.evidence.encode()) == 1000


GATE = threading.Event()


class Slow:
    def answer(self, asked):
        GATE.wait(60)
        return replace(APPROVAL, evidence=f"about {asked.id}")


def own(name, **more):
    values = {"provider": "python", "model": name} | more
    return load_settings(flags={f"teacher.{key}": value for key, value in values.items()})


def test_a_users_own_teacher_has_a_deadline_and_its_late_answer_is_dropped():
    GATE.clear()
    teacher = make_teacher(own(f"{__name__}:Slow", timeout_s=1))
    late = teacher.submit(request())
    assert "within 1 s" in late.poll(60).error
    GATE.set()
    answer = teacher.submit(request(id=8)).poll(60)
    assert answer.reply.evidence == "about 8" and answer.usage.estimated
    assert late.poll(0).reply is None


def test_an_object_that_is_no_teacher_is_refused_at_the_start():
    with pytest.raises(BadInput, match=r"has no method answer\(\)"):
        make_teacher(own(f"{__name__}:GATE"))
    with pytest.raises(BadInput, match="with no arguments failed"):
        make_teacher(own(f"{__name__}:Gives"))


def test_experience_is_kept_apart_by_what_changes_verdicts():
    variants = [own("a:b"), own("a:c"), own("a:b", guidance="Be strict."), own("a:b", image_px=112)]
    assert len({teacher_identity(each) for each in variants}) == 4
    assert teacher_identity(own("a:b", timeout_s=5)) == teacher_identity(own("a:b"))
