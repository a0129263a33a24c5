"""The harness as a policy server, between a client and its policy."""
