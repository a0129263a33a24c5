"""Refuses a job whose optional libraries are not installed, before the job begins."""

from importlib.util import find_spec

from arm_harness.errors import BadInput

MODULES = {
    "bench": ("matplotlib",),
    "mcp": ("mcp",),
    "ray": ("ray",),
    "train": ("jax", "matplotlib", "onnx", "optax"),
    "trl": ("datasets", "torch", "transformers", "trl"),
    "video": ("av", "matplotlib"),
}
"""What each extra in pyproject.toml brings."""


def require_extra(extra: str, job: str) -> None:
    missing = [module for module in MODULES[extra] if find_spec(module) is None]
    if missing:
        raise BadInput(f"{job} needs {', '.join(missing)}; install this package with its [{extra}] extra")
