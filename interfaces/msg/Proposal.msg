# Mirrors arm_harness.harness.events.Proposal.
Chunk chunk
