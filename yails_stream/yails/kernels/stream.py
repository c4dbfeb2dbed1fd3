"""One event, from start to end."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels import redundancy, theory, vote_learning, voting, window
from yails_stream.yails.kernels.answer import answer, find_leader, find_probabilities
from yails_stream.yails.kernels.bins import locate
from yails_stream.yails.kernels.candidates import earns_promotion
from yails_stream.yails.kernels.matching import match
from yails_stream.yails.kernels.rebinning import refit_bins
from yails_stream.yails.kernels.reliability import update_records
from yails_stream.yails.kernels.revise import revise, revisit
from yails_stream.yails.kernels.state import (
    BACKGROUND,
    DYNAMIC,
    EXHAUSTIVE,
    LABEL,
    LEADER,
    NONE,
    ON_LABEL,
    PROBABILITIES,
    VOTE,
    State,
    Work,
    random_below,
    random_fraction,
    youth,
)
from yails_stream.yails.kernels.weights import survey

SURPRISE = 0.7  # the theory is revised when the true class gets less than this
EARLY_REPLAYS = 12  # per example of a new model
SURVEYS, EARLY_SURVEYS = 0.06, 2  # rules per example
REVISITS = 0.03  # remembered examples per example
REVIEW_PERIOD = 64
MAX_RELATIVE_WEIGHT = 20.0


@kernel
def predict(state: State, work: Work, detail: int, promote: bool) -> int:
    """Answer `work.row`."""
    locate(state, work, work.row)
    match(state, work)
    label = answer(state, work)
    if detail >= PROBABILITIES:
        find_probabilities(state, work, label)
    if work.voted and (detail == LEADER or promote):
        find_leader(state, work, label)
    if promote and work.source == BACKGROUND:
        redundancy.promote(state, work, work.decider)
    return label


@kernel
def predict_then_learn(
    state: State, work: Work, spare: Work, label: int, weight: float, promote: bool
) -> int:
    """Answer `work.row`, and learn it unless its weight is 0."""
    # A query that promotes changes the model that then learns, so it is asked by itself.
    queried = predict(state, work, LABEL, True) if promote else NONE
    answered = predict(state, work, PROBABILITIES, False)
    work.true_probability = work.probabilities[label] if 0 <= label < state.n_classes else 0.0
    if weight > 0:
        if answered == label and work.source == BACKGROUND:
            _promote_on_label(state, work, label)
        _learn(state, work, spare, label, weight, answered)
        _maintain(state, spare)
    return queried if promote else answered


@kernel
def _promote_on_label(state: State, work: Work, label: int) -> None:
    """The background was right. It was needed if no foreground rule matched."""
    if (
        state.promote_on != ON_LABEL
        or state.redundancy != DYNAMIC
        or bits.count_both(work.matched, state.foreground)
    ):
        return
    if work.voted:
        find_leader(state, work, label)
    if state.rule_label[work.decider] == label and earns_promotion(state, work, work.decider):
        redundancy.promote(state, work, work.decider)


@kernel
def _learn(state: State, work: Work, spare: Work, label: int, weight: float, answered: int) -> None:
    vote_is_taken = work.voted and label < state.n_classes
    relative_weight = _count_class(state, label, weight)
    voted, confidence = answered, work.true_probability
    if state.combination == VOTE:
        if not vote_is_taken:
            voted = voting.vote(state, work)
            voting.scores_to_probabilities(state, work, voted)
            confidence = work.probabilities[label]
        vote_learning.learn_example(state, work, label, relative_weight)
    update_records(state, work, label, answered, voted)

    row = window.remember(state, work, spare, label)
    bits.put(state.mistakes, row, voted != label)
    bits.put(state.foreground_rows, row, bits.count_both(work.matched, state.foreground) > 0)
    if confidence < SURPRISE or youth(state) > 0.25 or state.search == EXHAUSTIVE:
        if refit_bins(state, work):
            window.recall(state, work, row)
        revise(state, work, label)


@kernel
def _count_class(state: State, label: int, weight: float) -> float:
    """Update the class frequencies. Return the example's weight beside the usual one."""
    state.n_classes = max(state.n_classes, label + 1)
    span = min(state.n_learned + 1, len(state.labels))
    state.mean_weight += (weight - state.mean_weight) / span
    relative_weight = weight / max(state.mean_weight, weight / MAX_RELATIVE_WEIGHT, 1e-300)
    kept = 1 - 1 / len(state.labels)
    for other in range(state.n_classes):
        state.class_weights[other] = state.class_weights[other] * kept + 1e-6  # never impossible
    state.class_weights[label] += relative_weight
    return relative_weight


@kernel
def _maintain(state: State, spare: Work) -> None:
    """Do a small share of the work that no single example calls for."""
    if state.combination == VOTE:
        for _ in range(int(EARLY_REPLAYS * youth(state) + random_fraction(state))):
            row = random_below(state, window.n_rows(state))
            window.recall(state, spare, row)
            voting.count_votes(state, spare)
            vote_learning.learn_replayed(state, spare, state.labels[row])
    if random_fraction(state) < REVISITS + youth(state):
        row = random_below(state, window.n_rows(state))
        window.recall(state, spare, row)
        revisit(state, spare, state.labels[row])
    for _ in range(int(SURVEYS + EARLY_SURVEYS * youth(state) + random_fraction(state))):
        rule = random_below(state, min(state.last_id, len(state.rule_id)))
        if state.n_conditions[rule]:
            survey(state, spare, rule)
    if state.n_learned - state.last_review >= min(1 + (state.n_learned >> 5), REVIEW_PERIOD):
        redundancy.review(state, spare)


@kernel
def reindex(state: State, work: Work) -> None:
    """Build the indices, which are empty, from the saved window and rules."""
    for row in range(window.n_rows(state)):
        locate(state, work, state.values[row])
        window.index_row(state, work, row, True)
    for rule in range(len(state.rule_id)):
        if state.n_conditions[rule]:
            theory.enter(state, work, rule)
    bits.both(state.foreground, state.foreground, state.alive)
