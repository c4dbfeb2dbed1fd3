"""The value table: an entry for each category, word and pair, found by its code."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, load, prefetch, store
from yails_stream.yails.kernels import scalars
from yails_stream.yails.kernels.conditions import is_among, new_id
from yails_stream.yails.kernels.records import (
    CATEGORY,
    MIN_SIGHTINGS,
    NONE,
    PAIR,
    Ints,
    Longs,
    State,
    Values,
)
from yails_stream.yails.kernels.scalars import Scalar

MAX_SPELLING = 4096  # bytes of a name and a value. One that is longer gets no entry.
SPELLING_HEAD = 4  # the name's kind, its length in two bytes, and the value's kind
MAX_COUNT = 2**31 - 1


@small_kernel
def find(values: Values, code: int) -> int:
    mask = len(values.index) - 1
    place = code & mask
    while values.index[place] and values.entries[values.index[place] - 1].code != code:
        place = (place + 1) & mask
    return values.index[place] - 1


@kernel
def find_all(values: Values, codes: Longs, places: Ints) -> None:
    """A large table is not in the cache, so all that will be read is asked for ahead."""
    mask = len(values.index) - 1
    for code in codes:
        prefetch(values.index, code & mask)
    for code in codes:
        prefetch(values.entries, values.index[code & mask] - 1)
        prefetch(values.by_class, values.index[code & mask] - 1)
    for index, code in enumerate(codes):
        places[index] = find(values, code)


@small_kernel
def pair_code(first: int, second: int) -> int:
    return scalars.to_code(scalars.scramble(min(first, second) * 31, max(first, second)))


@small_kernel
def spelling_size(name: Scalar, value: Scalar) -> int:
    return SPELLING_HEAD + scalars.spelled_length(name) + scalars.spelled_length(value)


@kernel
def add(state: State, code: int, kind: int, name: Scalar, value: Scalar) -> int:
    """Return a new entry, or NONE if it is too long to spell. A pair is spelled as two codes."""
    values, size = state.values, spelling_size(name, value)
    if size > MAX_SPELLING:
        return NONE
    place, start, n_name = values.n_entries, values.n_bytes, scalars.spelled_length(name)
    values.n_entries, values.n_bytes = place + 1, start + size
    entry, spelling = values.entries[place], values.spellings[start : start + size]
    entry.code, entry.kind, entry.start, entry.length = code, kind, start, size
    entry.owner = 0 if kind == PAIR else scalars.hash_scalar(0, name)
    entry.rule_id, entry.version = new_id(state), 1
    entry.is_banned = is_among(values.banned_codes, code)
    spelling[0], spelling[1], spelling[2] = name[0], n_name & 255, n_name >> 8
    spelling[3] = scalars.STRING if value[0] == scalars.WORD_STRING else value[0]
    for offset in range(n_name):
        spelling[SPELLING_HEAD + offset] = scalars.spelled_byte(name, offset)
    for offset in range(scalars.spelled_length(value)):
        spelling[SPELLING_HEAD + n_name + offset] = scalars.spelled_byte(value, offset)
    _index(values, place)
    return place


@small_kernel
def _index(values: Values, entry: int) -> None:
    mask = len(values.index) - 1
    place = values.entries[entry].code & mask
    while values.index[place]:
        place = (place + 1) & mask
    values.index[place] = entry + 1


@kernel
def index_all(values: Values) -> None:
    for place in range(len(values.index)):
        values.index[place] = 0
    for entry in range(values.n_entries):
        _index(values, entry)


@small_kernel
def is_owner(state: State, column: int, place: int) -> bool:
    return (state.columns[column].name_code ^ state.values.entries[place].owner) & 0xFFFFFFFF == 0


@small_kernel
def column_of(state: State, place: int) -> int:
    """Return the column of an entry's feature, or NONE."""
    for column in range(state.n_columns):
        if is_owner(state, column, place):
            return column
    return NONE


@kernel
def may_name_category(state: State, column: int, cell: float) -> bool:
    """Tell whether a rule that people can read may name a cell's category."""
    place = find(state.values, bits.float_bits(cell))
    if place == NONE:
        return False
    is_frequent = state.values.entries[place].n_seen >= MIN_SIGHTINGS
    return is_frequent or not state.columns[column].is_many_valued


@kernel
def may_name(state: State, place: int) -> bool:
    entry = state.values.entries[place]
    if entry.n_seen >= MIN_SIGHTINGS or entry.kind != CATEGORY:
        return entry.n_seen >= MIN_SIGHTINGS
    column = column_of(state, place)
    return column != NONE and not state.columns[column].is_many_valued


@small_kernel
def may_list(state: State, place: int) -> bool:
    """Tell whether the scorecard may name a token or an id."""
    if place == NONE:
        return False
    entry = state.values.entries[place]
    return entry.n_seen >= MIN_SIGHTINGS and not entry.is_banned


@small_kernel
def pair_part(values: Values, place: int, which: int) -> int:
    """Return the code of a pair's first or second category."""
    start, code = values.entries[place].start + SPELLING_HEAD + 8 * which, 0
    for offset in range(8):
        code |= int(values.spellings[start + offset]) << 8 * offset
    return code


@kernel
def keep_only(values: Values, is_kept: Ints) -> None:
    """Drop the other entries, and the pairs that they are part of, and leave no trace of them."""
    for place in range(values.n_entries):
        for which in range(2 if values.entries[place].kind == PAIR and is_kept[place] else 0):
            part = find(values, pair_part(values, place, which))
            is_kept[place] &= part != NONE and is_kept[part]
    n_kept, n_bytes = 0, 0
    for place in range(values.n_entries):
        if is_kept[place]:
            values.entries[n_kept] = values.entries[place]
            entry = values.entries[n_kept]
            for offset in range(entry.length):
                values.spellings[n_bytes + offset] = values.spellings[entry.start + offset]
            for block in range(values.by_class.shape[1] // WIDTH):
                store(values.by_class[n_kept], block, load(values.by_class[place], block))
            entry.start = n_bytes
            n_kept, n_bytes = n_kept + 1, n_bytes + entry.length
    values.n_entries, values.n_bytes = n_kept, n_bytes
    index_all(values)
