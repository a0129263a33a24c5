"""Recording, replay and reports."""
