"""LeRobot's own code loads our export and trains on it, and its checkpoint then runs as our student."""

import json
import subprocess
from pathlib import Path

import pytest

from arm_harness.cli.main import main

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

SMALL_ACT = {
    "policy.type": "act",
    "policy.device": "cpu",
    "policy.push_to_hub": "false",
    "policy.pretrained_backbone_weights": "null",
    "policy.dim_model": 64,
    "policy.dim_feedforward": 128,
    "policy.n_encoder_layers": 1,
    "policy.use_vae": "false",
    "policy.chunk_size": 10,
    "policy.n_action_steps": 10,
    "dataset.repo_id": "local/data",
    "dataset.root": "data",
    "dataset.video_backend": "pyav",
    "output_dir": "act",
    "policy.dropout": 0,
    "policy.optimizer_lr": 2e-3,
    "batch_size": 8,
    "num_workers": 0,
}
WORLDS = {
    "so101": "--robot so101 --task lift --transport local",
    "metaworld": "--env metaworld:drawer-open --set envs.demonstrations=1 --set envs.image_px=64",
}
NUDGER = f"{Path(__file__).with_name('nudger.py')}:Nudger"
TEACHERS = {"so101": ["--set=teacher.provider=python", f"--set=teacher.model={NUDGER}"], "metaworld": []}
# On our arm the limit gate refuses a policy that has not learned to start from where the arm is.
ONE_CAMERA = {
    "observation.state": {"type": "STATE", "shape": [6]},
    "observation.images.wrist": {"type": "VISUAL", "shape": [3, 32, 32]},
}
TRAINING = {
    "so101": {"steps": 200, "policy.input_features": json.dumps(ONE_CAMERA)},
    "metaworld": {"steps": 5},
}


@pytest.mark.parametrize("world", WORLDS)
def test_a_policy_that_lerobot_trained_on_our_export_runs_an_episode(
    world, lerobot_python, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    python = f"--set=lerobot.python={lerobot_python}"
    sim = ["sim", *WORLDS[world].split(), "--episodes=1", "--seed=100", "--json"]
    assert main([*sim, "--review=always", *TEACHERS[world]]) == 0
    taught = json.loads(capfd.readouterr().out)
    assert main(["export", "lerobot", "runs/episodes", "--out=data", "--image-px=32", python]) == 0
    info = json.loads(Path("data/meta/info.json").read_text())
    assert (info["codebase_version"], info["total_episodes"]) == ("v3.0", 1)
    assert info["total_frames"] >= taught["steps"]
    assert 0 < json.loads(Path("data/meta/stats.json").read_text())["is_correction"]["mean"][0] < 1

    flags = [f"--{key}={value}" for key, value in (SMALL_ACT | TRAINING[world]).items()]
    subprocess.run([lerobot_python, "-m", "lerobot.scripts.lerobot_train", *flags], check=True, timeout=900)

    capfd.readouterr()
    student = ["--set=student.backend=lerobot", "--set=student.path=act", "--set=student.timeout_s=120"]
    untaught = [each.replace("envs.demonstrations=1", "envs.max_steps=50") for each in sim]
    assert main([*untaught, *student, python, "--review=interval:2"]) == 0
    episode = json.loads(capfd.readouterr().out)
    assert episode["error"] == ""
    assert episode["steps_by_source"]["student"] >= 10
    assert "student_sha256" in json.loads(Path(episode["dir"], "summary.json").read_text())["identity"]
