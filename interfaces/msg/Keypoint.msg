# Where the student's own front end believes that an object is, in the base frame.
# Mirrors arm_harness.student.contract.Keypoint.
string name
float64 x_m
float64 y_m
float64 z_m
