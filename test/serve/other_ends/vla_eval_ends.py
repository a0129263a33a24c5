"""The reach task as a vla-eval benchmark. Run as a program, this is a stock model server for it."""

import sys

from reach import INSTRUCTION, MAX_STEPS, Reach, chunk_for
from vla_eval.benchmarks.base import StepBenchmark, StepResult
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve


class ReachBenchmark(StepBenchmark):
    def __init__(self):
        super().__init__()
        self._world = Reach()

    def get_tasks(self):
        return [{"name": INSTRUCTION}]

    def reset(self, task):
        return self._world.reset(task["episode_idx"])

    def step(self, action):
        state, success = self._world.step(action["actions"])
        return StepResult(obs=state, reward=float(success), done=success, info={})

    def make_obs(self, raw_obs, task):
        return {
            "images": {"corner": self._world.picture()},
            "states": raw_obs,
            "task_description": task["name"],
        }

    def get_step_result(self, step_result):
        return {"success": step_result.done}

    def get_metadata(self):
        return {"max_steps": MAX_STEPS}


class ReachServer(PredictModelServer):
    def predict(self, obs, ctx):
        assert obs["images"]["corner"].shape == (96, 96, 3)
        return {"actions": chunk_for(obs["states"])}


if __name__ == "__main__":
    serve(ReachServer(chunk_size=5), host="127.0.0.1", port=int(sys.argv[1]))
