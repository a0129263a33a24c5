"""Where episodes happen: our own simulator, and foreign worlds."""
