"""One event, from start to end."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import (
    alarm,
    answer,
    chance,
    classes,
    conditions,
    memory,
    points,
    pool,
    sightings,
    training,
)
from yails_stream.yails.kernels.chance import random_fraction, random_round
from yails_stream.yails.kernels.records import (
    BACKGROUND,
    DYNAMIC,
    NONE,
    ON_LABEL,
    ON_PREDICT,
    REBIN,
    REPLAYED,
    UNKNOWN_BIN,
    Query,
    State,
)
from yails_stream.yails.kernels.scorecard import card
from yails_stream.yails.kernels.softmax import argmax, softmax

REBINS_PER_DOUBLING, LONGEST_REBIN_PERIOD = 2, 4096


@kernel
def predict(state: State, query: Query, spare: Query, detail: int, is_query: bool) -> None:
    """Answer a row that has been read. Only a query may promote."""
    promotes = is_query and state.promote_on == ON_PREDICT and state.redundancy == DYNAMIC
    answer.answer(state, query, spare, max(detail, answer.SOURCE * promotes))
    if promotes and query.source == BACKGROUND and card.is_blind(state, query):
        answer.find_leader(state, query, spare, answer.likeliest_rival(state, query))
        card.promote_fallback(state, query)


@small_kernel
def is_ready(state: State, query: Query, label: int) -> bool:
    """Tell whether an example can be learned with no help from Python."""
    if label == NONE or query.has_new_names or query.has_first_number or state.tasks:
        return False
    n_entries, n_bytes = sightings.room_needed(state, query)
    has_room = n_entries <= len(state.values.entries) and n_bytes <= len(state.values.spellings)
    return has_room and memory.has_room(state.memory, query.n_tokens)


@kernel
def learn(state: State, query: Query, spare: Query, label: int, weight: float) -> None:
    """Learn a row that has been read. The answer that the query holds is left as it is."""
    if label >= state.n_classes:
        state.n_classes = label + 1
        state.revision += 1
        classes.refresh(state)
    points.score(state, query)
    _promote_fallback(state, query, spare, label)
    chance.restart(state)
    thinning, oversampling = classes.thinning(state, label), 1.0
    if state.classes.rare_share > 0 and state.n_learned:
        softmax(state, query.scores, state.classes.is_class, query.chances)
        classes.follow_rates(state, query.chances, label, weight)
        # The few common examples that look like rare ones show where the line between them is.
        lift = (1 - query.chances[label]) / state.classes.rare_share
        oversampling = min(max(state.tuning.lift_sampling * lift, 1.0), thinning)
    for slot in query.rules[: query.n_rules]:
        conditions.record(state.pool, slot, label)
    is_kept = random_fraction(state) * thinning < oversampling
    row = take_in(state, query, label, weight, thinning / oversampling if is_kept else 0.0)
    if is_kept:
        state.memory.oversampling[row] = oversampling
    card.observe(state, query, label, is_kept)
    if row != NONE and classes.trains_on_arrival(state, label):
        _learn_on_arrival(state, query, spare, row)
    replay(state, spare, label, query.n_tokens > 0)


@kernel
def take_in(state: State, query: Query, label: int, weight: float, stands_for: float) -> int:
    """Count an example and, if it stands for any, remember it. Return its row or NONE."""
    state.n_learned += 1
    state.revision += 1
    for expert in range(len(state.experts.label)):
        if conditions.matches(state.experts, expert, query.given, query.tokens[: query.n_tokens]):
            conditions.record(state.experts, expert, label)
    weight = classes.bounded_weight(state, weight)
    row = remember(state, query, label, weight, stands_for) if stands_for else NONE
    classes.count(state, label, weight, row != NONE)
    classes.refresh(state)
    sightings.note_columns(state, query)
    sightings.note_values(state, query, label)
    return row


@small_kernel
def remember(state: State, query: Query, label: int, weight: float, stands_for: float) -> int:
    row = memory.remember(state, query, label, weight, stands_for)
    n_added = state.memory.n_added
    period = (1 << 63 - bits.leading_zeros(n_added)) // REBINS_PER_DOUBLING
    state.tasks |= REBIN * (n_added % min(max(period, 1), LONGEST_REBIN_PERIOD) == 0)
    return row


@small_kernel
def _promote_fallback(state: State, query: Query, spare: Query, label: int) -> None:
    """Promote a background rule that was needed, once the label shows that it was right."""
    if state.promote_on != ON_LABEL or state.redundancy != DYNAMIC:
        return
    lacks_value = False
    for column in range(state.n_columns):
        lacks_value |= query.bins[column] == UNKNOWN_BIN
    if not lacks_value or argmax(state, query.scores, NONE) != label:
        return
    card.add_up(state, query)
    if card.choose(state, query, NONE) != label and card.is_blind(state, query):
        given = query.label, query.source, query.decider_in, query.decider, query.n_filled
        query.label, query.n_filled = label, 0
        answer.find_leader(state, query, spare, argmax(state, query.scores, label))
        card.promote_fallback(state, query)
        query.label, query.source, query.decider_in, query.decider, query.n_filled = given


@small_kernel
def _earliness(state: State) -> float:
    """Fall from 1 to 0 over the first hundreds of examples, each of which merits extra work."""
    n_classes = min(max(state.n_classes, 2), state.tuning.early_classes)
    return 1 / (1 + state.n_learned / (state.tuning.early_span * n_classes))


@small_kernel
def _effort(state: State, is_for_replay: bool) -> float:
    """The weights that count for more in the blend get more of the work."""
    total, usual = 1e-9, state.tuning.usual_part
    for coefficient in state.points.blend:
        total += abs(coefficient)
    part = max(state.points.blend[REPLAYED], 0.0) / total
    return min(max(part / usual if is_for_replay else (1 - part) / (1 - usual), 0.25), 1.5)


@kernel
def _learn_on_arrival(state: State, query: Query, spare: Query, row: int) -> None:
    """Only the common classes take part in this, so a run of a rare one's labels moves nothing."""
    label, tuning = state.memory.labels[row], state.tuning
    # A run that holds much of its class is a sorted file. Taken for a drift, it would leave the
    # model answering that class alone.
    length = max(tuning.sorted_run, int(state.memory.class_size[label] * tuning.sorted_share))
    is_sorted = memory.ends_in_run(state.memory, label, length)
    is_surprise = not is_sorted and _follow_drift(state, query, row)
    if is_sorted and not memory.ends_in_run(state.memory, label, length + 1):
        training.clear_arrival_weights(state)
        state.alarm = 0.0
    points.add_up(state, state.points, query, state.classes.replay_prior, False)
    training.train_replayed(state, query, row, state.classes.is_common)
    if not state.n_searchable:
        return
    if is_surprise and random_fraction(state) < tuning.recent_searches * _effort(state, False):
        pool.search_recent(state, row, spare)
    for _ in range(random_round(state, tuning.early_searches * _earliness(state) ** 2)):
        if not is_sorted and random_fraction(state) < tuning.early_recent:
            pool.search_recent(state, row, spare)
        else:
            pool.search_hard(state, row, spare)


