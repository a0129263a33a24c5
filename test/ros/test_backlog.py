from arm_harness.harness.events import Command, Recovery
from arm_harness.ros.loop.backlog import PATIENCE_S, Backlog

EVENTS = [Recovery("correct", "a"), Command(None, "released"), Recovery("cleared", "")]


def test_on_the_wall_clock_events_wait_in_order_but_never_past_a_command():
    heard, backlog = [], Backlog(lockstep=False)
    (emit,) = backlog.relay([heard.append])
    emit(EVENTS[0])
    assert not heard
    emit(EVENTS[1])
    emit(EVENTS[2])
    assert heard == EVENTS[:2]
    backlog.work_off()
    assert heard == EVENTS


def test_in_lockstep_events_wait_until_a_command_runs_or_they_grow_old():
    heard, now_s = [], [5.0]
    backlog = Backlog(lockstep=True, steady_s=lambda: now_s[0])
    (emit,) = backlog.relay([heard.append])
    emit(EVENTS[0])
    backlog.work_off()
    emit(EVENTS[1])
    assert not heard
    backlog.work_off()
    emit(EVENTS[2])
    backlog.work_off()
    assert heard == EVENTS[:2]
    now_s[0] += PATIENCE_S
    backlog.work_off()
    assert heard == EVENTS
