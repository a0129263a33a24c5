"""Trains the built-in student and the workspace policy."""
