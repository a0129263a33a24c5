"""Improves what runs around the models: the search for patches and settings, and training."""
