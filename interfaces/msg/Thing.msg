# An object, with its full extents when upright and its colour as red, green, blue from 0 to 1.
# Mirrors arm_harness.brief.Thing.
string name
string shape  # box, cylinder, cup, bin, socket, pad
float64[] size_m
float64[] colour
bool fixed
