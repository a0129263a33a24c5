"""Trains the built-in student, from demonstrations and from the teacher's corrections."""
