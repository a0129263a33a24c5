# A proposal at 20 Hz. Row i of `offsets` leads from the chunk's start to waypoint i.
Matrix offsets
float64[] widths_m
bool done
string space  # tool, joint
string keypoints  # JSON: a list of {"name", "x_m", "y_m", "z_m"}, or empty
Matrix rows  # in place of `offsets` and `widths_m`, for several arms or a foreign world
