"""A language model as the engineer. What it writes is only ever run in the sandbox."""

import json
import re

from arm_harness.errors import one_line
from arm_harness.evolve.candidate import BOUNDED, FREE, ONLY_TIGHTER, Candidate, value_of
from arm_harness.evolve.engineer import Commission
from arm_harness.evolve.packets import troubled
from arm_harness.settings.evolve import EngineerSettings
from arm_harness.teacher.contract import Usage

SHOWN_PACKETS = 6
SHOWN_ATTEMPTS = 12
_BLOCK = re.compile(r"^```(?:python|py|json)?[ \t]*\n(.*?)^```", re.DOTALL | re.MULTILINE)

PATCH_INSTRUCTIONS = """\
You improve a robot arm's frozen policy with a patch: a short file in plain Python, with `math` and no other
import. Each call may take 50 ms. It must work on layouts that you have not seen, so use no fixed positions.
Define any of these. `notebook` is a dict that lasts the episode. Each may return None.
- on_init(task, notebook) -> {"rules": [HINT], "skills": {name: [MOTION]}}
- make_pre_hint(now, notebook) -> HINT
- on_before_action(now, notebook) -> {"block": why} or {"review": why} or {"force": why, "motions": MOTIONS}
  or {"rewrite": why} with any of "path_m", "yaws_rad", "widths_m" (equal lengths, at most 100) and "done"
- on_post_step(now, notebook) -> {"hint": HINT} or {"recover": why, "motions": MOTIONS}
`now` has step, stage, tool_m, yaw_rad, width_m (measured), commanded_width_m, keypoints {name: [x, y, z]},
chunk {path_m, yaws_rad, widths_m, done} with a waypoint every 50 ms, and receipt {steps, reached_m,
tracking_error_m, refusal} or None. Metres, base frame, table at z = 0. Keypoints err most near the gripper.
HINT is {"kind": "note" or "caution" or "offset" or "avoid", "text": text, "values_m": 0, 0, 3 or 6 numbers}.
MOTIONS is a skill's name or a list of MOTION, such as {"name": "move_by", "dz_m": 0.03},
{"name": "move_to", "x_m": x, "y_m": y, "z_m": z} or {"name": "grip", "width_m": 0}.
Each candidate is a whole patch in its own ```python block: a one-line comment, VERSION = 1, the code."""

SETTINGS_INSTRUCTIONS = """\
A model reviews a robot arm's moves. You change what it is told and shown, and when it is asked, so that it
costs less and the arm succeeds as often. teacher.guidance is text that is added to its prompt.
Each candidate is one JSON object of settings and their new values, in a ```json block of its own."""


class ModelEngineer:
    def __init__(self, settings: EngineerSettings) -> None:
        from arm_harness.teacher.model import ModelReviewer

        self._model = ModelReviewer(settings.connection())

    def propose(self, commission: Commission) -> tuple[list[Candidate], Usage]:
        text, usage = self._model.complete(*prompt(commission))
        return candidates_in(text, commission), usage


def prompt(commission: Commission) -> tuple[str, str]:
    """The instructions, and the request."""
    packets, current = commission.packets, commission.current
    solved = [each for each in packets if each.success]
    shown = [*troubled(packets)[:SHOWN_PACKETS], *[each for each in solved if not each.faults][:1]]
    tried = commission.tried[-SHOWN_ATTEMPTS:]
    patching = commission.kind == "patch"
    sections = {
        "Task": commission.setup.brief.instruction,
        f"Episodes ({len(solved)} of {len(packets)} solved; distances to the nearest keypoint)": "\n".join(
            map(str, shown)
        ),
        "The patch so far": current.patch if patching else "",
        "Settings": "" if patching else _settings_table(commission),
        "Tried before": "\n".join(
            f"{each.title}: {each.problem or f'{each.training:+.2f}'}" for each in tried
        ),
        "Your answer": f"Write up to {commission.count} different candidates.",
    }
    text = "\n\n".join(f"# {name}\n{body}" for name, body in sections.items() if body)
    return PATCH_INSTRUCTIONS if patching else SETTINGS_INSTRUCTIONS, text


def candidates_in(text: str, commission: Commission) -> list[Candidate]:
    """One for each code block. Text with no block is taken as one, and is then judged like any other."""
    current, found = commission.current, []
    for block in (code_blocks(text) or [_cleaned(text)])[: commission.count]:
        title = one_line(block.strip().partition("\n")[0].lstrip("# "), 80)
        if commission.kind == "patch":
            found.append(Candidate(patch=block, changes=current.changes, title=title))
            continue
        try:
            changes = json.loads(block)
        except (ValueError, RecursionError):
            changes = None
        found.append(current.with_changes(changes if isinstance(changes, dict) else {title: None}))
    return found


def code_blocks(text: str) -> list[str]:
    return _BLOCK.findall(_cleaned(text))


def _cleaned(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\0", "").encode(errors="replace").decode()


def _settings_table(commission: Commission) -> str:
    settings = commission.current.settings(commission.setup.settings)
    notes = dict.fromkeys(FREE, "") | {
        key: f" (from {each[0]} to {each[-1]})" for key, each in BOUNDED.items()
    }
    notes |= dict.fromkeys(ONLY_TIGHTER, " (a safety limit, which may only get stricter)")
    return "\n".join(f"{key} = {json.dumps(value_of(settings, key))}{note}" for key, note in notes.items())
