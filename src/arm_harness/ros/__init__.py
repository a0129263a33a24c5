"""The nodes, one a file, and the clients that plug them into the episode loop."""
