"""The values that cross boundaries, and the errors."""
