"""What `arm-harness serve` adds to a released chunk, with two 224 px pictures and recording on.

The client, the server and a policy that answers at once are three processes on loopback. The server runs
`--review learned`, and first learns from a teacher that approves everything. Each request then goes to
the policy both directly and through the server, and only those that were not reviewed are counted.

    python bench/serve_latency.py
"""

import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil
from websockets.sync.client import ClientConnection, connect
from websockets.sync.server import ServerConnection, serve

from arm_harness.evidence.reader import Recording
from arm_harness.harness.events import Decision
from arm_harness.student.openpi import pack, unpack
from arm_harness.teacher.replies import Verdict
from arm_harness.teacher.request import Request

TARGET_MS = 3.0
LEARNING_EPISODES = 8
TIMED_EPISODES = 8
CHUNKS = 25
PAUSES_S = {"the world steps for 20 ms between requests": 0.02, "requests back to back": 0.0}


class Approver:
    def answer(self, request: Request) -> Verdict:
        return Verdict("reach", False, "ok", True, "Fine.", "approve")


def run_policy(ports: "multiprocessing.Queue[int]") -> None:
    def talk(connection: ServerConnection) -> None:
        connection.send(pack({}))
        for frame in connection:
            step = unpack(frame)["observation/state"][1]
            connection.send(pack({"actions": np.tile([0.1, 0.2 + step, 0, 0, 0, 0.02, -1], (10, 1))}))

    with serve(talk, "127.0.0.1", 0, compression=None, max_size=None) as server:
        ports.put(server.socket.getsockname()[1])
        server.serve_forever()


def request(rng: np.random.Generator, scene: np.ndarray, chunk: int) -> bytes:
    """The pictures have a camera's noise, so that they are as hard to compress as real ones."""
    pictures = scene + rng.integers(0, 8, (2, *scene.shape), dtype=np.uint8)
    state = [-0.2 + rng.normal(0, 0.002), 0.006 * chunk, 1.1, np.pi, 0, 0, 0.04, -0.04]
    return pack(
        {
            "observation/image": pictures[0],
            "observation/wrist_image": pictures[1],
            "observation/state": np.array(state),
            "prompt": "reach",
        }
    )


def round_trip_ms(connection: ClientConnection, frame: bytes) -> float:
    started = time.perf_counter()
    connection.send(frame)
    assert isinstance(connection.recv(30), bytes)
    return (time.perf_counter() - started) * 1000


def episode(
    server: "subprocess.Popen[str]", sockets: list[ClientConnection], seed: int, pause_s: float
) -> np.ndarray:
    """Each released chunk's direct and served round trip."""
    rng = np.random.default_rng(seed)
    scene = cv2.resize(np.random.default_rng(0).integers(0, 240, (12, 12, 3), dtype=np.uint8), (224, 224))
    frames = [request(rng, scene, chunk) for chunk in range(CHUNKS)]
    times_ms = np.zeros((CHUNKS, 2))
    for column, connection in enumerate(sockets):
        for row, frame in enumerate(frames):
            times_ms[row, column] = round_trip_ms(connection, frame)
            time.sleep(pause_s)
    round_trip_ms(sockets[1], pack({"episode_end": {"success": True}}))
    assert server.stdout is not None
    events = Recording.open(Path(json.loads(server.stdout.readline())["dir"])).events()
    return times_ms[[event.route == "release" for event in events if isinstance(event, Decision)]]


def measure(upstream: str, folder: str, more: list[str]) -> None:
    command = [sys.executable, "-m", "arm_harness", "serve", "--upstream", upstream, "--port", "0", "--json"]
    command += ["--store", f"{folder}/store", "--out", f"{folder}/out", *more]
    command += ["--set", "teacher.provider=python", "--set", f"teacher.model={__file__}:Approver"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            (url,) = re.findall(r"ws://[\d.:]+", server.stderr.readline())
            with connect(upstream, compression=None) as direct, connect(url, compression=None) as served:
                direct.recv(), served.recv()
                report(server, [direct, served])
        finally:
            server.terminate()


def report(server: "subprocess.Popen[str]", sockets: list[ClientConnection]) -> None:
    seeds = iter(range(10_000))
    for _ in range(LEARNING_EPISODES):
        episode(server, sockets, next(seeds), 0.0)
    for label, pause_s in PAUSES_S.items():
        cpu_s = sum(psutil.Process(server.pid).cpu_times()[:2])
        times_ms = np.vstack([episode(server, sockets, next(seeds), pause_s) for _ in range(TIMED_EPISODES)])
        cpu_ms = (sum(psutil.Process(server.pid).cpu_times()[:2]) - cpu_s) * 1000 / (TIMED_EPISODES * CHUNKS)
        direct_ms = np.median(times_ms[:, 0])
        median_ms, p95_ms = np.percentile(times_ms[:, 1], [50, 95]) - direct_ms
        print(
            f"  {label}: {len(times_ms)} released chunks, direct {direct_ms:.2f} ms, "
            f"added {median_ms:.2f} ms (target {TARGET_MS:g}; 95th percentile {p95_ms:.2f}); "
            f"the server's CPU for everything, reviews too, {cpu_ms:.1f} ms a chunk"
        )


def main() -> None:
    ports: multiprocessing.Queue[int] = multiprocessing.Queue()
    multiprocessing.Process(target=run_policy, args=(ports,), daemon=True).start()
    upstream = f"ws://127.0.0.1:{ports.get(timeout=60)}"
    for label, more in {"no profile": [], "profile libero": ["--set", "student.profile=libero"]}.items():
        print(label)
        with tempfile.TemporaryDirectory() as folder:
            measure(upstream, folder, more)


if __name__ == "__main__":
    main()
