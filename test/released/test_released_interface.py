"""What a release made public is still there. Additions pass; a removal or a change fails."""

import json
from pathlib import Path

import pytest

from arm_harness.settings.load import load_settings
from released import surface

PINS = Path(__file__).with_name("0.1.0") / "interface"


def pinned(title):
    return json.loads((PINS / f"{title}.json").read_text())


def broken_calls(old, new):
    """Why a call that the parameters `old` accepted could fail or change its meaning under `new`."""
    now = {each["name"]: each for each in new}
    for position, each in enumerate(old):
        name = each["name"]
        if name not in now:
            yield f"{name} is gone"
        elif now[name]["required"] and not each["required"]:
            yield f"{name} lost its default"
        elif each["kind"] != "KEYWORD_ONLY" and (new.index(now[name]), now[name]["kind"]) != (
            position,
            each["kind"],
        ):
            yield f"{name} has moved"
    for name in now.keys() - {each["name"] for each in old}:
        if now[name]["required"] and not now[name]["kind"].startswith("VAR_"):
            yield f"{name} is new and has no default"


@pytest.mark.parametrize(("name", "old"), pinned("python").items(), ids=pinned("python"))
def test_a_released_python_name_takes_the_same_calls(name, old):
    new = surface.python_name(name)
    assert set(old["attributes"]) <= set(new["attributes"])
    assert set(old["bases"]) <= set(new["bases"])
    for method, parameters in old["calls"].items():
        assert not list(broken_calls(parameters, new["calls"][method])), method


@pytest.mark.parametrize(("command", "old"), pinned("flags").items(), ids=pinned("flags"))
def test_a_released_command_keeps_its_flags(command, old):
    assert set(old) <= set(surface.flags(command))


def test_a_file_with_every_released_setting_loads():
    old = {key: each["default"] for key, each in pinned("settings").items()}
    load_settings(flags=old)
    assert old.keys() <= surface.settings().keys()


def test_a_released_setting_keeps_its_choices():
    new = surface.settings()
    for key, old in pinned("settings").items():
        if new[key]["choices"]:
            assert set(old["choices"]) <= set(new[key]["choices"]), key


def test_a_released_message_type_keeps_its_hash():
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    assert pinned("type_hashes").items() <= surface.type_hashes().items()


def test_the_graph_has_every_released_node_topic_service_and_action():
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    old = {f"{kind} {name}" for name, kind in pinned("graph").items()}
    assert not old - surface.live_graph(old.issubset, patience_s=120)
