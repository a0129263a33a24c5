"""The review contract, the prompt, providers, usage and cost."""
