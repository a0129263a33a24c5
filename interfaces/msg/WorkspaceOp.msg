# A use of the workspace, which costs a call. The teacher is then asked again.
# Mirrors arm_harness.teacher.replies.WorkspaceOp.
string op  # track, commit, recall, note
string key
string text
float64[] position_m
