"""The arbiter: it learns, for one setup, which of a student's chunks a teacher need not review."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from arm_harness.action_space import ActionSpace
from arm_harness.arbiter import modes
from arm_harness.arbiter.doubts import Doubts
from arm_harness.arbiter.episode import Episode
from arm_harness.arbiter.experience import Experience, Lessons
from arm_harness.arbiter.features import Featurizer
from arm_harness.arbiter.generic_features import GenericFeaturizer
from arm_harness.arbiter.knowledge import Knowledge
from arm_harness.arbiter.relatives import relatives_of, with_borrowed
from arm_harness.arbiter.risk_model import CONTEXT
from arm_harness.arbiter.schedule import Schedule
from arm_harness.arbiter.store import Store
from arm_harness.arbiter.stored import dump_experience, parse_experience
from arm_harness.arbiter.tool_features import ToolFeaturizer
from arm_harness.errors import BadInput
from arm_harness.settings.files import validate
from arm_harness.settings.review import MODES, ArbiterSettings

FEATURE_NAMES = (ToolFeaturizer.name, GenericFeaturizer.name)
MAX_SETUP_CHARS = 1000


def featurizer_for(space: ActionSpace) -> Featurizer:
    return ToolFeaturizer() if space.tool_path else GenericFeaturizer(space)


@dataclass(frozen=True)
class SetupKey:
    """A setup's row in the store, as a JSON object. `former_texts` are what earlier releases called it.

    Unless it `names_weights`, another checkpoint may have earned its trust, which is then checked first.
    """

    text: str
    former_texts: tuple[str, ...] = ()
    names_weights: bool = False

    @staticmethod
    def named(name: str, featurizer: Featurizer) -> "SetupKey":
        if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_SETUP_CHARS:
            raise BadInput(f"setup must be a name of 1 to {MAX_SETUP_CHARS} characters")
        return SetupKey(json.dumps({"task": name, "features": featurizer.name}))


class Arbiter:
    """`store` is the folder that keeps experience, or None to keep it in memory.

    `setup` names the task, robot and policy. Trust earned under one name never serves another.
    `settings` may hold `review`, `max_loss`, `simulated`, `frozen`, `gates`, `trust` and `risk`.
    """

    def __init__(
        self,
        store: str | PathLike[str] | None,
        setup: str | SetupKey,
        *,
        action_space: ActionSpace | None = None,
        settings: ArbiterSettings | Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(action_space, ActionSpace | None):
            raise BadInput(f"action_space must be an ActionSpace, not a {type(action_space).__name__}")
        self._space = action_space or ActionSpace()
        self._featurizer = featurizer_for(self._space)
        self._settings = _validated(settings)
        mode = self._settings.mode
        self._schedule: type[Schedule] = resolve_name(f"{modes.__name__}.{MODES[mode.name].schedule}")
        if self._schedule.needs_gripper and not self._space.gripper_columns:
            raise BadInput(f"the review mode {mode.name} needs an action space with gripper columns")
        self._key = setup if isinstance(setup, SetupKey) else SetupKey.named(setup, self._featurizer)
        self._store = None if store is None else Store(Path(store).expanduser())
        if self._store and not self._settings.frozen:
            self._store.check_writable()
        self._in_memory = dump_experience(Experience())
        self._lock = threading.Lock()
        self._begun = 0
        self._closed = False
        self._doubts = Doubts()
        keys = self._store.keys() if self._store else []
        self._lenders = self._find_lenders(keys)
        self._reload()
        if not (self._key.text in keys and self._key.names_weights) and self._knowledge.experience.stages:
            self._doubts.check.demand()

    def begin(self, seed: int | None = None) -> Episode:
        """`seed` fixes the random audits. A repeat of a seed and its layout vouches for nothing."""
        if self._closed:
            raise BadInput("this arbiter is closed")
        if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
            raise BadInput(f"seed must be a whole number from 0, not {seed!r}")
        with self._lock:
            if self._lenders and self._doubts.alarms:
                self._disown()
            # Other runs may share the store, and what they learned counts from the next episode on.
            if self._begun and not self._settings.frozen:
                self._reload()
            self._begun += 1
            return Episode(
                settings=self._settings,
                space=self._space,
                featurizer=self._featurizer,
                knowledge=self._knowledge,
                seed=self._knowledge.experience.episodes + self._begun if seed is None else int(seed),
                schedule=self._schedule,
                doubts=self._doubts,
                learn=self._learn,
                disown=self._disown if self._lenders else None,
            )

    def recheck(self) -> None:
        """The policy may have been exchanged, so trust is checked with reviews before it is used again."""
        if not self._key.names_weights:
            self._doubts.check.demand()

    def close(self) -> None:
        """Each episode was stored when it ended. One that never ended teaches nothing."""
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(self) -> Experience:
        if self._store is None:
            return parse_experience(self._in_memory)
        return self._store.load(self._key.text, self._key.former_texts)

    def _find_lenders(self, keys: list[str]) -> dict[str, Experience]:
        """A setup's relatives are those that had something to lend when it began, which was then checked."""
        if not (self._store and self._settings.trust.carry_over and self._schedule.keeps_account):
            return {}
        is_new = not {self._key.text, *self._key.former_texts} & {*keys}
        relatives = relatives_of(self._key.text, keys) if is_new else self._load().relatives
        lenders = {key: self._store.load(key) for key in relatives}
        return {key: each for key, each in lenders.items() if each.stages and _fits(each, self._featurizer)}

    def _disown(self) -> Knowledge:
        """What was borrowed does not fit, and is dropped for good."""
        self._lenders = {}
        self._reload()
        return self._knowledge

    def _reload(self) -> None:
        experience = with_borrowed(self._load(), [*self._lenders.values()], self._settings.trust.examples)
        if not _fits(experience, self._featurizer):
            raise BadInput("this setup's stored experience is damaged: its vectors have the wrong size")
        self._knowledge = Knowledge(experience, self._settings, self._featurizer)
        self._doubts.check.demand(experience.owed)
        self._doubts.refused.note((digest, True) for digest in experience.refused)

    def _learn(self, lessons: Lessons) -> None:
        def learn(experience: Experience) -> Experience:
            if lessons.shape and experience.shape not in (None, lessons.shape):
                raise BadInput("another run stored this setup with other shapes; give each a name of its own")
            experience.learn(lessons, self._settings.trust, self._featurizer.has_units)
            if self._doubts.alarms:
                experience.relatives = []
            elif self._lenders:
                experience.relatives, experience.owed = list(self._lenders), self._doubts.check.owed
            return experience

        if self._settings.frozen:
            return
        with self._lock:
            if self._store is None:
                self._in_memory = dump_experience(learn(self._load()))
            else:
                self._store.change(self._key.text, learn, self._key.former_texts)


def _validated(settings: ArbiterSettings | Mapping[str, Any] | None) -> ArbiterSettings:
    if isinstance(settings, ArbiterSettings):
        return settings
    return validate(ArbiterSettings, dict(settings or {}), {}, "settings")


def _fits(experience: Experience, featurizer: Featurizer) -> bool:
    if experience.shape is None:
        return not experience.cases
    examples = [example for stage in experience.stages.values() for example in stage.examples]
    situations = {len(each.features) for each in examples} | {
        len(each.features) for each in experience.failures
    }
    signals = {len(case.signals) for case in experience.cases}
    signals |= {len(row) for ending in experience.endings for row in ending.signals}
    situation_size = featurizer.situation_size(experience.shape)
    signal_count = len(CONTEXT) + len(featurizer.signal_names(experience.shape))
    return situations <= {situation_size} and signals <= {
        signal_count,
        signal_count - featurizer.newer_signals,
    }
