# One waypoint a tick in the base frame: (N, 3) positions, (N, 4) quaternions, (N,) gripper widths.
# Mirrors arm_harness.control.chunk.Chunk.
int64 id
string source  # student, correction, program, graph, hook
int64 observation_id
int64 start_tick
Matrix positions_m
Matrix quats
float64[] widths_m
Matrix joints_rad
bool done
