"""Behaviour cloning: fits the student's network to samples, with JAX on the CPU."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from arm_harness.evolve.student.samples import Sample
from arm_harness.evolve.student.weights import HIDDEN, KNOT_OUTPUTS, KNOTS, UNITS, Layers, basis, output_count

UPDATES = 12_000
LEARNING_RATE = 2e-3
REFIT_UPDATES = 2_000
REFIT_LEARNING_RATE = 1e-3
BATCH = 128
FEATURE_NOISE = 0.02
MOVE_WEIGHTS = np.array([1, 1, 1, 0.3])
"""Of a miss in x, y, z and heading."""


class _Samples(NamedTuple):
    """Each of a Sample's fields as one array, with the moves in the network's units."""

    features: Any
    goals: Any
    moves: Any
    shut: Any
    done: Any


def fit(samples: Sequence[Sample], seed: int = 0, updates: int = UPDATES) -> Layers:
    """From random weights."""
    rng = np.random.default_rng(seed)
    sizes = (samples[0].features.shape[1], *HIDDEN, output_count(len(samples[0].moves)))
    layers = [
        (rng.normal(size=(inputs, outputs)) / np.sqrt(inputs), np.zeros(outputs))
        for inputs, outputs in pairwise(sizes)
    ]
    return _descend(layers, samples, seed=seed, updates=updates, rate=LEARNING_RATE)


def refit(layers: Layers, samples: Sequence[Sample], seed: int = 0, updates: int = REFIT_UPDATES) -> Layers:
    """From a trained student's weights."""
    return _descend(layers, samples, seed=seed, updates=updates, rate=REFIT_LEARNING_RATE)


def _descend(start: Layers, samples: Sequence[Sample], *, seed: int, updates: int, rate: float) -> Layers:
    data = _Samples(
        features=jnp.array(np.array([each.features for each in samples])),
        goals=jnp.array(np.array([each.goal for each in samples])),
        moves=jnp.array(np.array([each.moves / UNITS for each in samples])),
        shut=jnp.array(np.array([each.shut for each in samples], dtype=float)),
        done=jnp.array(np.array([each.done for each in samples], dtype=float)),
    )
    schedule = optax.warmup_cosine_decay_schedule(0.0, rate, warmup_steps=updates // 20, decay_steps=updates)
    optimiser = optax.adamw(schedule, weight_decay=0.05)

    def update(carry: Any, key: Any) -> tuple[Any, None]:
        layers, state = carry
        changes, state = optimiser.update(jax.grad(_batch_loss)(layers, data, key), state, layers)
        return (optax.apply_updates(layers, changes), state), None

    layers = jax.tree.map(jnp.asarray, start)
    keys = jax.random.split(jax.random.key(seed), updates)
    (layers, _), _ = jax.lax.scan(update, (layers, optimiser.init(layers)), keys)
    return [(np.asarray(weights), np.asarray(biases)) for weights, biases in layers]


def _batch_loss(layers: Any, data: _Samples, key: Any) -> Any:
    pick_key, goal_key, noise_key = jax.random.split(key, 3)
    logistic = optax.sigmoid_binary_cross_entropy
    picked = jax.random.randint(pick_key, (BATCH,), 0, len(data.goals))

    # The goal being worked on gives the chunk, and is not met.
    rows = data.features[picked, data.goals[picked]]
    outputs = _forward(layers, rows + FEATURE_NOISE * jax.random.normal(noise_key, rows.shape))
    knots = outputs[:, :KNOT_OUTPUTS].reshape(BATCH, KNOTS, -1)
    misses = jnp.einsum("sk,bkd->bsd", basis(data.moves.shape[1]), knots) - data.moves[picked]

    # Every goal before it is met.
    few = picked[: BATCH // 4]
    earlier = jax.random.randint(goal_key, few.shape, 0, jnp.maximum(data.goals[few], 1))
    earlier_met = _forward(layers, data.features[few, earlier])[:, -1]

    return (
        (jnp.sqrt(misses**2 + 0.01) * MOVE_WEIGHTS).mean()
        + logistic(outputs[:, KNOT_OUTPUTS:-2], data.shut[picked]).mean()
        + logistic(outputs[:, -2], data.done[picked]).mean()
        + logistic(outputs[:, -1], 0.0).mean()
        + logistic(earlier_met, earlier < data.goals[few]).mean()
    )


def _forward(layers: Any, rows: Any) -> Any:
    for weights, biases in layers[:-1]:
        rows = jax.nn.relu(rows @ weights + biases)
    weights, biases = layers[-1]
    return rows @ weights + biases
