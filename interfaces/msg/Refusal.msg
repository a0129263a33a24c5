# Why the limit gate refused a chunk. Waypoints count from 0; later ones are the braking tail.
int64 waypoint
string quantity
float64 value
float64 bound
