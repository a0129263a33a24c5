version: 1
name: sort
instruction: Drop each cube into the bin of its colour, in the order red, green, blue, yellow.
objects:
  - {name: red_cube, shape: box, size_m: [0.035, 0.035, 0.035], colour: [0.85, 0.06, 0.06]}
  - {name: green_cube, shape: box, size_m: [0.035, 0.035, 0.035], colour: [0.06, 0.75, 0.08]}
  - {name: blue_cube, shape: box, size_m: [0.035, 0.035, 0.035], colour: [0.06, 0.15, 0.9]}
  - {name: yellow_cube, shape: box, size_m: [0.035, 0.035, 0.035], colour: [0.9, 0.85, 0.05]}
  - {name: distractor, shape: cylinder, size_m: [0.035, 0.035, 0.03], colour: [0.8, 0.06, 0.8]}
  - {name: red_bin, shape: bin, size_m: [0.08, 0.08, 0.09], colour: [0.9, 0.4, 0.4], x_m: [0.67, 0.69], y_m: [-0.2, 0.2]}
  - {name: green_bin, shape: bin, size_m: [0.08, 0.08, 0.09], colour: [0.4, 0.85, 0.42], x_m: [0.67, 0.69], y_m: [-0.2, 0.2]}
  - {name: blue_bin, shape: bin, size_m: [0.08, 0.08, 0.09], colour: [0.4, 0.5, 0.9], x_m: [0.67, 0.69], y_m: [-0.2, 0.2]}
  - {name: yellow_bin, shape: bin, size_m: [0.08, 0.08, 0.09], colour: [0.88, 0.9, 0.38], x_m: [0.67, 0.69], y_m: [-0.2, 0.2]}
goals:
  - {object: red_cube, relation: inside, target: red_bin}
  - {object: green_cube, relation: inside, target: green_bin}
  - {object: blue_cube, relation: inside, target: blue_bin}
  - {object: yellow_cube, relation: inside, target: yellow_bin}
layout:
  x_m: [0.29, 0.54]
  y_m: [-0.175, 0.175]
  yaw_deg: 30
  gap_m: 0.055
budgets: {steps: 1780, calls: 400}
demonstrations: 8
