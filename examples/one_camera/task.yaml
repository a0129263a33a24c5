# With no goals, the simulator does not score an episode. Only the teacher judges it.
name: pick_up_the_can
instruction: Pick up the red can.
objects:
  - {name: can, shape: cylinder, size_m: [0.04, 0.04, 0.06], colour: [0.85, 0.08, 0.08]}
budgets: {steps: 400, calls: 60}
