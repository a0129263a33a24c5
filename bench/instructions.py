"""Ten instructions of ten episodes each behind `serve`, with and without carry-over, learning included.

The client runs Meta-World and speaks openpi's wire through a socket, with no pictures. The policy is each
task's cloned student, and the teacher is Meta-World's scripted expert, which is privileged.
"""

import argparse
import tempfile
import threading
from contextlib import ExitStack
from queue import SimpleQueue

from websockets.sync.client import connect

from arm_harness.benchmark.plan import OTHER_ENVS, TUNING_ENVS
from arm_harness.serve.server import PolicyServer
from arm_harness.settings.envs import EnvSettings
from arm_harness.settings.load import load_settings
from arm_harness.student import openpi
from arm_harness.views.tables import Table
from arm_harness.worlds.envs.cloning import cached_student
from arm_harness.worlds.envs.expert import Expert
from arm_harness.worlds.envs.student import ClonedStudent
from arm_harness.worlds.envs.world import open_world

EPISODES = 10
WORDINGS = [
    f"{verb} the puck to the {place}"
    for verb in ("move", "carry", "bring", "take", "lift")
    for place in ("goal", "marker")
]
SUITES = {
    "wordings": dict.fromkeys(WORDINGS, "metaworld:pick-place"),
    "tasks": {env.partition(":")[2].replace("-", " "): env for env in TUNING_ENVS + OTHER_ENVS},
}
"""Each instruction with its world."""
METHODS = {
    "always": {"review": "always"},
    "learned": {},
    "learned, no carry-over": {"trust.carry_over": False},
}


class Models:
    """The server's policy and its teacher, for the world that the client is running."""

    def enter(self, world):
        self.student, self.expert = ClonedStudent.load(cached_student(world, None)), Expert(world)

    def reset(self):
        pass

    def infer(self, request):
        return {"actions": self.student.rows(request["state"])}

    def answer(self, request):
        return self.expert.answer(request)


MODELS = Models()


def play(socket, world, instruction, seed):
    def ask(request):
        socket.send(openpi.pack(request))
        return openpi.unpack(socket.recv())

    world.reset(seed)
    while not (world.latest and world.latest.ended):
        world.step(ask({"state": world.state, "prompt": instruction})["actions"])
    ask({"episode_end": {"success": bool(world.latest.success)}})


def run(suite, worlds, changes, first_seed):
    """Every method starts from an empty store, and meets the same layouts."""
    flags = {"student.backend": "python", "student.path": f"{__name__}:MODELS", "simulated": True}
    flags |= {"teacher.provider": "python", "teacher.model": f"{__name__}:MODELS"}
    flags |= {"serve.port": 0, "evidence.enabled": False}
    reports, results = SimpleQueue(), []
    with tempfile.TemporaryDirectory() as store:
        server = PolicyServer(
            load_settings(flags=flags | changes | {"store": store}), report=reports.put, say=len
        )
        threading.Thread(target=server.run, daemon=True).start()
        with connect(server.url, compression=None) as socket:
            socket.recv()
            socket.send(openpi.pack({"episode_end": {"success": None}}))  # We mark where episodes end.
            socket.recv()
            for instruction, env in suite.items():
                MODELS.enter(worlds[env])
                for _ in range(EPISODES):
                    play(socket, worlds[env], instruction, first_seed + len(results))
                    results.append(reports.get())
                    assert not results[-1].error, results[-1].error
        server.stop()
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES), help=" or ".join(SUITES))
    parser.add_argument("--first-seed", type=int, default=20_000)
    given = parser.parse_args()
    for name in given.suites:
        with ExitStack() as stack:
            worlds = {
                env: stack.enter_context(open_world(env, EnvSettings())) for env in {*SUITES[name].values()}
            }
            runs = {
                label: run(SUITES[name], worlds, each, given.first_seed) for label, each in METHODS.items()
            }
        calls = {label: sum(each.teacher_calls for each in results) for label, results in runs.items()}
        rows = [
            {
                "method": label,
                "solved": sum(each.success for each in results),
                "calls an episode": calls[label] / len(results),
                "calls saved %": 100 * (1 - calls[label] / calls["always"]),
                "alarms": sum(bool(each.change) for each in results),
            }
            for label, results in runs.items()
        ]
        print(Table(f"Ten {name}, of {EPISODES} episodes each", rows), flush=True)


if __name__ == "__main__":
    main()
