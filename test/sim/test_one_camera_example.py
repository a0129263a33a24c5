"""The shipped example: one uncalibrated camera, the user's own policy, and a model as the teacher."""

from pathlib import Path

from arm_harness.run.local import local_parts
from arm_harness.run.runner import Runner
from arm_harness.run.setup import Setup
from arm_harness.settings.load import load_settings
from teacher.provider_server import ProviderServer, Says, reply_text
from teacher.sample_requests import APPROVAL


def test_it_lifts_the_can_under_a_models_review_and_is_unscored(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    flags = {"store": str(tmp_path / "store"), "out": str(tmp_path / "out"), "transport": "local"}
    with ProviderServer(Says(reply_text(APPROVAL))) as server:
        flags |= server.settings("openai-compatible")
        setup = Setup.load(load_settings(Path("examples/one_camera/run.yaml"), flags=flags))
        with local_parts(setup) as parts:
            result = Runner(setup, parts).run(seed=100)
            can_m = parts.world.truth.placements()["can"].position_m
    assert (result.success, result.end_reason, result.error) == (None, "finished", "")
    assert can_m[2] > 0.1
    assert result.teacher_calls == len(server.heard) > 0
    assert "webcam" in server.heard[0].text and len(server.heard[0].pictures) == 1
