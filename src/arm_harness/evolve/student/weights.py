"""The built-in student's network: its shape, and its ONNX file.

One small network runs on each goal's features. It says whether that goal is met and what to do about it;
the first unmet goal's chunk is the proposal. Velocities are predicted at a few knots, so chunks are smooth.
A row of its output holds the knots, the gripper at each step, "the task is done" and "this goal is met".
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
import onnx.parser

from arm_harness.evolve.student.samples import CRUISE_M, TURN_RAD
from arm_harness.geometry import Floats
from arm_harness.student.builtin.keypoints import FRONT_END_VERSION
from arm_harness.util.files import write_whole

Layers: TypeAlias = list[tuple[Floats, Floats]]
"""Each layer's weights and biases."""

HIDDEN = (160, 160, 160)
KNOTS = 4
UNITS = np.array([CRUISE_M, CRUISE_M, CRUISE_M, TURN_RAD])
KNOT_OUTPUTS = KNOTS * len(UNITS)

_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
student (float[goals, {inputs}] features)
=> (float[{steps}, 4] moves, float[{steps}] shut, float[1] done, int64[1] goal) {{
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


@dataclass(frozen=True, eq=False)
class Weights:
    """A student, with how many demonstrations it had and on which robot. Older files say neither."""

    layers: Layers
    demonstrations: int | None = None
    robot: str | None = None

    @property
    def chunk_steps(self) -> int:
        _, last_biases = self.layers[-1]
        return len(last_biases) - KNOT_OUTPUTS - 2

    @staticmethod
    def load(path: Path) -> "Weights":
        """From a file that `NetworkPolicy` accepts."""
        model = onnx.load(path, format="protobuf", load_external_data=False)
        arrays = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
        notes = {each.key: each.value for each in model.metadata_props}
        return Weights(
            layers=[(arrays[f"w{index}"], arrays[f"b{index}"]) for index in range(len(HIDDEN) + 1)],
            demonstrations=int(notes["demonstrations"]) if "demonstrations" in notes else None,
            robot=notes.get("robot"),
        )

    def save(self, path: Path) -> None:
        steps = self.chunk_steps
        first_weights, _ = self.layers[0]
        model = onnx.parser.parse_model(_GRAPH.format(inputs=len(first_weights), steps=steps))
        floats = {"basis": basis(steps), "units": UNITS, "zero": np.zeros(1)}
        for index, (weights, biases) in enumerate(self.layers):
            floats |= {f"w{index}": weights, f"b{index}": biases}
        shapes = {
            "split_met": (KNOT_OUTPUTS + steps + 1, 1),
            "split_action": (KNOT_OUTPUTS, steps, 1),
            "by_knot": (KNOTS, len(UNITS)),
            "flat": (-1,),
        }
        constants = model.graph.initializer
        for name, values in floats.items():
            constants.append(onnx.numpy_helper.from_array(np.asarray(values, dtype=np.float32), name))
        for name, shape in shapes.items():
            constants.append(onnx.numpy_helper.from_array(np.asarray(shape, dtype=np.int64), name))
        notes = {"front_end": FRONT_END_VERSION, "demonstrations": self.demonstrations, "robot": self.robot}
        onnx.helper.set_model_props(model, {key: str(note) for key, note in notes.items() if note})
        onnx.checker.check_model(model)
        write_whole(path, model.SerializeToString())


def output_count(chunk_steps: int) -> int:
    return KNOT_OUTPUTS + chunk_steps + 2


def basis(steps: int) -> Floats:
    """(steps, knots): from velocities at the knots to the offset at each step."""
    knots = np.linspace(0, steps - 1, KNOTS)
    velocities = [np.interp(np.arange(steps), knots, one_knot) for one_knot in np.eye(KNOTS)]
    return np.cumsum(np.stack(velocities, axis=1), axis=0)
