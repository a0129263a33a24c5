# For arm-harness evolve: look for fewer teacher calls at equal success, in four thresholds and then a patch.
episodes: 16
evolve:
  cost: calls
  search: [settings, settings, settings, settings, patch]
  rounds: 1
  min_gain: 0.01
  validation_episodes: 30
  test_seed: 22000
  test_episodes: 50
