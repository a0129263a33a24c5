# Exactly one of these is set.
MoveTo[<=1] move_to
MoveBy[<=1] move_by
RotateDown[<=1] rotate_down
Grip[<=1] grip
Hold[<=1] hold
