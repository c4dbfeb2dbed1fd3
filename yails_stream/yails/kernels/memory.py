"""The remembered examples, by age and by class.

Rows are reached by age, 0 for the newest, so no result depends on where the ring holds them.
"""

from __future__ import annotations

from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.yails.kernels.conditions import is_known
from yails_stream.yails.kernels.records import MAX_LEARNED_TOKENS, Longs, Memory, Query, State


@small_kernel
def row_at(memory: Memory, age: int) -> int:
    row = memory.next_row - 1 - age
    return row + len(memory.labels) if row < 0 else row


@small_kernel
def age_of(memory: Memory, row: int) -> int:
    return row_at(memory, row)  # the sum of the two is the same either way


@small_kernel
def row_of_class(memory: Memory, label: int, age: int) -> int:
    """Return one of a class's rows, by its age among those."""
    return memory.by_class[memory.class_start[label] + memory.class_size[label] - 1 - age]


@small_kernel
def ends_in_run(memory: Memory, label: int, length: int) -> bool:
    """Tell whether so many of the latest rows are all of one class."""
    has_enough = length <= memory.class_size[label]
    return has_enough and age_of(memory, row_of_class(memory, label, length - 1)) == length - 1


@view_kernel
def tokens_of(memory: Memory, row: int) -> Longs:
    first = memory.first_token[row]
    return memory.tokens[first : first + memory.token_counts[row]]


@small_kernel
def has_room(memory: Memory, n_tokens: int) -> bool:
    """Tell whether the arrays can take another row, or are as large as they may be."""
    n_tokens = min(n_tokens, MAX_LEARNED_TOKENS)
    needed = min(memory.n_tokens + n_tokens, memory.token_limit) + 2 * MAX_LEARNED_TOKENS
    has_row = min(memory.n_rows + 1, memory.row_limit) <= len(memory.labels)
    return has_row and (not n_tokens or needed <= len(memory.tokens))


@kernel
def remember(state: State, query: Query, label: int, weight: float, stands_for: float) -> int:
    """Keep an example, in place of the oldest if need be. Return its row."""
    memory, n_tokens = state.memory, min(query.n_tokens, MAX_LEARNED_TOKENS)
    while memory.n_rows >= memory.row_limit or memory.n_tokens + n_tokens > memory.token_limit:
        oldest = row_at(memory, memory.n_rows - 1)
        _count_row(state, oldest, -1)
        memory.class_start[memory.labels[oldest]] += 1
    row = memory.next_row
    memory.next_row = row + 1 if row + 1 < len(memory.labels) else 0
    memory.n_added += 1
    for column in range(state.n_columns):
        memory.cells[row, column], memory.bins[row, column] = (
            query.cells[column],
            query.bins[column],
        )
    memory.labels[row], memory.weights[row], memory.stands_for[row] = label, weight, stands_for
    memory.oversampling[row] = memory.counted[row] = 1.0
    memory.losses[row], memory.is_binned[row] = 0.0, True
    if memory.next_token + n_tokens > len(memory.tokens):  # a row's tokens stay together
        memory.next_token = 0
    memory.first_token[row], memory.token_counts[row] = memory.next_token, n_tokens
    for index in range(n_tokens):
        memory.tokens[memory.next_token + index] = query.tokens[index]
    memory.next_token += n_tokens
    place = memory.class_start[label] + memory.class_size[label]
    _count_row(state, row, 1)
    if place < memory.class_end[label]:
        memory.by_class[place] = row
    else:
        sort_by_class(memory)
    return row


@small_kernel
def _count_row(state: State, row: int, change: int) -> None:
    memory = state.memory
    memory.n_rows += change
    memory.n_tokens += change * memory.token_counts[row]
    memory.class_size[memory.labels[row]] += change
    for column in range(state.n_columns):
        state.columns[column].n_unknown += change * (not is_known(memory.cells[row, column]))


@kernel
def sort_by_class(memory: Memory) -> None:
    """List each class's rows. Half of the spare room goes by size, and half to all alike."""
    n_classes, spare, start = len(memory.class_size), len(memory.by_class) - memory.n_rows, 0
    for label in range(n_classes):
        size, memory.class_size[label] = memory.class_size[label], 0
        memory.class_start[label] = start
        start += size + spare * size // (2 * memory.n_rows + 1) + spare // (2 * n_classes)
        memory.class_end[label] = start
    for age in range(memory.n_rows - 1, -1, -1):
        row = row_at(memory, age)
        label = memory.labels[row]
        memory.by_class[memory.class_start[label] + memory.class_size[label]] = row
        memory.class_size[label] += 1
