"""The benchmark: its protocol, its statistics and its report."""
