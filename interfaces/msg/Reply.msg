# Exactly one of these is set.
Verdict[<=1] verdict
Primitives[<=1] primitives
ProgramReply[<=1] program_reply
Graph[<=1] graph
WorkspaceOp[<=1] workspace_op
