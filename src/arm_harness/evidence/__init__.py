"""Writes and reads the recordings of episodes."""
