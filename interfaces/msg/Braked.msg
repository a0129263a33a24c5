# Mirrors arm_harness.harness.events.Braked.
Receipt receipt
