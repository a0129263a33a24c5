"""Our wire format and padding, against the real `openpi-client`."""

import subprocess

import numpy as np

from other_pythons import openpi_python
from student.policy_server import PolicyServer
from teacher.sample_requests import observation

REFERENCE = """
import sys
import numpy as np
from openpi_client import image_tools, msgpack_numpy

frame = sys.stdin.buffer.read()
heard = msgpack_numpy.unpackb(frame)
assert msgpack_numpy.packb(heard) == frame
assert heard["prompt"].startswith("Put the green cube")
assert heard["observation/joint_position"].shape == (7,)
padded = image_tools.resize_with_pad(np.full((370, 640, 3), 100, np.uint8), 224, 224)
ours = heard["observation/wrist_image_left"]
assert ours.dtype == padded.dtype and np.array_equal(ours.any(axis=2), padded.any(axis=2))
actions = np.zeros((8, 15), np.float32).T
actions[:, :7] = heard["observation/joint_position"]
reply = {"actions": actions, "server_timing": {"infer_ms": np.float32(3)}}
sys.stdout.buffer.write(msgpack_numpy.packb(reply))
"""


def test_the_real_codec_reads_our_request_and_we_read_its_reply():
    python = openpi_python()

    def answer(_):
        command = [python, "-I", "-c", REFERENCE]
        done = subprocess.run(command, input=server.frames[-1], capture_output=True, timeout=100, check=False)
        return done.stderr.decode() if done.returncode else done.stdout

    seen = observation(640, 370)
    with PolicyServer(answer) as server:
        action = server.student("droid", timeout_s=120).infer(seen)
    assert np.allclose(action.offsets[-1], 8 * 0.2 * 0.25 * seen.arm.joints_rad)
