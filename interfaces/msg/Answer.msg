# The end of a call: a reply, or an `error` and no reply. Either way its usage counts.
# Mirrors arm_harness.teacher.contract.Answer.
int64 request_id
Reply[<=1] reply
Usage usage
string error
