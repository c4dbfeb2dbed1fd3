"""Watch for a change of concept, and try dormant rules on the examples since."""

from __future__ import annotations

import math

from yails_stream.compiled.compiling import kernel
from yails_stream.yails.decide import recent_votes
from yails_stream.yails.decide.matching import conditions_met
from yails_stream.yails.memory.bins import locate
from yails_stream.yails.memory.window import newest_row
from yails_stream.yails.state.model import KEEP_CONCEPT, N_LOSSES, RECALL_CONCEPT, State
from yails_stream.yails.state.query import Match
from yails_stream.yails.state.rules import N_VOTES, SLOW, STEADY, Theory

ERROR_SPAN = 500  # examples that the usual error rate covers
JUMP = 0.3  # the share of right answers that a new concept is taken to lose
MIN_CHANCE = 0.02  # so that one example cannot decide a trial


@kernel
def watch(state: State, is_wrong: bool, chance: float) -> None:
    """Run a CUSUM test on the vote's errors, and call for the chores that follow from it."""
    now, tuning = state.n_learned, state.tuning
    state.losses[now % N_LOSSES] = -math.log(max(chance, MIN_CHANCE))
    usual = min(max(state.error_rate, 0.01), 0.99)
    evidence = math.log(1 + JUMP * (1 - usual) / usual) if is_wrong else math.log(1 - JUMP)
    state.alarm = max(state.alarm + evidence, 0.0)
    state.error_rate += (is_wrong - state.error_rate) / min(now, ERROR_SPAN)
    if not state.alarm:
        state.calm_at, state.next_trial = now, 0
        state.chores |= KEEP_CONCEPT * (now >= state.next_keeping)
    elif state.next_trial:
        state.chores |= RECALL_CONCEPT * (now >= state.next_trial)
    elif state.alarm > tuning.alarm_level and state.is_concept_kept:
        state.chores |= RECALL_CONCEPT
    elif state.alarm > tuning.alarm_level:  # nothing steady has ended
        state.alarm, state.concept_start, state.calm_at = 0.0, now, now
        state.next_keeping = now + tuning.concept_span


@kernel
def loss_of(state: State, dormant: Theory, match: Match, n_rows: int) -> float:
    """Return the log-loss of dormant rules, which have no index, on the latest examples.

    Give up, with an infinite loss, once they are far behind what the model's own answers lost.
    """
    window, loss, own_loss = state.recent.window, 0.0, 0.0
    for age in range(n_rows):
        if loss > own_loss + state.tuning.recall_gain:
            return math.inf
        own_loss += state.losses[(state.n_learned - age) % N_LOSSES]
        row = (newest_row(window) - age) % len(window.labels)
        locate(dormant, state.n_columns, window.cells[row], match.bins)
        match.n_certain = 0
        for rule in range(len(dormant.label)):
            whole = (1 << dormant.n_conditions[rule]) - 1
            match.voters[match.n_certain] = rule
            match.n_certain += (whole > 0) & (conditions_met(dormant, match.bins, rule) == whole)
        match.n_voters = match.n_certain
        recent_votes.count_votes(dormant, state.n_classes, match)
        chances = match.recent_chances[window.labels[row] * N_VOTES :]
        loss -= math.log(max((chances[STEADY] + chances[SLOW]) / 2, MIN_CHANCE))
    return loss
