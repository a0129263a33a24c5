"""Randomness keyed by seed, purpose and chunk, so that one draw never shifts another."""

import zlib

import numpy as np


def keyed_rng(seed: int, purpose: str, chunk: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), chunk])
