# Height, width and RGB, in row-major order.
int64[] shape
uint8[] data
