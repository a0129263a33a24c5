string name
int64 count
