version: 1
name: insert
instruction: Pick up the red peg and seat it in the blue socket.
objects:
  - {name: peg, shape: cylinder, size_m: [0.03, 0.03, 0.07], colour: [0.85, 0.08, 0.08]}
  - {name: socket, shape: socket, size_m: [0.06, 0.06, 0.03], colour: [0.08, 0.2, 0.9]}
  - {name: distractor, shape: box, size_m: [0.04, 0.04, 0.04], colour: [0.08, 0.75, 0.12]}
goals:
  # The hole's diameter is the peg's plus the clearance.
  - {object: peg, relation: seated, target: socket, clearance_m: 0.003}
layout:
  x_m: [0.35, 0.60]
  y_m: [-0.175, 0.175]
  yaw_deg: 30
  gap_m: 0.06
budgets: {steps: 320, calls: 120}
demonstrations: 40
