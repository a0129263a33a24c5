"""The policy contract and its back ends."""
