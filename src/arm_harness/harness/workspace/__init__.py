"""What a teacher remembers between calls and between episodes."""
