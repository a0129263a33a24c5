"""Lets a Model Context Protocol client drive the arm. The client takes the seat of a teacher that drives."""
