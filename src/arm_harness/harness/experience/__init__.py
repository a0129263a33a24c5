"""Shows, exports and imports all that a store holds: the arbiter's experience and the workspace's lessons."""
