"""What a teacher remembers: Belief and Progress in an episode, and Experience between episodes."""
