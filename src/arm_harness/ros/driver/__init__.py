"""The controller's side of a ros2_control driver, and the arm behind our LeRobot driver."""
