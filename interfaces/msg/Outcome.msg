# The simulator's verdict or the operator's. `irreversible` names what could not be undone.
# Mirrors arm_harness.harness.parts.Outcome.
bool success
string[] irreversible
string disturbance
string detail
