"""Give an example that was learned another label."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import chance, classes, conditions, memory, points, stream
from yails_stream.yails.kernels.conditions import is_absent
from yails_stream.yails.kernels.records import MAX_LEARNED_TOKENS, NONE, Query, Rules, State
from yails_stream.yails.kernels.scorecard import card


@kernel
def find(state: State, query: Query, label: int) -> int:
    """Return the latest row that holds a query's example with this label, or NONE."""
    points.fill_cells(state, query)
    for age in range(state.memory.class_size[label]):
        row = memory.row_of_class(state.memory, label, age)
        if _holds(state, row, query):
            return int(row)
    return NONE


@small_kernel
def _holds(state: State, row: int, query: Query) -> bool:
    for column in range(state.n_columns):
        kept, own = state.memory.cells[row, column], query.cells[column]
        is_nothing = is_absent(own) and kept == 0  # the feature may have been a count then
        if bits.float_bits(kept) != bits.float_bits(own) and not is_nothing:
            return False
    tokens = memory.tokens_of(state.memory, row)
    is_same = len(tokens) == min(query.n_tokens, MAX_LEARNED_TOKENS)
    for index in range(len(tokens) if is_same else 0):
        is_same &= tokens[index] == query.tokens[index]
    return is_same


@kernel
def relabel(state: State, query: Query, row: int, old: int, new: int) -> None:
    """Correct the counts, and the example's row. With NONE for that, it gets one."""
    kept, counts = state.memory, state.classes
    points.score(state, query)
    if row == NONE:
        weight = counts.weights[old] / counts.counts[old]
        row = stream.remember(state, query, new, weight, 1.0)
        number = kept.n_added - 1
    else:
        number = kept.n_added - 1 - memory.age_of(kept, row)
        kept.class_size[old] -= 1
        kept.class_size[new] += 1
        kept.labels[row], kept.stands_for[row], kept.oversampling[row] = new, 1.0, 1.0
        memory.sort_by_class(kept)
    # Counts fade, and a class that has had an example never ceases to be one.
    left = max(1 - 1 / counts.counts[old], 1e-3)
    counts.counts[old], counts.weights[old] = counts.counts[old] * left, counts.weights[old] * left
    counts.counts[new] += 1
    counts.weights[new] += kept.weights[row]
    counts.observed[old] = max(counts.observed[old] - classes.is_rare(state, old), 0.0)
    if classes.is_rare(state, new):
        counts.observed[new] += 1
        counts.burst, counts.drought = counts.burst + 1, 0.0
    classes.refresh(state)

    for place in query.counted[: query.n_counted]:
        if place != NONE:
            by_class, counted = state.values.by_class[place], kept.counted[row]
            by_class[old], by_class[new] = max(by_class[old] - counted, 0), by_class[new] + counted
            _correct_entry(state, place, old, new)
    for place in query.words[: query.n_words]:
        _correct_entry(state, place, old, new)
    for rules in state.pool, state.experts, state.foreground.rules:
        _correct_records(rules, query, number, old, new)
    card.correct(state, query, old, new)
    state.revision += 1


@small_kernel
def _correct_entry(state: State, place: int, old: int, new: int) -> None:
    entry = state.values.entries[place]
    entry.n_right = card.corrected(entry.n_right, entry.n_matched, entry.label, old, new)


@kernel
def _correct_records(rules: Rules, query: Query, number: int, old: int, new: int) -> None:
    for slot in range(len(rules.label)):
        is_met = conditions.matches(rules, slot, query.cells, query.tokens[: query.n_tokens])
        if is_met and rules.born[slot] <= number:
            n_right, n_matched = rules.n_right[slot], rules.n_matched[slot]
            rules.n_right[slot] = card.corrected(n_right, n_matched, rules.label[slot], old, new)


@kernel
def rehearse(state: State, query: Query, spare: Query, label: int) -> None:
    """Replay as an example with the new label would, so that a file of corrections is learned."""
    chance.restart(state)
    state.random_state ^= query.digest
    stream.replay(state, spare, label, query.n_tokens > 0)
