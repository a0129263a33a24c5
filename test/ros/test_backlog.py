from arm_harness.harness.events import Command, Recovery
from arm_harness.ros.loop.backlog import Backlog


def test_events_wait_in_order_but_never_past_a_command():
    heard, backlog = [], Backlog()
    (emit,) = backlog.relay([heard.append])
    events = [Recovery("correct", "a"), Command(None, "released"), Recovery("cleared", "")]
    emit(events[0])
    assert not heard
    emit(events[1])
    emit(events[2])
    assert heard == events[:2]
    backlog.work_off()
    assert heard == events
