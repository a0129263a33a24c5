"""Runs many episodes at once, in local processes or on a Ray cluster."""
