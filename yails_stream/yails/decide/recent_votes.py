"""The votes of the recent rules, and how they are learned.

No one learning rate suits both drift and noise, so each rule casts four votes for each class. Three
are softmax weights that learn fast, steadily and slowly; the fourth is the class's plain share of
the rule's examples. Each kind is counted apart. A block of lanes holds the votes of two classes.
"""

from __future__ import annotations

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, Lanes, load, maximum, spread, store, swap_halves
from yails_stream.yails.decide.softmax import exp
from yails_stream.yails.state.query import Match
from yails_stream.yails.state.rules import FAST, N_VOTES, SHARE, SLOW, STEADY, Theory
from yails_stream.yails.state.types import Doubles
from yails_stream.yails.tuning import FADING, FIRST_VOTES, REPLAY_STEPS, STEPS, per_vote

IS_SOFTMAX, IS_SHARE = per_vote(1, 1, 1, 0), per_vote(0, 0, 0, 1)
SECOND_CLASS = np.repeat(np.array([0, 1], np.float32), N_VOTES)
MIN_SHARE = 1e-3
IDLE_VOTERS = 10  # a step is shared among the voters and this many more


@small_kernel
def n_blocks(n_classes: int) -> int:
    return (n_classes + 1) >> 1


@small_kernel
def lane_of(rule: int, label: int, kind: int) -> int:
    """Locate a vote in `recent_votes[label >> 1]`."""
    return rule * WIDTH + (label & 1) * N_VOTES + kind


@kernel
def count_votes(theory: Theory, n_classes: int, match: Match) -> None:
    """Turn each of the four counts into chances for the classes."""
    chances, top = match.recent_chances, spread(np.float32(-np.inf))
    for block in range(n_blocks(n_classes)):
        sums = _add_up(theory, match, block)
        if 2 * block + 1 == n_classes:  # the last block's second class does not exist
            sums -= load(SECOND_CLASS, 0) * 1e30
        store(chances, block, sums)
        top = maximum(top, sums)
    top = maximum(top, swap_halves(top))
    totals = spread(np.float32(0))
    for block in range(n_blocks(n_classes)):
        sums = load(chances, block)
        odds = exp(sums - top) * load(IS_SOFTMAX, 0) + maximum(sums, MIN_SHARE) * load(IS_SHARE, 0)
        store(chances, block, odds)
        totals += odds
    totals += swap_halves(totals)
    for block in range(n_blocks(n_classes)):
        store(chances, block, load(chances, block) / totals)


@small_kernel
def _add_up(theory: Theory, match: Match, block: int) -> Lanes:
    votes, voters = theory.recent_votes[block], match.voters
    sums, more = load(theory.recent_bias, block), spread(np.float32(0))
    for pair in range(match.n_certain >> 1):  # two sums, so that neither waits for the other
        sums += load(votes, voters[2 * pair])
        more += load(votes, voters[2 * pair + 1])
    if match.n_certain & 1:
        sums += load(votes, voters[match.n_certain - 1])
    for voter in range(match.n_certain, match.n_voters):
        more += load(votes, voters[voter]) * match.chances_of_match[voter]
    return sums + more


@kernel
def learn_example(theory: Theory, n_classes: int, match: Match, label: int, weight: float) -> None:
    """Learn from an example whose votes have been counted."""
    fading = load(FADING, 0)
    steps = load(STEPS, 0) * (weight / (match.turnout + IDLE_VOTERS))
    steps += fading * load(IS_SHARE, 0)
    _step(theory, n_classes, match, label, steps, spread(np.float32(1)) - fading)


@kernel
def learn_replayed(theory: Theory, n_classes: int, match: Match, label: int) -> None:
    steps = load(REPLAY_STEPS, 0) / (match.turnout + IDLE_VOTERS)
    _step(theory, n_classes, match, label, steps, spread(np.float32(1)))


@kernel
def _step(
    theory: Theory, n_classes: int, match: Match, label: int, steps: Lanes, kept: Lanes
) -> None:
    truth = load(SECOND_CLASS, 0) if label & 1 else swap_halves(load(SECOND_CLASS, 0))
    for block in range(n_blocks(n_classes)):
        expected = load(match.recent_chances, block) * load(IS_SOFTMAX, 0)
        change = (truth * (block == label >> 1) - expected) * steps
        store(theory.recent_bias, block, load(theory.recent_bias, block) * kept + change)
        votes = theory.recent_votes[block]
        for voter in range(match.n_certain):
            rule = match.voters[voter]
            store(votes, rule, load(votes, rule) * kept + change)
        for voter in range(match.n_certain, match.n_voters):
            before = load(votes, match.voters[voter])
            after = before + (before * kept + change - before) * match.chances_of_match[voter]
            store(votes, match.voters[voter], after)


@kernel
def enrol(theory: Theory, n_classes: int, rule: int) -> None:
    """Give a new rule its first votes."""
    for block in range(n_blocks(n_classes)):
        store(theory.recent_votes[block], rule, spread(np.float32(0)))
    label = theory.label[rule]
    for kind in range(SHARE):
        theory.recent_votes[label >> 1, lane_of(rule, label, kind)] = FIRST_VOTES[kind]


@kernel
def recount_shares(theory: Theory, n_classes: int, rule: int, rows: Bits) -> None:
    n_covered = bits.count(rows)
    for label in range(n_classes):
        n_own = bits.count_both(rows, theory.window.rows_of_class[label])
        share = n_own / (n_covered + 1)
        theory.recent_votes[label >> 1, lane_of(rule, label, SHARE)] = share


@small_kernel
def influence(theory: Theory, rule: int) -> float:
    """Return the weight that a rule puts on its own class."""
    label = theory.label[rule]
    votes, first = theory.recent_votes[label >> 1], lane_of(rule, label, 0)
    return float(votes[first + FAST] / 2 + votes[first + STEADY] + votes[first + SLOW])


@small_kernel
def pull(
    theory: Theory, n_classes: int, trust: Doubles, match: Match, voter: int, label: int
) -> float:
    """Return the trusted weight that a voter put on a class, beyond that on the average class."""
    votes, first = theory.recent_votes[label >> 1], lane_of(match.voters[voter], label, 0)
    total = trust[SHARE] * (votes[first + SHARE] * n_classes - 1) / match.turnout
    for kind in range(SHARE):
        total += trust[kind] * votes[first + kind]
    return float(total if voter < match.n_certain else total * match.chances_of_match[voter])