@kernel
def _follow_drift(state: State, query: Query, row: int) -> bool:
    """Train the blend and the weights on arrival. Tell whether the example was a surprise."""
    label, tuning = state.memory.labels[row], state.tuning
    weight = classes.arrival_weight(state, state.memory.weights[row])
    softmax(state, query.scores, state.classes.is_common, query.chances)
    of_label, is_wrong = query.chances[label], argmax(state, query.chances, NONE) != label
    # A class that has come only in this run had no fair score.
    if not memory.ends_in_run(state.memory, label, state.memory.class_size[label]):
        training.train_blend(state, query, label, weight)
    if query.n_rules > 1:
        training.train_on_arrival(state, query, label, weight)
    if state.redundancy == DYNAMIC and state.n_searchable:
        alarm.watch(state, row, is_wrong, of_label)
    return of_label < tuning.surprise


@kernel
def replay(state: State, spare: Query, label: int, has_tokens: bool) -> None:
    """Train on examples drawn from memory, and search for rules where they are got wrong."""
    tuning, n_common, rare_share = state.tuning, state.classes.n_common, state.classes.rare_share
    if n_common + (rare_share > 0) < 2:
        return
    n_replays = tuning.early_replays * _earliness(state)
    if n_common > 1:
        n_replays = (n_replays + tuning.replays) * _effort(state, True)
    else:
        # Most of the work is spread evenly, so it is not all done in the midst of a file of rare
        # labels. Some comes with those labels, so that a file that comes last is learned too.
        per_rare = min((n_replays + tuning.rare_replays) / rare_share, tuning.max_rare_replays)
        n_replays = per_rare * (rare_share + tuning.prompt_replays * classes.is_rare(state, label))
    n_replays += tuning.word_replays * has_tokens
    rehearse(state, spare, random_round(state, n_replays))


@kernel
def rehearse(state: State, spare: Query, n_replays: int) -> None:
    tuning = state.tuning
    rate = tuning.hard_searches if state.classes.n_common > 1 else tuning.rare_hard_searches
    for _ in range(n_replays):
        drawn = classes.draw_example(state)
        error = training.replay(state, drawn, spare)
        if state.n_searchable and random_fraction(state) < rate * error:
            pool.search_hard(state, drawn, spare)
