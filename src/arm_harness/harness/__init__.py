"""The episode loop, review gates, trust, recovery and the experience store."""
