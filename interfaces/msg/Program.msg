# Run a short program over the other primitives.
# Mirrors arm_harness.control.primitives.Program.
string source
