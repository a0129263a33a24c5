"""`arm-harness mcp` as a real process, driven by the SDK's own client."""

import asyncio
import base64
import json
import os
import sys
from contextlib import asynccontextmanager

import cv2
import numpy as np
import psutil
import pytest

from arm_harness.cli.main import main
from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Command

mcp = pytest.importorskip("mcp", reason="needs the mcp extra")

PATIENCE_S = 200
ENDLESS = "version: 1\nname: wave\ninstruction: Wave.\nbudgets: {steps: 100000}\n"
WAVE = "while True:\n    move_by(dz_m=0.02)\n    move_by(dz_m=-0.02)"


@asynccontextmanager
async def connected(folder, *flags, program=("-m", "arm_harness")):
    command = [*program, "mcp", "--out", "out", *flags]
    server = mcp.StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ), cwd=folder)
    async with asyncio.timeout(PATIENCE_S), mcp.Client(server) as client:
        yield client


async def call(client, tool, **arguments):
    """The reply's JSON as one dict, with each camera's picture under its name."""
    reply = await client.call_tool(tool, arguments)
    assert not reply.is_error, reply.content[0].text
    found = {}
    for part in reply.content:
        if part.type == "text":
            found |= json.loads(part.text)
        else:
            png = np.frombuffer(base64.b64decode(part.data), np.uint8)
            found[found["camera"]] = cv2.imdecode(png, cv2.IMREAD_COLOR)[..., ::-1]
    return await call(client, "observe") if "waiting" in found else found


async def refusal(client, tool, **arguments):
    reply = await client.call_tool(tool, arguments)
    assert reply.is_error
    return reply.content[0].text


async def find(client, seen, camera, thing):
    """Where the middle of the pixels of the thing's colour is, at half of its height."""
    rgb, colour = seen[camera].astype(float), np.array(thing["colour"])
    cosine = rgb @ colour / (np.linalg.norm(rgb, axis=2) * np.linalg.norm(colour) + 1e-9)
    v_px, u_px = np.argwhere(cosine > 0.99).mean(axis=0)
    found = await call(client, "locate", camera=camera, u_px=u_px, v_px=v_px, z_m=thing["size_m"][2] / 2)
    return found["point_m"]


def test_a_client_solves_lift_from_what_the_tools_return(tmp_path):
    async def drive():
        async with connected(tmp_path, "--task", "lift", "--seed", "100") as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names >= {"move_to", "move_by", "rotate_down", "grip", "hold", "look", "program", "finish"}
            assert "start_episode" in await refusal(client, "grip", width_m=0)

            seen = await call(client, "start_episode")
            (goal,) = seen["task"]["goals"]
            cup = next(each for each in seen["task"]["things"] if each["name"] == goal["thing"])
            x_m, y_m, _ = np.mean([await find(client, seen, each, cup) for each in ("front", "side")], axis=0)
            assert "finite" in await refusal(client, "move_by", dz_m="nan")
            assert "speed_m_s, arm, and not 'speed'" in await refusal(
                client, "move_by", dz_m=0.05, speed=0.02
            )
            assert "no arguments" in await refusal(client, "observe", camera="front")
            for name, value in (("speed_m_s", 0), ("speed_m_s", 0.001), ("speed_m_s", 9), ("dyaw_rad", 4)):
                assert name in await refusal(client, "move_by", **{name: value})
            assert "steps" in await refusal(client, "hold", steps=5000)
            assert (await call(client, "observe"))["tick"] == seen["tick"]
            assert "line 2" in await refusal(client, "program", source="pass\nopen('x')")
            await call(client, "move_to", x_m=x_m, y_m=y_m, z_m=0.12, yaw_rad=0)
            await call(client, "move_to", x_m=x_m, y_m=y_m, z_m=0.05)
            assert (await call(client, "grip", width_m=0))["width_m"] > 0.04
            await call(client, "program", source=f"move_by(dz_m={goal['height_m']} + 0.03)\nhold(5)")
            by_hand = (await call(client, "finish"))["result"]

            await call(client, "start_episode")
            assert "done: False" in (await call(client, "delegate", chunks=2))["last"]
            assert "refused" in await refusal(client, "move_by", dz_m=-0.5)
            return by_hand, (await call(client, "finish", success=False))["result"]

    by_hand, delegated = asyncio.run(drive())
    assert (by_hand["seed"], by_hand["success"], by_hand["steps_by_source"]["student"]) == (100, True, 0)
    assert (delegated["seed"], delegated["student_calls"], delegated["refused_chunks"]) == (101, 2, 1)
    events = Recording.open(tmp_path / by_hand["dir"]).events()
    assert sum(each.chunk.steps for each in events if isinstance(each, Command)) == by_hand["steps"]


