"""An arm's profile, URDF, kinematics and collision shapes."""
