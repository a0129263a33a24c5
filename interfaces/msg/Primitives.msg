# A move by a model that drives the arm itself.
# Mirrors arm_harness.teacher.replies.Primitives.
Primitive[] primitives
string evidence
