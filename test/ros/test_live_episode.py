"""The shipped student and teacher drive a UR5e that the strict driver moves in MuJoCo."""

import pytest

from ros.live import Live, hardware


@pytest.mark.parametrize("gripper", ["gripper_command", "parallel"])
def test_a_whole_episode_succeeds_in_real_time(tmp_path, gripper):
    flags = hardware(tmp_path, task="lift", review="always")
    with Live(flags, driver={"task": "lift", "gripper": gripper}) as live:
        goal = live.start_episode(0)
        live.until(lambda: goal.ended or "verdict" in live.prompts[-1].data)
        seen = live.driver()
        live.give_verdict(not seen["unmet"])
        result = live.result(goal)
    assert (result.end_reason, result.error, seen["unmet"], result.success) == ("finished", "", [], True)
    assert not seen["rejected"] and seen["stalls"] >= 1
    assert seen["acceleration"] <= live.node.robot.limits.joint_acceleration_rad_s2 * 1.001
