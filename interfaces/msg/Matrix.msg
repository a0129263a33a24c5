# Numbers in row-major order.
int64[] shape
float64[] data
