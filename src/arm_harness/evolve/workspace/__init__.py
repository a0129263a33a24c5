"""Trains the policy that chooses the workspace's operations."""
