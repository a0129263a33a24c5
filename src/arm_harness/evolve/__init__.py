"""The search for patches and settings."""
