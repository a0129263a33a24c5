# One line of the workspace: a fact in Belief, a subgoal in Progress, or a recalled Experience.
# Mirrors arm_harness.teacher.request.Entry.
string part  # belief, progress, experience
string key
string text
float64[] position_m
float64 age_s
