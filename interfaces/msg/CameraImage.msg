# An upright picture with its calibration. Zero intrinsics mean that the camera is not calibrated.
string name
sensor_msgs/Image rgb  # rgb8
Matrix intrinsics
geometry_msgs/Pose base_from_camera  # the optical frame: x right, y down, z forward
Matrix depth_m  # empty, or one distance along z for each pixel
