"""The fields of the standard ROS 2 Jazzy messages in a recording, so that writing one needs no ROS."""

from functools import cache

from arm_harness.evidence.cdr import SEPARATOR, MessageType

_HEADER = "std_msgs/Header header"
_FIELDS = {
    "builtin_interfaces/Time": "int32 sec, uint32 nanosec",
    "builtin_interfaces/Duration": "int32 sec, uint32 nanosec",
    "std_msgs/Header": "builtin_interfaces/Time stamp, string frame_id",
    "std_msgs/String": "string data",
    "std_msgs/ColorRGBA": "float32 r, float32 g, float32 b, float32 a",
    "geometry_msgs/Point": "float64 x, float64 y, float64 z",
    "geometry_msgs/Vector3": "float64 x, float64 y, float64 z",
    "geometry_msgs/Quaternion": "float64 x, float64 y, float64 z, float64 w",
    "geometry_msgs/Pose": "geometry_msgs/Point position, geometry_msgs/Quaternion orientation",
    "geometry_msgs/Transform": "geometry_msgs/Vector3 translation, geometry_msgs/Quaternion rotation",
    "geometry_msgs/TransformStamped": f"{_HEADER}, string child_frame_id, geometry_msgs/Transform transform",
    "tf2_msgs/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "sensor_msgs/JointState": f"{_HEADER}, string[] name, float64[] position, float64[] velocity, "
    "float64[] effort",
    "sensor_msgs/Image": f"{_HEADER}, uint32 height, uint32 width, string encoding, uint8 is_bigendian, "
    "uint32 step, uint8[] data",
    "sensor_msgs/CompressedImage": f"{_HEADER}, string format, uint8[] data",
    "sensor_msgs/RegionOfInterest": "uint32 x_offset, uint32 y_offset, uint32 height, uint32 width, "
    "bool do_rectify",
    "sensor_msgs/CameraInfo": f"{_HEADER}, uint32 height, uint32 width, string distortion_model, "
    "float64[] d, float64[9] k, float64[9] r, float64[12] p, uint32 binning_x, uint32 binning_y, "
    "sensor_msgs/RegionOfInterest roi",
    "visualization_msgs/UVCoordinate": "float32 u, float32 v",
    "visualization_msgs/MeshFile": "string filename, uint8[] data",
    "visualization_msgs/Marker": f"{_HEADER}, string ns, int32 id, int32 type, int32 action, "
    "geometry_msgs/Pose pose, geometry_msgs/Vector3 scale, std_msgs/ColorRGBA color, "
    "builtin_interfaces/Duration lifetime, bool frame_locked, geometry_msgs/Point[] points, "
    "std_msgs/ColorRGBA[] colors, string texture_resource, sensor_msgs/CompressedImage texture, "
    "visualization_msgs/UVCoordinate[] uv_coordinates, string text, string mesh_resource, "
    "visualization_msgs/MeshFile mesh_file, bool mesh_use_embedded_materials",
    "visualization_msgs/MarkerArray": "visualization_msgs/Marker[] markers",
}


@cache
def standard(name: str) -> MessageType:
    """`name` is like `sensor_msgs/Image`."""
    names = [name]
    for each in names:
        kinds = (field.split()[0].partition("[")[0] for field in _FIELDS[each].split(", "))
        names.extend(dict.fromkeys(kind for kind in kinds if kind in _FIELDS and kind not in names))
    own, *contained = (_FIELDS[each].replace(", ", "\n") + "\n" for each in names)
    tail = "".join(f"{SEPARATOR}{each}\n{source}" for each, source in zip(names[1:], contained, strict=True))
    return MessageType(name.replace("/", "/msg/"), own + tail)
