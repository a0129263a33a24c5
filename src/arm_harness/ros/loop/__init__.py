"""Plugs the other nodes, the cameras and the operator into the episode loop."""
