# The fields that a value has gained since its message was released. It comes just before that message.
# `json` is an object whose keys are dotted paths into the value, such as "proposal.rows".
string topic
string json
