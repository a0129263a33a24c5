"""The built-in student, a small behaviour-cloned network."""
