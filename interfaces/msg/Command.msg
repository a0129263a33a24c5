# A chunk goes to the controller, and why it may.
Chunk chunk
string basis  # released, approved, corrected, reused, driven, hooked
int64 cut_steps  # of the end of its motion, which will not run
