"""The 20 Hz generator, inverse kinematics, the limit gate and tracking."""
