"""Runs a LeRobot checkpoint for the harness, with LeRobot's own loaders. They read JSON and safetensors."""

import json
from pathlib import Path
from typing import Any

import torch
from harness_wire import Unusable, serve
from huggingface_hub import snapshot_download
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot.utils.constants import HF_LEROBOT_HOME
from lerobot.utils.import_utils import register_third_party_plugins
from safetensors.numpy import load_file

ACTION_STATISTICS = ("action.min", "action.max", "action.mean", "action.q01", "action.q99")


class PolicyGuest:
    def open(self, name: str, device: str) -> dict[str, Any]:
        """Load it, and say what it takes and gives."""
        register_third_party_plugins()
        try:
            folder = _folder(name)
            self._load(folder, device)
        except Unusable:
            raise
        except Exception as error:
            raise Unusable(f"LeRobot cannot load {name}: {type(error).__name__}: {error}") from error
        config = self._policy.config
        return {
            "inputs": {key: list(feature.shape) for key, feature in config.input_features.items()},
            "columns": config.action_feature.shape[0],
            "rows": getattr(config, "n_action_steps", None),
            "largest_action": _largest_action(folder),
            "fps": _fps(folder),
        }

    def reset(self) -> None:
        # Some policies sample their actions, and a seed should repeat its episode.
        torch.manual_seed(0)
        for part in (self._policy, self._before, self._after):
            part.reset()

    def infer(self, inputs: dict[str, Any], task: str) -> Any:
        """The whole chunk, in the units of the training data."""
        with torch.inference_mode():
            batch = self._before(prepare_observation_for_inference(inputs, self._device, task))
            chunk = self._after(self._policy.predict_action_chunk(batch))
        return chunk[0].float().cpu().numpy()

    def _load(self, folder: Path, device: str) -> None:
        config = PreTrainedConfig.from_pretrained(folder)
        if config.n_obs_steps > 1:
            raise Unusable(
                f"this {config.type} policy needs the last {config.n_obs_steps} frames, "
                "but a student sees one frame for each chunk; train it with n_obs_steps=1"
            )
        if getattr(config, "temporal_ensemble_coeff", None) is not None:
            raise Unusable(
                f"this {config.type} policy sets temporal_ensemble_coeff, so its actions are blends of "
                "chunks; set that to null in config.json, and n_action_steps to the rows that should run"
            )
        config.device = device
        if hasattr(config, "pretrained_backbone_weights"):
            config.pretrained_backbone_weights = None  # Training began from these. They are not needed now.
        self._device = torch.device(device)
        self._policy = get_policy_class(config.type).from_pretrained(folder, config=config)
        self._before, self._after = make_pre_post_processors(
            config, str(folder), preprocessor_overrides={"device_processor": {"device": device}}
        )


def _folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:
        raise Unusable(f"{name} is not a folder, and the hub did not give it: {error}") from error


def _largest_action(folder: Path) -> Any:
    """For each column, the largest size that the saved statistics show. None if there are none."""
    for path in sorted(folder.glob("policy_postprocessor*.safetensors")):
        saved = load_file(path)
        sizes = [abs(saved[key]).tolist() for key in saved if key in ACTION_STATISTICS]
        if sizes:
            return [max(column) for column in zip(*sizes, strict=True)]
    return None


def _fps(folder: Path) -> float | None:
    try:
        dataset = json.loads((folder / "train_config.json").read_bytes())["dataset"]
        root = Path(dataset["root"] or HF_LEROBOT_HOME / dataset["repo_id"])
        return float(json.loads((root / "meta" / "info.json").read_bytes())["fps"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


if __name__ == "__main__":
    serve(PolicyGuest())
