# The workspace is the box that the tool must stay in. The table is at z = 0.
# Mirrors arm_harness.brief.Brief.
string instruction
Thing[] things
Goal[] goals
float64 open_width_m
float64 speed_limit_m_s
float64[] workspace_low_m
float64[] workspace_high_m
