"""What all nodes share: their base class, process, health and peers."""
