"""A patch file: read, checked before anything moves, and turned into each episode's hooks."""

import ast
import logging
import warnings
from contextlib import closing
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TypeAlias, TypeGuard

from arm_harness.brief import Brief
from arm_harness.errors import BadInput, one_line, unknown_name
from arm_harness.programs.patches.replies import HookError, InitReply, read_motions, read_reply
from arm_harness.programs.patches.view import task_view
from arm_harness.util.files import read_text
from arm_harness.util.sandbox import MAX_SOURCE_CHARS, Sandbox, SandboxError

HOOKS = ("on_init", "make_pre_hint", "on_before_action", "on_post_step")
CALL_S = 0.05
PATCH_VERSION = 1

Function: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Patch:
    source: str
    hooks: frozenset[str]

    @staticmethod
    def load(path: Path, brief: Brief) -> "Patch":
        patch = Patch.checked(read_text(path), brief, str(path))
        if not patch.hooks:
            logging.getLogger(__name__).warning("%s defines no hook, so it changes nothing", path)
        return patch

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
    hooks = frozenset(_checked_hook(node, origin) for node in tree.body if _defines_hook(node))
    _refuse_what_would_never_run(tree, hooks, origin)
    return hooks


def _defines_hook(node: ast.stmt) -> TypeGuard[Function]:
    return isinstance(node, Function) and node.name in HOOKS


def _checked_hook(node: Function, origin: str) -> str:
    if isinstance(node, ast.AsyncFunctionDef) or len(node.args.posonlyargs + node.args.args) != 2:
        raise BadInput(f"{origin} line {node.lineno}: write {_signature(node.name)}")
    return node.name


def _refuse_what_would_never_run(tree: ast.Module, hooks: frozenset[str], origin: str) -> None:
    """The author of a misplaced or misspelt hook would believe the arm guarded."""
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.Name(name, ast.Store()):
                where = f"{origin} line {node.lineno}"
            case _:
                continue
        if name in HOOKS and name not in hooks:
            raise BadInput(f"{where}: this hook would never run; write {_signature(name)}, not indented")
        is_unused = name not in used and name not in hooks and not name.startswith("_")
        if is_unused and (node in tree.body or get_close_matches(name, HOOKS, cutoff=0.85)):
            raise BadInput(f"{where}: nothing calls this function: {unknown_name('hook', name, HOOKS)}")


def _signature(hook: str) -> str:
    return f"def {hook}({'task' if hook == 'on_init' else 'now'}, notebook)"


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
