"""Decides which chunks to review. It knows no robot and no task."""
