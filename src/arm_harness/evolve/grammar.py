"""Rules of the form "at this moment, if this holds, do that", and the patch that a list of them makes."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arm_harness.evolve import parts
from arm_harness.programs.patches.patch import PATCH_VERSION

MOMENTS = (
    "descending", "closing", "empty", "reopening", "rising", "crossing", "lowering", "releasing", "finishing"
)  # fmt: skip
CONDITIONS: dict[str, tuple[str, float]] = {
    "always": ("", 0.0),
    "beside_4mm": ("beside", 0.004),
    "beside_10mm": ("beside", 0.01),
    "beside_40mm": ("beside", 0.04),
    "above_50mm": ("above", 0.05),
}
ACTIONS = ("steer", "align", "wait", "back_off", "wiggle", "deeper", "slow", "hurry")
AIMS = ("seen", "recalled")
SLOTS = (MOMENTS, tuple(CONDITIONS), ACTIONS, AIMS)

FITTING = {
    "descending": ("steer", "align", "deeper", "slow", "hurry"),
    "closing": ("steer", "align", "wait", "back_off", "wiggle", "deeper", "slow"),
    "empty": ("back_off",),
    "reopening": ("steer", "wait", "back_off"),
    "rising": ("slow", "hurry"),
    "crossing": ("slow", "hurry"),
    "lowering": ("steer", "align", "wiggle", "deeper", "slow", "hurry"),
    "releasing": ("steer", "align", "wait", "back_off", "wiggle", "deeper", "slow"),
    "finishing": ("wait", "back_off"),
}
"""The actions that mean something at each moment. To wait changes nothing where the gripper does not act."""
AIMED = ("steer", "align")
HOLDS_BACK = ("wait", "back_off", "wiggle", "align")
MARK = "# Evolved rules, format 1. The first that applies wins."
_RULE_LINE = re.compile(r"^# rule: (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Rule:
    moment: str
    condition: str
    action: str
    aim: str

    def __str__(self) -> str:
        return f"{self.moment} {self.condition} {self.action} {self.aim}"

    @staticmethod
    def parse(text: str) -> "Rule | None":
        words = text.split()
        known = len(words) == len(SLOTS) and all(
            word in slot for word, slot in zip(words, SLOTS, strict=True)
        )
        return Rule(*words) if known else None


def holds(condition: str, distances_m: Mapping[str, float]) -> bool:
    measure, threshold_m = CONDITIONS[condition]
    return not measure or distances_m[measure] > threshold_m


def extended(source: str, rule: Rule) -> str:
    """The patch with one more rule, which goes first. Code that the grammar did not write is kept."""
    own, rules = split(source)
    return render([rule, *(each for each in rules if each != rule)], own)


def split(source: str) -> tuple[str, list[Rule]]:
    """What a person or a model wrote, and the rules that follow it. Edited rules count as written."""
    own, mark, rest = source.rpartition(MARK)
    rules = [rule for rule in map(Rule.parse, _RULE_LINE.findall(rest)) if rule]
    return (own, rules) if mark and render(rules, own) == source else (source, [])


def render(rules: Sequence[Rule], own: str = "") -> str:
    if not rules:
        return own
    guarded = re.search(r"^def on_before_action\b", own, re.MULTILINE)
    # Each layer has names of its own, so that it cannot replace a function of the code above it.
    suffix = f"_{own.count(MARK) + 2}" if own.strip() else ""
    body = "".join(map(_clause, rules))
    hook = f"def on_before_action(now, notebook):\n    view = look(now, notebook)\n{body}    return None\n"
    names = _used(hook)
    code = "\n\n".join([hook, *map(_source, names)])
    code = re.sub(rf"\b({'|'.join(names)})\(", rf"\1{suffix}(", code)
    if guarded:
        code = code.replace("def on_before_action", f"def evolved{suffix}") + _GUARDED.replace("_N", suffix)
    head = "".join(f"# rule: {rule}\n" for rule in rules)
    written = own.rstrip() + "\n\n\n" if own.strip() else ""
    return f"{written}{MARK}\n{head}import math\n\nVERSION = {PATCH_VERSION}\n\n\n{code}"


_GUARDED = '''

earlier_N = on_before_action


def on_before_action(now, notebook):
    """The earlier hook speaks first, and must also allow whatever the rules make of the chunk."""
    reply = earlier_N(now, notebook)
    if reply is not None and "allow" not in reply:
        return reply
    reply = evolved_N(now, notebook)
    if reply is None:
        return None
    chunk = {key: reply.get(key, value) for key, value in now["chunk"].items()}
    steps = len(chunk["path_m"])
    chunk["yaws_rad"] = (chunk["yaws_rad"] + chunk["yaws_rad"][-1:] * steps)[:steps]
    verdict = earlier_N({**now, "chunk": chunk}, dict(notebook))
    return reply if verdict is None or "allow" in verdict else None
'''


def _clause(rule: Rule) -> str:
    measure, threshold_m = CONDITIONS[rule.condition]
    tests = [f'view["moment"] == "{rule.moment}"']
    why = rule.moment
    if measure:
        tests.append(f'{measure}(view, "{rule.aim}") > {threshold_m}')
        why += f" over {threshold_m * 1000:g} mm {measure} the nearest thing"
    if rule.action in HOLDS_BACK:
        tests.append(f'patient(notebook, "{rule}", now)')
    call = f'{rule.action}(now, view["{rule.aim}"])' if rule.action in AIMED else f"{rule.action}(now)"
    return f'    if {" and ".join(tests)}:\n        return {{"rewrite": "{why}: {rule.action}", **{call}}}\n'


def _used(code: str) -> list[str]:
    """The parts that the code calls, directly or not, in the order of first use."""
    names: list[str] = []
    pending = re.findall(r"(?<![.\w])(\w+)\(", code)
    while pending:
        name = pending.pop(0)
        if name not in names and inspect.isfunction(getattr(parts, name, None)):
            names.append(name)
            pending += re.findall(r"(?<![.\w])(\w+)\(", _source(name))
    return names


def _source(name: str) -> str:
    function = getattr(parts, name)
    body = inspect.getsource(function).partition("\n")[2]
    return f"def {name}({', '.join(inspect.signature(function).parameters)}):\n{body}"
