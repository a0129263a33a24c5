"""The episode loop and recovery."""
