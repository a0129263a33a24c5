# The commanded end of the motion so far, from which the next chunk continues.
int64 tick
ArmState[] arms
bool moving
