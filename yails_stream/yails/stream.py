"""One event, from start to end."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact, recent_votes, value_rules, vote
from yails_stream.yails.decide.answer import answer, answer_unaided, consult, has_voters
from yails_stream.yails.decide.matching import call_voters, match_row
from yails_stream.yails.decide.pulls import find_leader
from yails_stream.yails.decide.weights import weigh_conditions
from yails_stream.yails.induce import lasting
from yails_stream.yails.induce.quality import update_records
from yails_stream.yails.induce.revise import revise, revisit
from yails_stream.yails.memory import reservoir, sightings, window
from yails_stream.yails.memory.rebinning import refit_bins
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import (
    DYNAMIC,
    EXHAUSTIVE,
    ON_LABEL,
    ON_PREDICT,
    SWEEP,
    VOTE,
    State,
    random_below,
    random_fraction,
    random_round,
    youth,
)
from yails_stream.yails.state.query import BACKGROUND, LASTING_COUNT, Match, Query
from yails_stream.yails.state.rules import N_VOTES
from yails_stream.yails.tiers import alarm, bans, foreground, promotion, review, split

# How much of an answer is wanted; each adds to the last. Only a query may promote.
NOTHING, LABEL, SOURCE, LEADER = range(4)

MAX_RELATIVE_WEIGHT = 1000.0
MAX_RECENT_WEIGHT = 20.0  # the recent votes' steps do not adapt to larger ones
PRIOR_PERIOD = 32
REVISING_YOUTH = 0.25  # until youth falls to this, every example prompts a revision


@kernel
def predict(state: State, query: Query, spare: Query, detail: int, is_query: bool) -> int:
    """Answer a row that has been read."""
    promotes = is_query and state.promote_on == ON_PREDICT and state.redundancy == DYNAMIC
    label = answer(state, query, spare, detail >= SOURCE or promotes)
    if detail == LEADER and query.by_vote:
        find_leader(state, query, label)
    if promotes and query.source == BACKGROUND:
        promotion.promote_stand_in(state, query, label)
        state.revision += 1
    return label


@small_kernel
def is_ready(state: State, query: Query, label: int) -> bool:
    """Tell whether an example can be learned with no help from Python."""
    is_new = label == NONE or query.has_new_names or query.has_first_number
    if is_new or state.chores:
        return False
    n_entries, n_bytes = sightings.room_needed(state, query)
    has_room = n_entries <= len(state.values.entries) and n_bytes <= len(state.values.spellings)
    return has_room and reservoir.has_room(state.reservoir, query.n_tokens)


@kernel
def learn(state: State, query: Query, spare: Query, label: int, weight: float) -> None:
    """Learn a row that has been read. The answer that the query holds is left as it is."""
    consult(state, query)
    voted = _stand_in(state, query, spare, label)
    is_new_class = label >= state.n_classes
    weight = _count_class(state, label, weight)
    if state.reservoir.seen_by_class[label] <= vote.NEW_CLASS or not state.n_learned % PRIOR_PERIOD:
        vote.refresh_priors(state)
    if is_new_class and state.combination == VOTE:
        vote.count(state, query)
    is_surprise = _learn_recent_votes(state, query, label, weight, voted)
    state.n_learned += 1
    state.revision += 1

    tokens = query.tokens[: query.n_tokens]
    for expert in range(len(state.experts.label)):
        if exact.matches(state.experts, expert, query.given, tokens):
            exact.record(state.experts, expert, label)
    update_records(state.recent, query.recent, label)
    row = reservoir.offer(state, query, label, weight)
    foreground.observe(state, query, label, weight, row)
    remembered = window.remember(
        state, state.recent, query.cells, label, query.recent, spare.recent
    )
    bits.put(state.recent.window.mistakes, remembered, voted != label)
    if state.combination == VOTE:
        update_records(state.lasting, query.lasting, label)
        if row != NONE and state.n_searchable:
            lasting.learn(state, query, spare, row)

    version = state.bins_version
    sightings.note_columns(state, query)
    sightings.note_values(state, query, label)
    if state.combination == VOTE:
        _learn_value_rules(state, query, spare, label, weight, row != NONE)
    if is_surprise and state.n_searchable:
        if refit_bins(state, state.recent, query.recent.bins) or version != state.bins_version:
            match_row(state.recent, state.n_columns, query.cells, query.recent)
        revise(state, query.recent, label)
    _maintain(state, spare.recent)


@small_kernel
def _stand_in(state: State, query: Query, spare: Query, label: int) -> int:
    """Promote a background rule that was needed and right. Return the learned rules' answer."""
    promotes = state.promote_on == ON_LABEL and state.redundancy == DYNAMIC
    is_plain = state.is_selective and not query.recent.any_unknown
    if state.combination == VOTE and (is_plain or not promotes):
        return query.winner if state.n_classes else NONE
    for column in range(state.n_columns):
        spare.given[column] = query.given[column]
    for index in range(query.n_tokens):
        spare.tokens[index] = query.tokens[index]
    spare.n_tokens, spare.voted_at = query.n_tokens, NONE
    answered = answer_unaided(state, spare)
    in_foreground = bits.count_both(spare.recent.matched, state.recent.foreground) > 0
    if promotes and answered == label and spare.source == BACKGROUND and not in_foreground:
        promotion.promote_stand_in(state, spare, label)
    return answered


