"""One episode, as the arbiter sees it: decisions, the teacher's verdicts on them, and what then ran.

The rules that hold in every review mode are here. The mode's own are in its schedule.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from arm_harness.action_space import ActionSpace
from arm_harness.arbiter.advice import Advice
from arm_harness.arbiter.change import MORE_FAULTS, ChangeWatch
from arm_harness.arbiter.doubts import Doubts, digests
from arm_harness.arbiter.experience import MAX_STAGES, Experience, Lessons, Move
from arm_harness.arbiter.features import Featurizer
from arm_harness.arbiter.knowledge import Knowledge
from arm_harness.arbiter.ledger import Hindsight, Judgement, LedgerEntry, Outcome
from arm_harness.arbiter.occasion import Occasion, OccasionReader, Pace
from arm_harness.arbiter.outcomes import EpisodeEnding, blame_for, weightiest
from arm_harness.arbiter.proposal import ProposedArrays, checked_proposal
from arm_harness.arbiter.reasons import SAMPLED, applying, in_order, why
from arm_harness.arbiter.schedule import Footing, Schedule
from arm_harness.arbiter.stage_names import MAX_NAME_CHARS, UNNAMED, known_name
from arm_harness.arbiter.trust import Record
from arm_harness.errors import BadInput, one_line, unknown_name
from arm_harness.settings.review import ArbiterSettings

SUSPECTS = 4
FORESEEN = 0.25
"""A fault that had this chance or more says nothing against the experience that foresaw it."""


class Episode:
    """Made by `Arbiter.begin`. A call that raises BadInput has changed nothing."""

    def __init__(
        self,
        *,
        settings: ArbiterSettings,
        space: ActionSpace,
        featurizer: Featurizer,
        knowledge: Knowledge,
        seed: int,
        schedule: type[Schedule],
        doubts: Doubts,
        learn: Callable[[Lessons], None],
        disown: Callable[[], Knowledge] | None,
    ) -> None:
        self._settings, self._space, self._featurizer = settings, space, featurizer
        self._seed, self._learn, self._disown = seed, learn, disown
        self._pace, self._make_schedule = Pace(), schedule
        self._watch = ChangeWatch(
            doubts, doubts.surprise if settings.frozen else knowledge.experience.surprise
        )
        self._doubts, self._first_owed = doubts, doubts.check.owed
        self._fault_at: int | None = None
        """The decision at which the open fault was last found."""
        self._look_again = self._rejected = self._went_wrong = False
        self._entries: list[LedgerEntry] = []
        self._released: list[LedgerEntry] = []
        self._last_to_run: LedgerEntry | None = None
        self._ended = self._graded_failed = False
        self._rely_on(knowledge)

    def _rely_on(self, knowledge: Knowledge) -> None:
        footing = Footing(self._settings, knowledge, self._watch, self._seed, self._doubts.debt)
        self._knowledge, self._schedule = knowledge, self._make_schedule(footing)
        self._reader = OccasionReader(self._settings, knowledge, self._featurizer)
        self._lessons = Lessons(shape=knowledge.experience.shape)
        self._remedies = dict(knowledge.experience.remedies)
        self.stage_names = list(knowledge.experience.stages)

    def decide(
        self,
        state: ArrayLike,
        chunk: ArrayLike,
        *,
        images: Mapping[str, ArrayLike] | None = None,
        keypoints: ArrayLike | None = None,
        forced: Sequence[str] = (),
        runs: int | None = None,
        done: bool = False,
    ) -> Advice:
        """Whether to review `chunk` (steps, m), which the student proposes in `state` (n,).

        `images` maps camera names to RGB pictures. `keypoints` (k, 3) is where the student believes that
        objects are. `forced` has your own reasons for a review. With `runs`, all rows are scored, but the
        chunk has run whole after that many. `done` is the student's claim that the chunk ends the task.
        """
        self._check_running()
        proposal = checked_proposal(
            state, chunk, images=images, keypoints=keypoints, space=self._space, runs=runs
        )
        if self._disown and not self._entries and proposal.shape != self._lessons.shape:
            self._rely_on(self._disown())
        self._check_shape(proposal)
        ruled = {*([forced] if isinstance(forced, str) else forced)} | {
            *applying(
                recovery=self._fault_at is not None,
                retry=self._look_again and self._fault_at is None,
                refused=self._rejected,
                done=done,
                refused_before=proposal in self._doubts.refused,
            )
        }
        before = self._last_to_run.executed if self._last_to_run else None
        now = self._reader.read(proposal, before, self._pace, done="done" in ruled)
        if not self._entries:
            self._begin_with(now)
        self._entries.append(self._assessed(now, in_order(sorted(ruled))))
        return self._entries[-1].decision

    def judge(
        self,
        decision: Advice,
        approved: bool,
        *,
        stage: str | None = None,
        contact: bool = False,
        last_outcome: Outcome | None = None,
        evidence: str = "",
    ) -> None:
        """The teacher's verdict on exactly this decision's chunk. It may come after the chunk ran.

        `last_outcome` says how the chunk before went. By default an approval vouches for it, and a refusal
        says nothing of it.
        """
        entry = self._entry(decision)
        if entry.judgement:
            raise BadInput(f"decision {decision.id} already has a verdict")
        if not isinstance(approved, bool | np.bool_):
            raise BadInput(f"approved must be True or False, not {one_line(repr(approved), 40)}")
        if not isinstance(stage, str | None) or not isinstance(evidence, str):
            raise BadInput("stage and evidence must be text")
        outcome = last_outcome or ("ok" if approved else "unknown")
        if outcome not in get_args(Outcome):
            raise BadInput(unknown_name("last_outcome", str(outcome), get_args(Outcome)))

        name = self._stage_called(stage or "", decision)
        entry.judgement = Judgement(bool(approved), name, bool(contact), outcome, _storable(evidence, 1000))
        entry.report_on_last(Hindsight(outcome, entry.judgement.evidence, all_well=bool(approved)))
        self._hear(entry, entry.judgement)
        self._looked_at(entry)
        if not entry.ran_unjudged:
            self._settle(entry, reviewed=True)
            self._pace.enter(name)

    def ran(self, decision: Advice, steps: int | None = None) -> None:
        """This decision's chunk was executed: all of it, or its first `steps`."""
        entry = self._entry(decision)
        whole = entry.proposal.steps
        if entry.steps_run:
            raise BadInput(f"the chunk of decision {decision.id} has already run")
        if steps is not None and not (isinstance(steps, Integral) and 0 <= steps <= whole):
            raise BadInput(f"steps must be a whole number from 0 to {whole}, not {steps!r}")
        if steps == 0:
            return
        entry.steps_run = whole if steps is None else int(steps)
        if entry.judgement is None:
            entry.ran_unjudged = True
            self._released.append(entry)
            self._settle(entry, reviewed=False)
        self._pace.moved(entry.steps_run, seen=entry.judgement is not None)
        self._last_to_run, self._rejected = entry, False

    def rejected(self) -> None:
        """The robot's own limits refused the last motion. Chunks are reviewed until something runs."""
        self._check_running()
        self._rejected = True

    def look_again(self) -> None:
        """The teacher had the robot wait. Chunks are reviewed until it has looked again."""
        self._check_running()
        self._look_again = True

    def open_fault(self) -> None:
        """Something other than a verdict found a fault. It is closed as an error that the teacher found."""
        self._check_running()
        self._fault_at, self._went_wrong = len(self._entries) - 1, True

    def suspects(self) -> list[Advice]:
        """The few chunks that ran unreviewed and would most likely be to blame for a failure, worst first.

        After a failure, `judge` them until one is refused, and then `end` the episode.
        """
        unjudged = (entry for entry in self._released if not entry.judgement and self.looks_back)
        return [entry.decision for entry in heapq.nlargest(SUSPECTS, unjudged, lambda entry: entry.harm)]

    def end(self, success: bool | None = None, irreversible: bool = False) -> None:
        """Stores what the episode taught. `irreversible` marks an event that cannot be undone."""
        self._check_running()
        if not isinstance(success, bool | np.bool_ | None):
            raise BadInput(f"success must be True, False or None, not {one_line(repr(success), 40)}")
        if not isinstance(irreversible, bool | np.bool_):
            raise BadInput(f"irreversible must be True or False, not {one_line(repr(irreversible), 40)}")
        self._ended, success = True, None if success is None else bool(success)
        settings, doubts = self._settings, self._doubts
        vouches = bool(settings.simulated and success and not irreversible)
        if self._fault_at is not None and not vouches:
            doubts.check.demand(1)
        ending = self._ending(success, irreversible=bool(irreversible), vouches=vouches)
        if ending and settings.frozen:
            allowed = settings.margin if vouches or not settings.simulated else 0.0
            doubts.debt = max(doubts.debt + ending.blame - allowed, 0.0)
        if self._entries or success is not None:
            self._learn(replace(self._taught(success), ending=ending))

    @property
    def longest_unseen_steps(self) -> int:
        """The most steps that ran with no approval between two looks of the teacher."""
        return self._pace.longest_unseen_steps

    @property
    def change(self) -> str:
        """How the world seems to have changed since experience was learned. Empty if it has not."""
        return self._watch.change

    # The rest serves a loop that also corrects, reuses decisions and recovers. It is not public.

    def graded_failed(self) -> None:
        """The teacher thinks that this unscored episode failed. It is blamed as one, and counted as none."""
        self._graded_failed = True

    def doubted(self) -> None:
        """The teacher did not let the latest proposal run. The next approval settles that."""
        self._fault_at = len(self._entries) - 1

    @property
    def has_open_fault(self) -> bool:
        return self._fault_at is not None

    @property
    def looks_back(self) -> bool:
        return self._schedule.keeps_account and not self._settings.frozen

    def blame(self, *, failed: bool) -> float | None:
        """The chance that a released chunk lost this episode. None in a mode that keeps no account."""
        if not (self._schedule.keeps_account and self._entries):
            return None
        harm = sum(entry.harm for entry in self._released)
        return blame_for(harm, self.experience.endings) if failed else 0.0

    @property
    def has_decided(self) -> bool:
        return bool(self._entries)

    @property
    def experience(self) -> Experience:
        return self._knowledge.experience

    @property
    def stage(self) -> str:
        return self._pace.stage

    def allows_unseen(self, steps: int) -> bool:
        cap = self._schedule.cap
        return cap is None or self._pace.unseen_steps + steps <= cap

    def replace(self, old: Advice, new: Advice) -> Advice:
        """The teacher is to see `new` in place of `old`, for the reasons that `old` had."""
        before, entry = self._entry(old), self._entry(new)
        entry.band, entry.waived = before.band, before.waived
        entry.decision = replace(new, reasons=old.reasons, would_skip=old.would_skip)
        return entry.decision

    def waive(self, decision: Advice) -> Advice:
        """A decision graph answers the review that is due. Only a random draw can still send it on."""
        entry = self._entry(decision)
        entry.waived = True
        sampled = tuple(reason for reason in decision.reasons if reason in SAMPLED)
        entry.decision = replace(decision, reasons=sampled)
        return entry.decision

    def defer(self, decision: Advice) -> None:
        """The teacher has been asked, and the chunk runs before the verdict comes."""
        self._entry(decision).waived = True

    def corrected(self, decision: Advice, steps: int, moves: tuple[Move, ...]) -> None:
        """A correction ran in place of this decision's chunk. `moves` is empty unless it ran whole."""
        entry = self._entry(decision)
        entry.correction = moves
        self._pace.moved(steps, seen=True)
        self._last_to_run, self._rejected = entry if steps else None, self._rejected and not steps

    def moved(self, steps: int, *, instead_of: Advice | None = None) -> None:
        """Motion that is no decision's chunk: a graph node's own, or the way back to a checkpoint."""
        if instead_of:
            self._settle(self._entry(instead_of), reviewed=False)
        self._pace.moved(steps, seen=instead_of is None)
        self._last_to_run, self._rejected = None, self._rejected and not steps

    def looked(
        self, decision: Advice, *, last_outcome: Outcome, evidence: str, node_fault: bool | None
    ) -> None:
        """The teacher saw this moment and did not judge the chunk. It may have judged a node's motion."""
        entry = self._entry(decision)
        entry.node_fault = node_fault
        entry.report_on_last(Hindsight(last_outcome, evidence, all_well=False))
        self._looked_at(entry)
        if not entry.ran_unjudged:
            self._settle(entry, reviewed=True)

    def retire(self, node: str) -> None:
        self._lessons.retired.append(node)

    @property
    def teacher_error_m(self) -> float | None:
        """How far off the teacher's positions were measured to be. None until they have been."""
        measured_m = self._doubts.teacher_error_m
        return self._knowledge.experience.teacher_error_m if measured_m is None else measured_m

    def measured_teacher(self, error_m: float) -> None:
        self._lessons.teacher_error_m = self._doubts.teacher_error_m = error_m

    def remedy_record(self, stage: str, remedy: str) -> Record:
        """How often this remedy has worked at this stage, in this episode too."""
        return self._remedies.get(f"{stage}: {remedy}", Record())

    def remedy_outcome(self, stage: str, remedy: str, worked: bool) -> None:
        name = f"{stage}: {remedy}"
        self._remedies[name] = self.remedy_record(stage, remedy).after(worked, self._settings.trust)
        self._lessons.remedies.append((name, worked))

    def audit_tallies(self) -> Counter[str]:
        """Of the random audits alone: what is held back or reviewed says nothing of what is released."""
        tallies: Counter[str] = Counter()
        for entry in self._entries:
            audit = entry.audit()
            if audit and entry.decision.reasons[0] != "risk":
                tallies.update(audit.tallies())
        return tallies

    def _check_shape(self, proposal: ProposedArrays) -> None:
        known = self._lessons.shape
        if known and known != proposal.shape:
            raise BadInput(
                f"this setup has {known[0]} state values and {known[1]} columns, not {proposal.shape[0]} and "
                f"{proposal.shape[1]}; another policy or robot needs a setup of its own"
            )

    def _begin_with(self, now: Occasion) -> None:
        lessons, proposal = self._lessons, now.proposal
        lessons.shape, lessons.layout = proposal.shape, proposal.layout(self._seed)
        lessons.scene = proposal.mean_colour()
        self._schedule.opened(now)

    def _assessed(self, now: Occasion, ruled: tuple[str, ...]) -> LedgerEntry:
        schedule, cap = self._schedule, self._schedule.cap
        assessment = schedule.assess(now)
        unseen_steps = max(now.pace.unseen_steps, schedule.skipped_steps) + now.proposal.steps
        capped = applying(step_cap=cap and unseen_steps > cap)
        own = [reason for reason in assessment.reasons + capped if reason not in self._settings.gates.off]
        doubted = applying(changed=self.change, check=self._doubts.check.owed) if cap else ()
        reasons = schedule.due(ruled, in_order((*own, *doubted)))
        noticed = f"It was noticed that {self.change}." if self.change else ""
        return LedgerEntry(
            decision=Advice(
                id=len(self._entries),
                reasons=reasons,
                explanation=" ".join(filter(None, (why(reasons), assessment.grounds, noticed))),
                risk=assessment.risk,
                stage=now.match.stage,
                trust=now.trust,
                gap=now.gap,
                contact="contact" in now.marks,
                would_skip=not (ruled or own or doubted),
                match=now.match,
                situation=now.features.situation,
            ),
            proposal=replace(now.proposal, previews={}),
            signals=now.signals,
            cost=assessment.cost,
            band=assessment.band,
            audit_rate=assessment.audit_rate,
            trusted=bool(cap) and set(own) <= set(SAMPLED),
            idle=now.features.idle,
            step=now.pace.steps,
            follows=self._last_to_run,
        )

    def _hear(self, entry: LedgerEntry, judgement: Judgement) -> None:
        """A fault stays open until a later chunk is approved. An error must also be seen to be over."""
        number, fault, check = entry.decision.id, judgement.finds_fault, self._doubts.check
        self._pace.after_fault, is_over = fault, judgement.last_outcome == "ok" or not self._went_wrong
        if fault:
            self._fault_at = max(number, self._fault_at or 0)
            self._went_wrong |= judgement.last_outcome == "error"
        elif is_over and self._fault_at is not None and number > self._fault_at:
            self._fault_at, self._went_wrong = None, False
        if not judgement.approved:
            self._reader.refused(judgement.stage)
        self._note(entry, refused=not judgement.approved)
        if judgement.last_outcome == "error" and entry.follows and entry.follows.steps_run:
            self._note(entry.follows, refused=True)
        if entry.trusted and not (fault and entry.risk >= FORESEEN):
            check.heard(fault=fault)
            if check.failed:
                self._watch.alarm(MORE_FAULTS)
        self._schedule.heard(entry.decision, fault=fault)

    def _entry(self, decision: Advice) -> LedgerEntry:
        self._check_running()
        is_ours = isinstance(decision, Advice) and 0 <= decision.id < len(self._entries)
        if not is_ours or self._entries[decision.id].decision.situation is not decision.situation:
            raise BadInput("that is not a decision of this episode; pass what its `decide` returned")
        return self._entries[decision.id]

    def _check_running(self) -> None:
        if self._ended:
            raise BadInput("this episode has ended; begin another")

    def _stage_called(self, given: str, decision: Advice) -> str:
        """A new name for a familiar situation is another word for the stage that it is familiar as."""
        name = _storable(given, MAX_NAME_CHARS)
        name = known_name(name, self.stage_names) or decision.stage or name or UNNAMED
        if name not in self.stage_names:
            self.stage_names = [*self.stage_names, name][-MAX_STAGES:]
        return name

    def _note(self, entry: LedgerEntry, *, refused: bool) -> None:
        if refused or entry.proposal in self._doubts.refused:
            news = [(digest, refused) for digest in digests(entry.proposal)]
            self._doubts.refused.note(news)
            self._lessons.refusals += news

    def _looked_at(self, entry: LedgerEntry) -> None:
        """A late verdict covers the moment that was judged, and nothing that ran after it."""
        self._look_again = False
        since = self._pace.steps - entry.step - entry.steps_run
        self._pace.unseen_steps = min(self._pace.unseen_steps, since)

    def _settle(self, entry: LedgerEntry, *, reviewed: bool) -> None:
        pace, decision = self._pace, entry.decision
        pace.settled += 1
        pace.idle_chunks = pace.idle_chunks + 1 if entry.idle else 0
        count = self._schedule.answered if reviewed or entry.waived else self._schedule.skipped
        count(decision, entry.steps_run or entry.proposal.steps)
        if not reviewed and decision.stage and (entry.waived or decision.risk is not None):
            pace.enter(decision.stage)

    def _ending(self, success: bool | None, *, irreversible: bool, vouches: bool) -> EpisodeEnding | None:
        blame = self.blame(failed=irreversible or success is False or self._graded_failed)
        if blame is None:
            return None
        signals = np.array([entry.signals for entry in self._released])
        risks, harms = np.array([(entry.risk, entry.harm) for entry in self._released]).reshape(-1, 2).T
        return EpisodeEnding(success, irreversible, vouches, blame, *weightiest(signals, risks, harms, blame))

    def _taught(self, success: bool | None) -> Lessons:
        self._pace.enter("")
        lessons = [entry.lesson(self._space.tool_path) for entry in self._entries]
        cases = [entry.case() for entry in self._entries]
        audits = [audit for audit in map(LedgerEntry.audit, self._entries) if audit]
        owed = self._doubts.check.owed
        # A failure's length is not the usual one, or failing would put off the guard against stalls.
        failed = success is False or self._graded_failed
        return replace(
            self._lessons,
            judged=[lesson for lesson in lessons if lesson],
            cases=[case for case in cases if case],
            lengths=[] if failed else self._pace.stage_lengths,
            audits=audits,
            steps=0 if failed else self._pace.steps,
            surprise=self._watch.surprise,
            change=self.change,
            success=success,
            reviewed=any(entry.judgement or entry.node_fault for entry in self._entries),
            owed=None if owed == self._first_owed else owed,
        )


def _storable(text: str, limit: int) -> str:
    return one_line(text.encode(errors="replace").decode(), limit)
