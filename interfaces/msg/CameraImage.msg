# An upright (height, width, 3) RGB picture with its calibration.
# Mirrors arm_harness.observation.CameraImage.
string name
Pixels rgb
Matrix intrinsics
Pose base_from_camera
