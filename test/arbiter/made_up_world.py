"""A world of plain arrays, in which the teacher refuses a chunk whose last column is large."""

import numpy as np

CHUNKS = 12


def proposals(seed, chunks=CHUNKS):
    rng = np.random.default_rng(seed)
    for step in range(chunks):
        state = np.array([step / chunks, *rng.normal(size=2)])
        swerve = 1.0 if rng.random() < 0.1 else 0.0
        yield state, rng.normal(scale=0.05, size=(10, 3)) + np.array([0.5, 0.0, swerve])


def is_good(_state, chunk):
    return bool(chunk[:, 2].mean() < 0.5)


def play(arbiter, seed, teacher=is_good, images=None, name=lambda state: None):
    """The episode, each decision, and how many faulty chunks ran unreviewed."""
    episode, decisions, missed = arbiter.begin(seed=seed), [], 0
    for state, chunk in proposals(seed):
        decision = episode.decide(state, chunk, images=images)
        decisions.append(decision)
        good = teacher(state, chunk)
        if decision.reasons:
            episode.judge(decision, approved=good, stage=name(state))
        if good or not decision.reasons:
            episode.ran(decision)
            missed += not good
    episode.end(success=True)
    return episode, decisions, missed


def calls(decisions):
    return sum(bool(each.reasons) for each in decisions)
