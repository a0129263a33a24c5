# A moment that the teacher verified, to which the arm can move back.
# Mirrors arm_harness.teacher.request.Checkpoint.
int64 id
string stage
Pose tool
float64 width_m
