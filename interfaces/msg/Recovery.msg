# The recovery moved to another rung.
# Mirrors arm_harness.harness.events.Recovery.
string rung  # correct, retry, earlier, exhausted, cleared
string fault
