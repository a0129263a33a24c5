"""Whether a review is due for one proposal, by the learned gates or by one of the simple rules."""

import math
from dataclasses import replace

import numpy as np

from arm_harness.arbiter import change, explanation, gates
from arm_harness.arbiter.audits import distance_band, risk_band
from arm_harness.arbiter.decision import Decision
from arm_harness.arbiter.doubts import MOST_OWED, Doubts
from arm_harness.arbiter.features import Features, Featurizer
from arm_harness.arbiter.knowledge import Knowledge
from arm_harness.arbiter.ledger import Entry, Judgement
from arm_harness.arbiter.pace import Pace
from arm_harness.arbiter.proposal import Proposal
from arm_harness.arbiter.risk_model import CONTEXT, LEAST_RISK
from arm_harness.arbiter.stages import Match
from arm_harness.arbiter.trust import Record
from arm_harness.geometry import Floats
from arm_harness.settings.review import ArbiterSettings
from arm_harness.util.rng import keyed_rng

DRAWS = 4096
"""Random numbers are drawn for this many chunks at once, which is far cheaper than one by one."""
AUDIT_RATE, FITTED_AUDIT_RATE = 0.05, 0.01
"""Fewer with a risk model, since every other review then checks a prediction too, the cap's among them."""
AT_THE_GRIPPER = 0.4
"""The threshold is this much of itself where the gripper changes, since a fault costs most there."""
LEAST_REVIEW_COST = 0.2


