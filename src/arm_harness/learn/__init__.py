"""Student training, patch search and GRPO."""
