"""Code that commands the arm: the sandbox, the two doors, frozen programs, graphs and patches."""
