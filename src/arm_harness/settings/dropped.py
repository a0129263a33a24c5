"""Keys that an earlier release had, each with the step to take."""

DROPPED = {
    "trust.max_unreviewed_steps": "delete it, and set gates.max_unreviewed_steps if you want another cap",
}
