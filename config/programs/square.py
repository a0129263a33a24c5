# Traces a square in the air, then nods the gripper. It needs no object and solves no task.
#   arm-harness sim --program config/programs/square.py --episodes 1
start = move_to(0.45, 0.0, 0.2, yaw_rad=0.0)
for dx_m, dy_m in [(0.08, 0), (0, 0.08), (-0.08, 0), (0, -0.08)]:
    move_by(dx_m, dy_m, speed_m_s=0.2)
grip(0)
grip(start.width_m)
