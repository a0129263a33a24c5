"""The import paths that a release promised, and the modules that hold those names today."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "arm_harness.brief": "arm_harness.core.brief",
    "arm_harness.control.chunk": "arm_harness.core.chunk",
    "arm_harness.control.primitives": "arm_harness.core.primitives",
    "arm_harness.errors": "arm_harness.core.errors",
    "arm_harness.geometry": "arm_harness.core.geometry",
    "arm_harness.harness.events": "arm_harness.core.events",
    "arm_harness.observation": "arm_harness.core.observation",
    "arm_harness.run": "arm_harness.app.run",
    "arm_harness.student.contract": "arm_harness.core.policy",
    "arm_harness.teacher.builtin": "arm_harness.tabletop.teacher",
    "arm_harness.teacher.builtin.reviewer": "arm_harness.tabletop.teacher.reviewer",
    "arm_harness.teacher.contract": "arm_harness.core.review",
    "arm_harness.teacher.replies": "arm_harness.core.replies",
    "arm_harness.teacher.request": "arm_harness.core.request",
}


class ReleasedPaths(MetaPathFinder, Loader):
    """Importing a path in MOVED gives today's module itself, so classes are the same under both names."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
