"""The student and the gateway in a network namespace of their own, reached only through a virtual cable."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from arm_harness.errors import BadInput
from arm_harness.ros import graph
from arm_harness.ros.graph import nodes_for_host
from arm_harness.run import run_episodes
from arm_harness.settings.load import load_settings

CUT_OFF = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
FAR = ("student", "teacher_gateway")


def why_not():
    if not (shutil.which("unshare") and shutil.which("ip")):
        return "needs unshare and ip"
    probe = [*CUT_OFF, "sh", "-c", "ip link add near type veth peer name far && mount -t tmpfs none /dev/shm"]
    done = subprocess.run(probe, capture_output=True, text=True, check=False)
    return f"namespaces are not permitted here: {done.stderr.strip()}" if done.returncode else ""


def test_an_episode_across_two_hosts_takes_the_same_path_as_on_one(tmp_path):
    reason = why_not()
    if reason:
        pytest.skip(reason)
    flags = {"task": "lift", "episodes": 1, "review": "always", "frozen": True, "store": f"{tmp_path}/store"}
    (local,) = run_episodes(load_settings(flags=flags | {"evidence.enabled": False}))
    specs = graph.nodes(load_settings(flags=flags | {"out": f"{tmp_path}/out"}))
    near = " & ".join(
        shlex.join(spec.command) for spec in specs if spec.name not in FAR
    )  # the arbiter is last
    far = " & ".join(shlex.join(spec.command) for spec in specs if spec.name in FAR)
    # Shared memory of its own for this host too, so that its killed nodes leave none behind.
    script = ["sh", Path(__file__).with_name("two_hosts.sh"), f"mount -t tmpfs none /dev/shm; {near}", far]
    environment = {
        "AMENT_PREFIX_PATH": sys.prefix,
        **os.environ,
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    }
    done = subprocess.run(
        [*CUT_OFF, *script], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, timeout=200, check=True
    )
    (summary,) = tmp_path.glob("out/*/summary.json")
    result = json.loads(summary.read_text())["result"]
    assert (result["trajectory_sha256"], result["teacher_calls"]) == (
        local.trajectory_sha256,
        local.teacher_calls,
    )
    (cable,) = json.loads(done.stdout.splitlines()[-1])
    assert cable["stats64"]["tx"]["bytes"] > 2 * local.teacher_calls * 3 * 224 * 224 * 3


def test_each_host_starts_the_nodes_that_it_names():
    hardware = load_settings(flags={"hardware.enabled": True})
    assert [spec.name for spec in nodes_for_host(hardware, "teacher_gateway, student")] == list(FAR)
    assert len(nodes_for_host(hardware, "")) == 4
    with pytest.raises(BadInput, match="did you mean 'teacher_gateway'"):
        nodes_for_host(hardware, "gateway")
    with pytest.raises(BadInput, match="nodes is for hardware"):
        nodes_for_host(load_settings(), "student")
