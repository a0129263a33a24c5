"""Behaviour cloning: fits the student network with JAX on the CPU, and writes it as ONNX.

One small network runs on each goal's features. It says whether that goal is met and what to do about it;
the first unmet goal's chunk is the proposal. Velocities are predicted at a few knots, so chunks are smooth.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnx.parser
import optax

from arm_harness.core.geometry import Floats
from arm_harness.learn.demonstrator import CRUISE_M, TURN_RAD, Sample
from arm_harness.tabletop.student.keypoints import FRONT_END_VERSION
from arm_harness.util.files import write_whole

HIDDEN = (160, 160, 160)
UPDATES = 12_000
BATCH = 128
KNOTS = 4
UNITS = np.array([CRUISE_M, CRUISE_M, CRUISE_M, TURN_RAD])

_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
student (float[goals, {inputs}] features) => (float[{steps}, 4] moves, float[{steps}] shut, float[1] done) {{
    a0 = Gemm(features, w0, b0)
    h0 = Relu(a0)
    a1 = Gemm(h0, w1, b1)
    h1 = Relu(a1)
    a2 = Gemm(h1, w2, b2)
    h2 = Relu(a2)
    rows = Gemm(h2, w3, b3)
    actions, met = Split<axis = 1>(rows, split_met)
    passed = Greater(met, zero)
    passed_count = Cast<to = 1>(passed)
    goal = ArgMin<axis = 0, keepdims = 0>(passed_count)
    chosen = Gather(actions, goal)
    action = Reshape(chosen, flat)
    knots, shut, done = Split(action, split_action)
    velocities = Reshape(knots, by_knot)
    sums = MatMul(basis, velocities)
    moves = Mul(sums, units)
}}
"""


def _basis(steps: int) -> Floats:
    """From velocities at the knots to the offset at each step."""
    at, knots = np.arange(steps), np.linspace(0, steps - 1, KNOTS)
    return np.cumsum(np.stack([np.interp(at, knots, row) for row in np.eye(KNOTS)], axis=1), axis=0)


def _forward(layers: Any, rows: Any) -> Any:
    for weight, bias in layers[:-1]:
        rows = jax.nn.relu(rows @ weight + bias)
    return rows @ layers[-1][0] + layers[-1][1]


def _loss(layers: Any, batch: Any, basis: Any) -> Any:
    active, moves, switches, other, other_met = batch
    out = _forward(layers, active)
    misses = jnp.einsum("sk,bkd->bsd", basis, out[:, : 4 * KNOTS].reshape(-1, KNOTS, 4)) - moves
    logistic = optax.sigmoid_binary_cross_entropy
    return (
        (jnp.sqrt(misses**2 + 0.01) * jnp.array([1, 1, 1, 0.3])).mean()
        + logistic(out[:, 4 * KNOTS : -2], switches[:, :-1]).mean()
        + logistic(out[:, -2], switches[:, -1]).mean()
        + logistic(out[:, -1], 0.0).mean()
        + logistic(_forward(layers, other)[:, -1], other_met).mean()
    )


def fit(samples: Sequence[Sample], seed: int = 0, updates: int = UPDATES) -> list[tuple[Floats, Floats]]:
    """Each layer's weights and biases."""
    rng = np.random.default_rng(seed)
    features = np.array([each.features for each in samples])
    goals = np.array([each.goal for each in samples])
    moves = np.array([each.action.offsets[:, [0, 1, 2, 5]] / UNITS for each in samples])
    switches = np.array([[*(each.action.widths_m == 0), each.action.done] for each in samples], dtype=float)
    count, _, inputs = features.shape
    steps = moves.shape[1]
    sizes = (inputs, *HIDDEN, 4 * KNOTS + steps + 2)
    layers = [(jnp.array(rng.normal(size=(a, b)) / np.sqrt(a)), jnp.zeros(b)) for a, b in pairwise(sizes)]
    schedule = optax.warmup_cosine_decay_schedule(0.0, 2e-3, updates // 20, updates)
    optimiser = optax.adamw(schedule, weight_decay=0.05)
    data = jax.tree.map(jnp.asarray, (features, goals, moves, switches, _basis(steps)))

    def update(carry: Any, key: Any) -> tuple[Any, None]:
        (layers, state), (features, goals, moves, switches, basis) = carry, data
        pick_key, goal_key, noise_key = jax.random.split(key, 3)
        pick = jax.random.randint(pick_key, (BATCH,), 0, count)
        few = pick[: BATCH // 4]
        other = jax.random.randint(goal_key, few.shape, 0, jnp.maximum(goals[few], 1))
        active = features[pick, goals[pick]] + 0.02 * jax.random.normal(noise_key, (BATCH, inputs))
        batch = (active, moves[pick], switches[pick], features[few, other], other < goals[few])
        changes, state = optimiser.update(jax.grad(_loss)(layers, batch, basis), state, layers)
        return (optax.apply_updates(layers, changes), state), None

    keys = jax.random.split(jax.random.key(seed), updates)
    (layers, _), _ = jax.lax.scan(update, (layers, optimiser.init(layers)), keys)
    return [(np.asarray(weight), np.asarray(bias)) for weight, bias in layers]


def save(layers: list[tuple[Floats, Floats]], path: Path) -> None:
    steps = len(layers[-1][1]) - 4 * KNOTS - 2
    model = onnx.parser.parse_model(_GRAPH.format(inputs=len(layers[0][0]), steps=steps))
    floats = {"basis": _basis(steps), "units": UNITS, "zero": np.zeros(1)}
    for index, (weight, bias) in enumerate(layers):
        floats |= {f"w{index}": weight, f"b{index}": bias}
    shapes = {
        "split_met": (4 * KNOTS + steps + 1, 1),
        "split_action": (4 * KNOTS, steps, 1),
        "by_knot": (KNOTS, 4),
        "flat": (-1,),
    }
    for values, kind in ((floats, np.float32), (shapes, np.int64)):
        for name, value in values.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value, dtype=kind), name))
    onnx.helper.set_model_props(model, {"front_end": str(FRONT_END_VERSION)})
    onnx.checker.check_model(model)
    write_whole(path, model.SerializeToString())
