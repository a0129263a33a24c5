# A decision made ahead of time. It is eligible when the nodes in `after` have run and its guards hold.
# Mirrors arm_harness.teacher.replies.Node.
string name
Guard[] guards
Motion[] action
string[] after
