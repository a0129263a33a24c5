# The end of a call: a reply, or an `error` and no reply. Either way its usage counts.
int64 request_id
string reply  # JSON, such as {"type": "Verdict", "stage": "reach", ...}
Usage usage
string error