@kernel
def _count_class(state: State, label: int, weight: float) -> float:
    """Update the class frequencies. Return the example's weight beside the usual one."""
    state.n_classes = max(state.n_classes, label + 1)
    span = len(state.recent.window.labels)
    state.mean_weight += (weight - state.mean_weight) / min(state.n_learned + 1, span)
    relative_weight = weight / max(state.mean_weight, weight / MAX_RELATIVE_WEIGHT, 1e-300)
    for other in range(state.n_classes):
        # No class is ever impossible.
        state.class_weights[other] = state.class_weights[other] * (1 - 1 / span) + 1e-6
    state.class_weights[label] += relative_weight
    state.reservoir.seen_by_class[label] += 1
    return relative_weight


@small_kernel
def _learn_recent_votes(state: State, query: Query, label: int, weight: float, voted: int) -> bool:
    """Return whether the example calls for a revision of the recent rules."""
    is_due = state.search == EXHAUSTIVE or youth(state) > REVISING_YOUTH
    if state.combination != VOTE:
        return is_due or voted != label
    vote.learn_trust(state, query, label, weight)
    if not state.n_searchable:
        return False
    capped = min(weight, MAX_RECENT_WEIGHT)
    recent_votes.learn_example(state.recent, state.n_classes, query.recent, label, capped)
    if is_due or not has_voters(query):
        return True
    if query.chances[label] >= state.tuning.surprise:
        return False
    return random_fraction(state) < _recent_effort(state)


@small_kernel
def _recent_effort(state: State) -> float:
    """The more the other counts are trusted, the less the recent rules are revised."""
    own, others = 1e-9, 0.0
    for kind in range(N_VOTES):
        own += abs(state.trust[kind])
    for kind in range(LASTING_COUNT, LASTING_COUNT + 2):
        others += max(state.trust[kind], 0.0)
    effort = own / (own + others)
    if not state.next_trial:
        effort /= 1 + (state.n_learned - state.concept_start) / state.tuning.calming_span
    return max(effort, state.tuning.min_recent_effort)


@small_kernel
def _learn_value_rules(
    state: State, query: Query, spare: Query, label: int, weight: float, is_kept: bool
) -> None:
    if query.n_value_voters:
        value_rules.learn_values(state, query, spare, label, weight)
    if query.n_word_voters:
        value_rules.learn_words(state, query, label, weight, is_kept)
    if state.redundancy == DYNAMIC and state.n_searchable:
        alarm.watch(state, query.winner != label, query.chances[label])


@kernel
def _maintain(state: State, spare: Match) -> None:
    """Do a small share of the work that no single example calls for."""
    theory, tuning = state.recent, state.tuning
    examples, n_rows = theory.window, window.n_rows(theory.window)
    if state.combination == VOTE and state.n_searchable:
        for _ in range(random_round(state, tuning.early_replays * youth(state))):
            row = random_below(state, n_rows)
            match_row(theory, state.n_columns, examples.cells[row], spare)
            call_voters(theory, spare)
            recent_votes.count_votes(theory, state.n_classes, spare)
            recent_votes.learn_replayed(theory, state.n_classes, spare, examples.labels[row])
    if random_fraction(state) < tuning.revisits + youth(state):
        row = random_below(state, n_rows)
        match_row(theory, state.n_columns, examples.cells[row], spare)
        revisit(state, spare, examples.labels[row])
    refreshes = tuning.refreshes if state.combination == VOTE else tuning.opinion_refreshes
    for _ in range(random_round(state, refreshes + tuning.early_refreshes * youth(state))):
        rule = random_below(state, min(theory.n_made, len(theory.rule_id)))
        if theory.n_conditions[rule]:
            weigh_conditions(theory, state.n_classes, rule)
    if len(state.bans.label):  # a rule may drift into being a near copy
        bans.remove_if_banned(state, theory, state.n_learned % len(theory.rule_id))
        n_lasting = min(state.lasting.n_made, state.lasting.rule_limit)
        if n_lasting:
            bans.remove_if_banned(state, state.lasting, state.n_learned % n_lasting)
    if state.is_selective:
        review.review_if_due(state)
    else:
        split.split_if_due(state)
    state.chores |= SWEEP * (state.is_wide and state.n_learned >= state.next_sweep)
