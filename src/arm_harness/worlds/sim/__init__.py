"""The MuJoCo scene, its servos and cameras, and success checks."""
