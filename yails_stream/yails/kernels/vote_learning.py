"""Learn the rules' votes, and the trust in each count, by gradient steps on the log-loss."""

from __future__ import annotations

import math

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import Lanes, load, spread, store, swap_halves
from yails_stream.yails.kernels.state import N_VOTES, State, Work
from yails_stream.yails.kernels.voting import (
    FAST,
    IS_SHARE,
    IS_SOFTMAX,
    SECOND_CLASS,
    SHARE,
    SLOW,
    STEADY,
    lane_of,
    n_blocks,
    per_vote,
)

# A softmax step is shared among the voters, so it moves a score equally far however many they are.
STEPS = per_vote(fast=8.0, steady=2.5, slow=0.6, share=0.0)
REPLAY_STEPS = per_vote(fast=2.0, steady=2.0, slow=0.2, share=0.0)
FADING = per_vote(fast=0.02, steady=0.001, slow=0.0, share=0.005)
FIRST_VOTES = per_vote(fast=0.3, steady=0.1, slow=0.05, share=0.0)

FIRST_TRUST = (0.2, 0.25, 0.4, 0.5)
TRUST_STEP = 0.01
# Trust may be negative: on a stream that cycles, what was just seen is the least likely to come.
MIN_TRUST, MAX_TRUST = -1.0, 4.0


@kernel
def learn_example(state: State, work: Work, label: int, weight: float) -> None:
    """Learn from an example whose vote has been taken."""
    _learn_trust(state, work, label, weight)
    fading = load(FADING, 0)
    steps = load(STEPS, 0) * (weight / (work.turnout + 10)) + fading * load(IS_SHARE, 0)
    _step(state, work, label, steps, spread(np.float32(1)) - fading)


@kernel
def learn_replayed(state: State, work: Work, label: int) -> None:
    """Learn again from a remembered example, whose votes have been counted."""
    _step(state, work, label, load(REPLAY_STEPS, 0) / (work.turnout + 10), spread(np.float32(1)))


@kernel
def _step(state: State, work: Work, label: int, steps: Lanes, kept: Lanes) -> None:
    truth = load(SECOND_CLASS, 0) if label & 1 else swap_halves(load(SECOND_CLASS, 0))
    for block in range(n_blocks(state)):
        change = (
            truth * (block == label >> 1) - load(work.chances, block) * load(IS_SOFTMAX, 0)
        ) * steps
        store(state.bias, block, load(state.bias, block) * kept + change)
        votes = state.votes[block]
        for voter in range(work.n_certain):
            rule = work.voters[voter]
            store(votes, rule, load(votes, rule) * kept + change)
        for voter in range(work.n_certain, work.n_voters):
            before = load(votes, work.voters[voter])
            after = before + (before * kept + change - before) * work.chances_of_match[voter]
            store(votes, work.voters[voter], after)


@kernel
def _learn_trust(state: State, work: Work, label: int, weight: float) -> None:
    """Each step is scaled by the usual size of its gradient."""
    for kind in range(N_VOTES):
        expected = 0.0
        for other in range(state.n_classes):
            expected += work.probabilities[other] * work.evidence[other * N_VOTES + kind]
        gradient = (work.evidence[label * N_VOTES + kind] - expected) * weight
        size = state.gradient_size[kind]
        state.gradient_size[kind] = size + (gradient * gradient - size) / min(
            state.n_learned + 2, 500
        )
        step = TRUST_STEP * gradient / math.sqrt(state.gradient_size[kind] + 1e-3)
        state.trust[kind] = min(MAX_TRUST, max(MIN_TRUST, state.trust[kind] + step))


@kernel
def enrol(state: State, rule: int) -> None:
    """Give a new rule its first votes."""
    for block in range(n_blocks(state)):
        store(state.votes[block], rule, spread(np.float32(0)))
    label = state.rule_label[rule]
    for kind in range(SHARE):
        state.votes[label >> 1, lane_of(rule, label, kind)] = FIRST_VOTES[kind]


@kernel
def recount_shares(state: State, rule: int, rows: Bits) -> None:
    for label in range(state.n_classes):
        share = bits.count_both(rows, state.rows_of_class[label]) / (state.covered[rule] + 1)
        state.votes[label >> 1, lane_of(rule, label, SHARE)] = share


@small_kernel
def influence(state: State, rule: int) -> float:
    """Return the weight that a rule puts on its own class."""
    label = state.rule_label[rule]
    votes, first = state.votes[label >> 1], lane_of(rule, label, 0)
    return float(votes[first + FAST] / 2 + votes[first + STEADY] + votes[first + SLOW])
