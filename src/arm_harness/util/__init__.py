"""Files, randomness and other small tools that know nothing of robots."""
