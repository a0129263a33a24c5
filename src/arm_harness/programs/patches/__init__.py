"""Sandboxed hooks that a patch puts around the student."""
