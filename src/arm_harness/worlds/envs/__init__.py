"""Worlds that we did not write: Meta-World and any Gymnasium environment, each in a process of its own."""
