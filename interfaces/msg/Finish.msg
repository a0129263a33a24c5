# End the episode. `success` is a claim, stored apart from the measured outcome.
# Mirrors arm_harness.control.primitives.Finish.
bool success
string note
