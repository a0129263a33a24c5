"""Simulators that other people wrote, each in a Python environment of its own."""
