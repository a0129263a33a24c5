# `thing` is lifted by `height_m`, or is on, inside or seated in `target`. Goals come in order.
# Mirrors arm_harness.brief.Goal.
string thing
string relation  # lifted, on, inside, seated
string target
float64 height_m
float64 clearance_m
