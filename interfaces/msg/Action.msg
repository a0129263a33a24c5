# A proposal at 20 Hz. Row i of `offsets` leads from the chunk's start to waypoint i.
# Mirrors arm_harness.student.contract.Action.
Matrix offsets
float64[] widths_m
bool done
string space  # tool, joint
Keypoint[] keypoints
