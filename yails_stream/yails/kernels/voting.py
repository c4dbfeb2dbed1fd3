"""The vote of all matching rules.

No one learning rate suits both drift and noise, so each rule casts four votes for each class. Three
are softmax weights that learn fast, steadily and slowly; the fourth is the class's plain share of
the rule's examples. Each kind of vote is counted apart, and a learned trust in each count combines
them. A block of lanes holds the four votes of two classes.
"""

from __future__ import annotations

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import (
    WIDTH,
    Lanes,
    load,
    maximum,
    spread,
    sqrt,
    store,
    swap_halves,
)
from yails_stream.yails.kernels.matching import chance_of_match
from yails_stream.yails.kernels.state import N_VOTES, STATIC, Floats, State, Work

FAST, STEADY, SLOW, SHARE = range(N_VOTES)


def per_vote(fast: float, steady: float, slow: float, share: float) -> Floats:
    return np.array([fast, steady, slow, share] * 2, np.float32)


IS_SOFTMAX, IS_SHARE = per_vote(1, 1, 1, 0), per_vote(0, 0, 0, 1)
SECOND_CLASS = np.repeat(np.array([0, 1], np.float32), N_VOTES)
LOWEST_EXPONENT = -20.0


@small_kernel
def n_blocks(state: State) -> int:
    return (state.n_classes + 1) >> 1


@small_kernel
def lane_of(rule: int, label: int, kind: int) -> int:
    """Locate a vote in `state.votes[label >> 1]`."""
    return rule * WIDTH + (label & 1) * N_VOTES + kind


@kernel
def vote(state: State, work: Work) -> int:
    """Return the winning class. Each class's score is left in `work.probabilities`."""
    count_votes(state, work)
    for block in range(n_blocks(state)):
        # Nearly a logarithm, but one count's certainty cannot outweigh all the others.
        store(work.evidence, block, sqrt(sqrt(load(work.chances, block))) * 4)
    winner = 0
    for label in range(state.n_classes):
        score = 0.0
        for kind in range(N_VOTES):
            score += state.trust[kind] * work.evidence[label * N_VOTES + kind]
        work.probabilities[label] = score
        if score > work.probabilities[winner]:
            winner = label
    return winner


@kernel
def scores_to_probabilities(state: State, work: Work, winner: int) -> None:
    top, total = work.probabilities[winner], 0.0
    for label in range(state.n_classes):
        work.probabilities[label] = _exp(max(work.probabilities[label] - top, LOWEST_EXPONENT))
        total += work.probabilities[label]
    for label in range(state.n_classes):
        work.probabilities[label] /= total


@kernel
def count_votes(state: State, work: Work) -> None:
    """Turn each of the four counts into chances for the classes."""
    _call_voters(state, work)
    top = spread(np.float32(-np.inf))
    for block in range(n_blocks(state)):
        sums = _add_up(state, work, block)
        if 2 * block + 1 == state.n_classes:  # the last block's second class does not exist
            sums -= load(SECOND_CLASS, 0) * 1e30
        store(work.chances, block, sums)
        top = maximum(top, sums)
    top = maximum(top, swap_halves(top))
    totals = spread(np.float32(0))
    for block in range(n_blocks(state)):
        sums = load(work.chances, block)
        softmax = _exp(maximum(sums - top, LOWEST_EXPONENT))
        odds = softmax * load(IS_SOFTMAX, 0) + maximum(sums, 1e-3) * load(IS_SHARE, 0)
        store(work.chances, block, odds)
        totals += odds
    totals += swap_halves(totals)
    for block in range(n_blocks(state)):
        store(work.chances, block, load(work.chances, block) / totals)


@kernel
def _call_voters(state: State, work: Work) -> None:
    """List the matching rules, then the undecided ones with their chance of matching."""
    franchise = state.foreground if state.redundancy == STATIC else state.alive
    bits.both(work.rules, work.matched, franchise)
    work.n_voters = work.n_certain = bits.list_members(work.rules, work.voters)
    work.turnout = work.n_certain + 1
    if work.any_unknown:
        bits.both(work.rules, work.undecided, franchise)
        for member in range(bits.list_members(work.rules, work.members)):
            chance = chance_of_match(state, work, work.members[member])
            work.voters[work.n_voters] = work.members[member]
            work.chances_of_match[work.n_voters] = chance
            work.turnout += chance
            work.n_voters += chance > 0


@small_kernel
def _add_up(state: State, work: Work, block: int) -> Lanes:
    votes = state.votes[block]
    sums, more = load(state.bias, block), spread(np.float32(0))
    for pair in range(work.n_certain >> 1):  # two sums, so that neither waits for the other
        sums += load(votes, work.voters[2 * pair])
        more += load(votes, work.voters[2 * pair + 1])
    if work.n_certain & 1:
        sums += load(votes, work.voters[work.n_certain - 1])
    for voter in range(work.n_certain, work.n_voters):
        more += load(votes, work.voters[voter]) * work.chances_of_match[voter]
    return sums + more


@small_kernel
def _exp(exponent: Lanes) -> Lanes:
    """(1 + x/256)^256. The C library's exp may round differently from machine to machine."""
    result = exponent / 256 + 1
    for _ in range(8):
        result = result * result
    return result


@small_kernel
def pull(state: State, work: Work, voter: int, label: int) -> float:
    """Return the trusted weight that a voter put on a class, beyond that on the average class."""
    votes, first = state.votes[label >> 1], lane_of(work.voters[voter], label, 0)
    total = state.trust[SHARE] * (votes[first + SHARE] * state.n_classes - 1) / work.turnout
    for kind in range(SHARE):
        total += state.trust[kind] * votes[first + kind]
    return float(total if voter < work.n_certain else total * work.chances_of_match[voter])
