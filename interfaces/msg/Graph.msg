# A verdict, with what to do for the rest of its stage.
# Mirrors arm_harness.teacher.replies.Graph.
Verdict verdict
Node[] nodes
