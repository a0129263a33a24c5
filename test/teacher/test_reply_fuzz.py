"""Whatever a model writes is a reply, or is refused in one line, quickly and in little memory."""

import json
import random
import time
import tracemalloc
from dataclasses import replace

import pytest

from arm_harness.control.primitives import Grip, Hold, MoveBy, MoveTo, Program
from arm_harness.teacher.codec import as_written, parse_reply
from arm_harness.teacher.contract import InvalidReply
from arm_harness.teacher.pointing import Move, check_units
from arm_harness.teacher.replies import Graph, Guard, Node, Pixel, Primitives, ProgramReply, WorkspaceOp
from arm_harness.teacher.validity import checked
from teacher.sample_requests import APPROVAL, DECISIONS, request

ASKED = request(
    decisions=DECISIONS, accepts=("verdict", "graph", "primitives", "program"), workspace_ops=("track",)
)
POINTS = Move("pixels", (Pixel("front", 110, 100), Pixel("side_zoom", 50, 50)), 0.1)
REPLIES = (
    APPROVAL,
    replace(APPROVAL, decision="correct", correction=(POINTS, Move("aim"), Grip(0), Hold(3))),
    replace(APPROVAL, decision="correct", correction=(Move("pixels", POINTS.pixels[:1]),)),
    Graph(APPROVAL, (Node("a", (Guard("width_m", 0, 1),)), Node("b", (), (MoveBy(dz_m=0.1),), ("a",)))),
    Primitives((MoveTo(0.4, 0, 0.2), Program("pose()"))),
    ProgramReply("grip(0)"),
    WorkspaceOp("track", "cube", "here", (1, 2, 3)),
)
ODD = (
    None,
    True,
    0,
    -1,
    0.5,
    1e6,
    -1e6,
    1e308,
    10**400,
    float("nan"),
    "",
    "a\nb",
    "\x1b[2J\0\ud800",
    "x" * 9000,
)
ODD += (
    [],
    {},
    [[]],
    [None],
    [1] * 300,
    {"name": []},
    {"kind": {}},
    {"a\n" * 4000: 1},
    "graph",
    "move",
    "pixels",
)
HUGE = {
    "lists": "[" * 150_000,
    "objects": '{"reply":' * 20_000,
    "digits": "9" * 150_000,
    "fences": "```" * 60_000,
    "blanks": "```json" + " " * 190_000 + "x",
    "length": " " * 5_000_000,
    "nested kind": '{"kind":' + "[" * 1400 + "]" * 1400 + "}",
    "nested text": '{"kind":"program","source":' + "[" * 1400 + "]" * 1400 + "}",
}


def is_read(text):
    started_s = time.process_time()
    try:
        written = parse_reply(text)
        checked(ASKED, written)
        check_units(ASKED, written)
    except InvalidReply as refusal:
        assert str(refusal).isprintable() and 0 < len(str(refusal)) < 500
        return False
    finally:
        assert time.process_time() - started_s < 2
    return True


def mutated(data, rng):
    if not (isinstance(data, dict | list) and data) or rng.random() < 0.08:
        return rng.choice(ODD)
    keys = list(data) if isinstance(data, dict) else range(len(data))
    key, changed = (
        rng.choice([*keys, *(k for k in keys if isinstance(data[k], dict | list) and data[k])] * 4),
        data.copy(),
    )
    if rng.random() < 0.1:
        del changed[key]
    else:
        changed[key] = mutated(data[key], rng)
    return changed


def test_damaged_replies_are_read_or_refused_in_one_line():
    rng, read = random.Random(0), []
    for _ in range(4000):
        data = as_written(rng.choice(REPLIES))
        for _ in range(rng.randint(1, 2)):
            data = mutated(data, rng)
        text = json.dumps({"reply": data})
        if rng.random() < 0.2:
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice('{}[]",:\\\n-e0') + text[at + rng.randint(0, 3) :]
        read.append(is_read(text))
    assert 100 < sum(read) < 2000


@pytest.mark.parametrize("name", HUGE)
def test_a_huge_or_deep_reply_is_refused_in_little_memory(name):
    tracemalloc.start()
    try:
        assert not is_read(HUGE[name])
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
