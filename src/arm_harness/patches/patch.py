"""A patch file: read, checked before anything moves, and turned into each episode's hooks."""

import ast
import warnings
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from arm_harness.core.brief import Brief
from arm_harness.core.errors import BadInput, one_line, unknown_name
from arm_harness.patches.replies import HookError, InitReply, read_motions, read_reply
from arm_harness.patches.view import task_view
from arm_harness.util.files import read_text
from arm_harness.util.sandbox import MAX_SOURCE_CHARS, Sandbox, SandboxError

HOOKS = ("on_init", "make_pre_hint", "on_before_action", "on_post_step")
CALL_S = 0.05
PATCH_VERSION = 1


@dataclass(frozen=True)
class Patch:
    source: str
    hooks: frozenset[str]

    @staticmethod
    def load(path: Path, brief: Brief) -> "Patch":
        return Patch.checked(read_text(path), brief, str(path))

    @staticmethod
    def checked(source: str, brief: Brief, origin: str = "the patch") -> "Patch":
        """Raises BadInput unless the source loads in the sandbox and its `on_init` succeeds."""
        patch = Patch(source, _hooks_in(source, origin))
        try:
            with closing(Sandbox(CALL_S)) as sandbox:
                sandbox.run(source)
                if "on_init" in patch.hooks:
                    reply = sandbox.call("on_init", task_view(brief), notebook={})
                    for motions in read_reply(InitReply, {} if reply is None else reply).skills.values():
                        read_motions(motions)
        except SandboxError as error:
            raise BadInput(f"{origin}{' ' if error.line else ': '}{error}") from error
        except HookError as error:
            raise BadInput(f"{origin}: on_init: {error}") from error
        return patch


def _hooks_in(source: str, origin: str) -> frozenset[str]:
    if len(source) > MAX_SOURCE_CHARS:
        raise BadInput(f"{origin} is over the limit of {MAX_SOURCE_CHARS} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError as error:
        raise BadInput(f"{origin} line {error.lineno or 1}: {one_line(error.msg)}") from error
    except (RecursionError, MemoryError, ValueError) as error:
        raise BadInput(f"{origin} cannot be parsed: it is nested too deeply, or is not text") from error
    _check_version(tree, origin)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    found = set()
    for node in tree.body:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        where = f"{origin} line {node.lineno}"
        if node.name in HOOKS:
            if isinstance(node, ast.AsyncFunctionDef) or len(node.args.posonlyargs + node.args.args) != 2:
                first = "task" if node.name == "on_init" else "now"
                raise BadInput(f"{where}: write def {node.name}({first}, notebook)")
            found.add(node.name)
        elif node.name not in used and not node.name.startswith("_"):
            # A misspelt hook would never run, and its author would believe the arm guarded.
            raise BadInput(f"{where}: nothing calls this function: {unknown_name('hook', node.name, HOOKS)}")
    return frozenset(found)


def _check_version(tree: ast.Module, origin: str) -> None:
    """A patch with no `VERSION` line is of version 1."""
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name("VERSION")], value) | ast.AnnAssign(ast.Name("VERSION"), _, value):
                if not (isinstance(value, ast.Constant) and value.value == PATCH_VERSION):
                    raise BadInput(
                        f"{origin} line {node.lineno}: this release reads patches of "
                        f"VERSION = {PATCH_VERSION}; a later one needs a newer arm-harness"
                    )
