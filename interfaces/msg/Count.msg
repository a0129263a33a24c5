# Mirrors arm_harness.harness.events.Count.
string name
int64 count
