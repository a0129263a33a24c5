"""Programs that drive the arm, written by a model or a person, and their frozen copies."""
