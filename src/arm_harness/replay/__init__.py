"""Runs recorded episodes again: to check them, to film them, and to export their steps."""
