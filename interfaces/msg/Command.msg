# A chunk goes to the controller, and why it may.
# Mirrors arm_harness.harness.events.Command.
Chunk chunk
string basis  # released, approved, corrected, reused, driven, hooked