def sim_processes():
    children = psutil.Process().children(recursive=True)
    return [each for each in children if each.status() != "zombie" and "sim" in each.cmdline()]


@pytest.mark.parametrize("transport", ["local", pytest.param("ros", marks=pytest.mark.slow)])
def test_stop_overtakes_a_program_that_would_never_end(tmp_path, transport):
    if transport == "ros":
        pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    (tmp_path / "wave.yaml").write_text(ENDLESS)

    async def drive():
        async with connected(tmp_path, "--task", "wave.yaml", "--transport", transport) as client:
            await call(client, "start_episode")
            waving = asyncio.create_task(refusal(client, "program", source=WAVE))
            await asyncio.sleep(1)
            assert "busy" in await refusal(client, "hold")
            result = (await call(client, "stop", why="enough"))["stopped"]
            assert (result["end_reason"], result["success"], result["teacher_calls"] > 0) == (
                "stopped",
                None,
                True,
            )
            assert "stopped" in await waving
            assert "is over" in await refusal(client, "hold")
            assert not sim_processes()

    asyncio.run(drive())


def test_a_client_that_gives_up_on_a_call_or_leaves_stops_the_arm(tmp_path):
    (tmp_path / "wave.yaml").write_text(ENDLESS)

    async def drive():
        async with connected(tmp_path, "--task", "wave.yaml") as client:
            await call(client, "start_episode")
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.call_tool("program", {"source": WAVE}), 1)
            assert "stopped" in await refusal(client, "observe")
            await call(client, "start_episode")
            return sim_processes()

    (run,) = asyncio.run(drive())
    run.wait(30)


def test_a_motion_may_outlast_the_clients_time_out_but_not_its_attention(tmp_path):
    (tmp_path / "wave.yaml").write_text(ENDLESS)
    hasty = "from arm_harness.serve.mcp import tools; tools.CALL_S, tools.UNWATCHED_S = 0.01, 2; "
    hasty += "from arm_harness.cli.main import main; main()"

    async def drive():
        async with connected(tmp_path, "--task", "wave.yaml", program=("-c", hasty)) as client:
            await call(client, "start_episode")
            reply = await client.call_tool("program", {"source": "hold(200)\nmove_by(dz_m=-5)"})
            assert "waiting" in reply.content[0].text
            while "waiting" in reply.content[0].text:
                reply = await client.call_tool("observe", {})
            assert reply.is_error and "refused" in reply.content[0].text
            assert (await call(client, "observe"))["tick"] >= 200

            reply = await client.call_tool("program", {"source": WAVE}, read_timeout_seconds=5)
            assert "waiting" in reply.content[0].text
            while sim_processes():
                await asyncio.sleep(0.2)
            assert "stopped" in await refusal(client, "observe")

    asyncio.run(drive())


def test_a_real_arm_is_refused_the_bare_environment_that_a_client_passes(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "77")
    flags = ["-m", "arm_harness", "mcp", "--hardware", "--robot", "ur5e"]
    path = {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    server = mcp.StdioServerParameters(command=sys.executable, args=flags, env=path, cwd=tmp_path)

    async def drive(log):
        async with asyncio.timeout(PATIENCE_S), mcp.stdio_client(server, log) as (replies, _):
            assert [each async for each in replies] == []

    with (tmp_path / "log").open("w") as log:
        asyncio.run(drive(log))
    assert "needs ROS_DOMAIN_ID" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--set hardware.enabled=true --robot ur5e", "needs --hardware"),
        ("--hardware", "add --robot"),
        ("--set teacher.provider=openai --set teacher.model=m", "teacher.provider does not go with mcp"),
        ("--set patch=p.py", "patch does not go with mcp"),
        ("--task lfit", "did you mean 'lift'"),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_served(capsys, flags, words):
    assert main(["mcp", *flags.split()]) == 2
    assert words in capsys.readouterr().err


def test_a_client_of_two_arms_must_say_which_one_moves(tmp_path):
    async def drive():
        async with connected(tmp_path, "--task", "handover") as client:
            before = (await call(client, "start_episode"))["arms"]
            assert "left, right" in await refusal(client, "move_by", dz_m=0.02)
            after = (await call(client, "move_by", dz_m=0.02, arm="right"))["arms"]
            return [after[name]["tool_m"][2] - before[name]["tool_m"][2] for name in ("left", "right")]

    assert asyncio.run(drive()) == pytest.approx([0, 0.02], abs=0.001)
