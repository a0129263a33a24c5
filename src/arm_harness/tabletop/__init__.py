"""The shipped tasks' rule-based teacher and small student."""
