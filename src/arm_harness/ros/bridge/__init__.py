"""The parts of the MuJoCo bridge, which behaves as a ros2_control driver does."""
