"""The built-in teacher, which is rule-based vision."""