class Schedule:
    """`assess` changes nothing, so a proposal that is dropped leaves no trace."""

    def __init__(
        self,
        settings: ArbiterSettings,
        knowledge: Knowledge,
        featurizer: Featurizer,
        seed: int,
        doubts: Doubts,
    ) -> None:
        self._doubts = doubts
        self._settings, self._knowledge, self._featurizer = settings, knowledge, featurizer
        self._records = {name: stage.record for name, stage in knowledge.experience.stages.items()}
        self._audit_draws = keyed_rng(seed, "audit").random(DRAWS)
        self._blind_draws = keyed_rng(seed, "random").random(DRAWS)
        # A fractional gap is kept on average by carrying the remainder from one review to the next.
        self._carry = keyed_rng(seed, "phase").random()
        self.pace = Pace()
        self._first_surprise = doubts.surprise if settings.frozen else knowledge.experience.surprise
        self.surprise = self._first_surprise
        self.change = ""

    @property
    def max_unseen_steps(self) -> int:
        settings = self._settings
        if self._knowledge.model:
            return settings.gates.max_unreviewed_steps
        return min(settings.gates.max_unreviewed_steps, settings.trust.max_unreviewed_steps)

    def assess(
        self, number: int, proposal: Proposal, follows: Entry | None, forced: tuple[str, ...]
    ) -> Entry:
        settings, knowledge, pace = self._settings, self._knowledge, self.pace
        features = self._featurizer(proposal, follows.executed if follows else None)
        features.situation.flags.writeable = False
        context = (pace.steps, float(pace.after_fault), float("done" in forced))
        signals = np.concatenate((context, features.signals))
        match = knowledge.matcher.match(features.situation)
        record = self._records.get(match.stage, Record())
        trust, gap = record.bound(settings.trust), record.gap(settings.trust)
        now = self._by_trust(proposal, features, match, gap)
        all_gates = gates.fired(now)

        risk = None
        band = distance_band(match.distance)
        grounds = explanation.by_trust(match, trust, gap)
        if knowledge.model and knowledge.casebook:
            predicted, near = knowledge.model.risk(signals), knowledge.casebook.neighbours(signals)
            risk, band = knowledge.audits.calibrated(predicted), risk_band(predicted)
            novel = "" if near.novel is None else self._featurizer.signal_names(proposal.shape)[near.novel]
            now = self._by_risk(now, risk, novel=bool(novel))
            grounds = explanation.by_risk(risk, near.cases, novel)
        now = replace(now, held_back=knowledge.safe_bands is not None and band not in knowledge.safe_bands)

        gated = self._gated(now)
        trusted = not set(gated) - {"changed", "check", *gates.SAMPLED}
        reasons = () if settings.mode.name == "never" else forced + self._by_mode(now, gated)
        noticed = f" It was noticed that {self.change}." if self.change else ""
        decision = Decision(
            id=number,
            reasons=reasons,
            explanation=f"{explanation.why(reasons)} {grounds}{noticed}",
            risk=risk,
            stage=match.stage,
            trust=trust,
            gap=gap,
            contact=gates.contact(now),
            would_skip=not (forced or gated),
            match=match,
            situation=features.situation,
        )
        return Entry(
            decision=decision,
            proposal=replace(proposal, previews={}),
            signals=signals,
            gates=all_gates,
            band=band,
            audit_rate=self._audit_rate,
            trusted=trusted,
            idle=features.idle,
            step=pace.steps,
            follows=follows,
        )

    def look_for_change(self, scene: tuple[float, ...], shape: tuple[int, int]) -> None:
        """At an episode's start, from its first pictures and from the episodes just before it."""
        experience = self._knowledge.experience
        if self._knowledge.model is None:
            return
        shifted = change.shifted_signal([means[len(CONTEXT) :] for means in experience.mean_signals])
        if change.scene_differs(scene, experience.scenes):
            self._alarm(change.OTHER_SCENE)
        elif shifted is not None and not self._settings.frozen:
            name = self._featurizer.signal_names(shape)[shifted]
            self._alarm(f"{name} has been far from its usual value for {change.SHIFTED_EPISODES} episodes")

    def answered(self) -> None:
        """A review that was due has been made, begun or answered by a graph, so the gap starts again."""
        self.pace.restart_gap()
        self._carry = (self._carry + self._settings.mode.value) % 1

    def heard(self, entry: Entry, judgement: Judgement) -> None:
        """Bad news counts at once. Only later episodes profit from a success."""
        self.pace.after_fault = judgement.finds_fault
        if not judgement.approved:
            record = self._records.get(judgement.stage, Record())
            self._records[judgement.stage] = record.after(False, self._settings.trust)
        decision, check = entry.decision, self._doubts.check
        if entry.trusted:
            check.heard(fault=judgement.finds_fault)
        if entry.trusted and check.failed:
            self._alarm(change.MORE_FAULTS)
        # Young experience learns from a surprise, unless it is frozen.
        if self._settings.frozen or (decision.risk is not None and self._knowledge.is_settled):
            risk = 1 - decision.trust if decision.risk is None else decision.risk
            self._watch(entry.signals, risk, judgement.finds_fault)

    def _alarm(self, cause: str) -> None:
        self.change = self.change or cause
        self._doubts.check.demand()

    def _watch(self, signals: Floats, risk: float, fault: bool) -> None:
        former = None if self._settings.frozen else self._knowledge.former_model
        surprise = change.surprise_after(self.surprise, former.risk(signals) if former else risk, fault)
        self.surprise = min(surprise, self._first_surprise + change.MOST_AN_EPISODE)
        if self.surprise > change.ALARM:
            self._alarm(change.MORE_FAULTS)
            self._doubts.check.demand(MOST_OWED)
            self.surprise = self._first_surprise = 0.0
        self._doubts.surprise = self.surprise

    @property
    def _audit_rate(self) -> float:
        rate = self._settings.gates.audit_rate
        if rate is None:
            rests_on_audits = self._knowledge.model is None or self._settings.risk.max_share is not None
            rate = AUDIT_RATE if rests_on_audits else FITTED_AUDIT_RATE
        if rate and self.surprise > change.SUSPICIOUS:
            return max(rate, change.SUSPICIOUS_AUDIT_RATE)
        return rate

    def _by_trust(self, proposal: Proposal, features: Features, match: Match, gap: int) -> gates.Moment:
        settings, knowledge, pace = self._settings.gates, self._knowledge, self.pace
        long_stage = pace.steps_in_stage > settings.stall_factor * knowledge.usual_steps.get(
            pace.stage, math.inf
        )
        return gates.Moment(
            first_episode=not knowledge.experience.stages and not knowledge.experience.layouts,
            on_trial=self._doubts.check.owed > 0,
            changed=bool(self.change),
            familiar=bool(match.stage),
            enters_stage=match.nearest != pace.stage,
            gripper_changes=features.gripper_changes,
            looks_like_contact=match.contact,
            near_failure=knowledge.failure_distance(features.situation)
            < settings.failure_radius * match.reach,
            overdue=long_stage,
            idle_chunks=pace.idle_chunks + 1 if features.idle else 0,
            over_cap=max(pace.unseen_steps, pace.unreviewed_steps) + proposal.steps > self.max_unseen_steps,
            gap_spent=pace.unreviewed_chunks + 1 >= gap,
            drawn_for_audit=self._audit_draws[pace.settled % DRAWS] < self._audit_rate,
        )

    def _by_risk(self, now: gates.Moment, risk: float, *, novel: bool) -> gates.Moment:
        """With few reviews the teacher seldom names the stage, so the whole episode's length is watched."""
        settings, pace = self._settings, self.pace
        threshold = self._knowledge.threshold * self._review_cost()
        if now.gripper_changes:
            threshold *= AT_THE_GRIPPER
        return replace(
            now,
            familiar=not novel,
            overdue=pace.steps > settings.gates.stall_factor * self._knowledge.usual_episode_steps,
            too_risky=settings.risk.max_share is None and risk >= threshold,
            gap_spent=1 - pace.all_well * (1 - max(risk, LEAST_RISK)) > settings.trust.tolerance,
        )

    def _review_cost(self) -> float:
        """What a review adds to the episode's calls. Near the cap it only brings the next one forward."""
        pace, cap = self.pace, self.max_unseen_steps
        cap_is_coming = pace.steps + cap - pace.unseen_steps < self._knowledge.median_episode_steps
        return max(1 - pace.unseen_steps / cap, LEAST_REVIEW_COST) if cap_is_coming else 1.0

    def _gated(self, now: gates.Moment) -> tuple[str, ...]:
        silent = self._knowledge.waived.union(self._settings.gates.off)
        return tuple(name for name in gates.fired(now) if name not in silent)

    def _by_mode(self, now: gates.Moment, gated: tuple[str, ...]) -> tuple[str, ...]:
        mode, pace = self._settings.mode, self.pace
        fixed_gap_spent = pace.unreviewed_chunks + 1 >= math.floor(mode.value + self._carry)
        if mode.name in ("learned", "plain"):
            return gated
        if mode.name == "gates":
            return self._gated(replace(now, gap_spent=fixed_gap_spent))
        due = {
            "always": True,
            "grip": now.gripper_changes,
            "interval": fixed_gap_spent,
            "random": self._blind_draws[pace.settled % DRAWS] < mode.value,
        }
        return (mode.name,) if due[mode.name] else ()
