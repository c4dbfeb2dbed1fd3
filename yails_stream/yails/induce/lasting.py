"""Train the lasting rules, on new examples and on those replayed from the reservoir.

Their window holds the examples that they find hard, so each new rule mends what the others miss.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import softmax
from yails_stream.yails.decide.matching import call_voters, match_row
from yails_stream.yails.induce.revise import invent
from yails_stream.yails.induce.terms import choose_terms
from yails_stream.yails.memory import window
from yails_stream.yails.memory.bins import locate
from yails_stream.yails.memory.rebinning import refit_bins
from yails_stream.yails.memory.reservoir import row_at
from yails_stream.yails.state.model import GROW, State, random_below, random_fraction, random_round
from yails_stream.yails.state.query import LASTING_COUNT, Match, Query

GROWTH_MARGIN = 16  # more than one example can add, of rules or of hard examples
MAX_CREDIT = 4.0


@kernel
def learn(state: State, query: Query, spare: Query, row: int) -> None:
    """Learn the example that the reservoir has just kept, and replay a few older ones."""
    theory, reservoir, tuning = state.lasting, state.reservoir, state.tuning
    effort = _effort(state)
    theory.search_credit = min(theory.search_credit + tuning.lasting_searches * effort, MAX_CREDIT)
    if random_fraction(state) < (1 + tuning.lasting_replays) * effort:
        _train(state, query.lasting, spare, row)
    for _ in range(random_round(state, tuning.lasting_replays * effort)):
        replayed = row_at(reservoir, random_below(state, reservoir.n_rows))
        match_row(theory, state.n_columns, reservoir.cells[replayed], query.lasting)
        call_voters(theory, query.lasting)
        _train(state, query.lasting, spare, replayed)
    n_rules, n_rows = len(theory.rule_id), len(theory.window.labels)
    needs_rules = n_rules < theory.rule_limit and theory.n_made + GROWTH_MARGIN > n_rules
    if needs_rules or 0 <= n_rows - theory.window.n_added < GROWTH_MARGIN:
        state.chores |= GROW


@small_kernel
def _effort(state: State) -> float:
    """Rules that earn no trust get only enough work to show when they would."""
    share = max(state.trust[LASTING_COUNT] / state.tuning.lasting_full_trust, 0.0) ** 2
    trial = (state.tuning.lasting_trial / (state.reservoir.n_added + 1)) ** 2
    thinned = state.n_learned / state.reservoir.n_added  # each kept example stands for so many
    return min(max(share, trial, state.tuning.min_lasting_effort) * thinned, 1.0)


@kernel
def _train(state: State, match: Match, spare: Query, row: int) -> None:
    theory, tuning, errors = state.lasting, state.tuning, spare.errors
    label, weight = state.reservoir.labels[row], state.reservoir.weights[row]
    softmax.add_up(state, theory.votes, theory.bias, match.voters[: match.n_voters], 1.0, errors)
    error = softmax.to_errors(state, errors, label)
    if error > softmax.NEGLIGIBLE:
        square, step = (error * weight) ** 2, tuning.lasting_step * weight
        for rule in match.voters[: match.n_voters]:
            theory.squares[rule] += square
            rate = softmax.rate(step, theory.squares[rule], tuning.lasting_damping)
            softmax.nudge(state, theory.votes[rule], errors, rate)
        theory.bias_squares += square
        rate = softmax.rate(step, theory.bias_squares, tuning.lasting_damping)
        softmax.nudge(state, theory.bias, errors, rate)
    draw = random_fraction(state) - tuning.lasting_easy_share * weight
    if draw < error * weight:  # a few are taken whatever their error, as a sample of the rest
        _take_hard(state, match, spare, row, draw >= 0)


@kernel
def _take_hard(state: State, match: Match, spare: Query, row: int, is_mistake: bool) -> None:
    theory, cells, label = state.lasting, state.reservoir.cells[row], state.reservoir.labels[row]
    own_row = window.remember(state, theory, cells, label, match, spare.lasting)
    bits.put(theory.window.mistakes, own_row, is_mistake)
    is_young = theory.window.n_added < len(theory.window.labels)
    refits = is_young or random_fraction(state) < state.tuning.lasting_refits
    if refits and refit_bins(state, theory, match.bins):
        locate(theory, state.n_columns, cells, match.bins)
    if theory.search_credit >= 1:
        theory.search_credit -= 1
        choose_terms(state, theory, match.bins)
        invent(state, theory, match.bins, label)
