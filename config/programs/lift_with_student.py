# The student finds and grasps the cup; the program checks the grasp, retries, and lifts.
#   arm-harness sim --task lift --program config/programs/lift_with_student.py
OPEN_M = pose().width_m

for _attempt in range(2):
    for _chunk in range(12):
        delegate(1)
        if pose().width_m < OPEN_M - 0.005:
            break
    if 0.055 < grip(0).width_m < 0.065:
        move_by(dz_m=0.11)
        finish()
    grip(OPEN_M)
    move_by(dz_m=0.06)
finish(False, "the cup was never grasped")
