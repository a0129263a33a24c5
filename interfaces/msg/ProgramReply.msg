# A short program over the primitives.
# Mirrors arm_harness.teacher.replies.ProgramReply.
string source
string evidence
