# Rows of actions, one a step. The controller runs `paths`, so its clients may leave `rows` and `space` empty.
Matrix rows
string space  # JSON: what the columns mean
ToolPath[] paths  # one for each arm, or none if the space is opaque
int64 id
string source  # student, correction, program, graph, hook
int64 observation_id
int64 start_tick
bool done
string unmade  # why the rows stop before a motion that was asked for
