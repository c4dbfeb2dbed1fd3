"""Fill a query from a dict, or from one row of a batch."""

from __future__ import annotations

from yails_stream.compiled import objects
from yails_stream.compiled.bits import bits_float, float_bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import load, store
from yails_stream.data.cells import ABSENT_CODE, QUIET_NAN
from yails_stream.data.values import MAX_FEATURES
from yails_stream.yails.kernels import scalars, values
from yails_stream.yails.kernels.records import (
    BANNED,
    CATEGORY,
    CODE,
    DECLARED,
    EQUALS,
    INVITED,
    KIND,
    NAME,
    NEGATIVE,
    NONE,
    OPEN,
    POSITIVE,
    VALUE,
    WORD,
    Batch,
    Longs,
    Query,
    State,
)
from yails_stream.yails.kernels.scalars import Scalar, code_of, read_scalar, scramble, settle

_NO_VALUE = (scalars.BOOLEAN, 1, 0)  # of a token that is only a name and a sign


@kernel
def read_dict(state: State, query: Query, x: int) -> bool:
    """Return False for a dict that holds something to settle first, or too much."""
    _start(state, query)
    cursor, n_items = objects.address_of(query.cursor), 0
    query.cursor[0] = 0
    while objects.dict_next(x, cursor, cursor + 8, cursor + 16):
        key, given = query.cursor[1], query.cursor[2]
        name = read_scalar(query, key)
        n_items += 1
        if name[0] < scalars.INTEGER or name[0] == scalars.BOOLEAN or n_items > MAX_FEATURES:
            return False
        role = objects.dict_get(state.roles, key)
        column = objects.as_long(role, cursor + 24) if role else NONE
        if not _take(state, query, column, name, read_value(state, query, column, given)):
            return False
    return _finish(state, query)


@small_kernel
def read_value(state: State, query: Query, column: int, address: int) -> Scalar:
    scalar = read_scalar(query, address)
    is_spelled = scalar[0] >= scalars.STRING and query.cursor[3] == scalars.SPELLED
    if column < 0:
        return settle(OPEN, False, scalar, is_spelled)
    info = state.columns[column]
    return settle(info.reading, info.has_words, scalar, is_spelled)


@kernel
def read_row(state: State, query: Query, batch: Batch, row: int) -> bool:
    _start(state, query)
    n_dense, first = len(batch.dense), batch.starts[row]
    for item in range(n_dense + batch.starts[row + 1] - first):
        is_dense, entry = item < n_dense, first + item - n_dense
        feature = item if is_dense else n_dense + batch.names[entry]
        number = batch.dense[item, row] if is_dense else batch.amounts[entry]
        if is_dense and batch.first_scalars[item] != NONE:
            value = scalar_at(batch.scalars[batch.first_scalars[item] + int(number)], 0)
        else:
            value = (scalars.NUMBER if number == number else scalars.NULL), float_bits(number), 0
        name = scalar_at(batch.name_scalars[feature], 0)
        if not _take(state, query, batch.columns[feature], name, value):
            return False
    return _finish(state, query)


@small_kernel
def scalar_at(fields: Longs, first: int) -> Scalar:
    return fields[first], fields[first + 1], fields[first + 2]


@small_kernel
def put_scalar(fields: Longs, first: int, scalar: Scalar) -> None:
    fields[first], fields[first + 1], fields[first + 2] = scalar


@small_kernel
def _start(state: State, query: Query) -> None:
    for column in range(state.n_columns):
        query.given[column] = bits_float(ABSENT_CODE)
    query.n_tokens = query.has_new_names = query.has_first_number = 0


@small_kernel
def _take(state: State, query: Query, column: int, name: Scalar, value: Scalar) -> bool:
    kind = value[0]
    if kind == scalars.REFUSED:
        return False
    if column < 0:
        _take_sparse(state, query, column, name, value)
    elif kind == scalars.NULL:
        query.given[column] = bits_float(QUIET_NAN)
    elif kind == scalars.NUMBER and _is_boolean(state, column, bits_float(value[1])):
        _take_category(state, query, column, name, (scalars.BOOLEAN, int(bits_float(value[1])), 0))
    elif kind == scalars.NUMBER:
        number, info = bits_float(value[1]), state.columns[column]
        query.given[column] = number + 0.0  # -0.0 is 0.0
        query.has_first_number |= info.reading == OPEN
        if state.is_wide and info.is_count and number > 0:
            _add_token(query, info.name_code, POSITIVE, name, _NO_VALUE)
    else:
        _take_category(state, query, column, name, value)
    return True


@small_kernel
def _is_boolean(state: State, column: int, number: float) -> bool:
    """On a feature that has held booleans and no numbers, 1 is True and 0 is False."""
    info = state.columns[column]
    return info.reading == OPEN and (number == 0 or number == 1) and has_booleans(state, column)


@kernel
def has_booleans(state: State, column: int) -> bool:
    for truth in range(2):
        code = code_of(state.columns[column].name_code, CATEGORY, (scalars.BOOLEAN, truth, 0))
        if values.find(state.values, code) != NONE:
            return True
    return False


@kernel
def _take_category(state: State, query: Query, column: int, name: Scalar, value: Scalar) -> None:
    info = state.columns[column]
    kind, start, length = value
    words_start, stop = start, start + length
    if kind == scalars.SPLIT_TEXT:
        while objects.byte_at(words_start) != scalars.WORD_MARK:
            words_start += 1
        value = scalars.STRING, start, words_start - start
        words_start += 1
    if info.has_words:
        _take_words(query, info.name_code, name, words_start, stop)
    query.given[column] = bits_float(code_of(info.name_code, CATEGORY, value))
    put_scalar(query.spelled_cells[column], NAME, name)
    put_scalar(query.spelled_cells[column], VALUE, value)


@kernel
def _take_words(query: Query, name_code: int, name: Scalar, start: int, stop: int) -> None:
    """Split as `data.text.words` does. Text that is not ASCII has been through that already."""
    first = start
    for address in range(start, stop + 1):
        if address == stop or not _is_word_byte(objects.byte_at(address)):
            if address > first:
                word = scalars.WORD_STRING, first, address - first
                _add_token(query, name_code, WORD, name, word)
            first = address + 1


@small_kernel
def _is_word_byte(byte: int) -> bool:
    is_letter = ord("a") <= byte | 32 <= ord("z")
    return is_letter or ord("0") <= byte <= ord("9") or byte == ord("_") or byte >= 128


@kernel
def _take_sparse(state: State, query: Query, role: int, name: Scalar, value: Scalar) -> None:
    """A feature with no column asks for one or, once there are too many, is only a token."""
    kind, number = value[0], bits_float(value[1])
    is_zero = kind == scalars.NUMBER and number == 0 and (state.reads_counts | state.is_wide) > 0
    if role == DECLARED:
        query.has_new_names = 1
    elif role == BANNED or is_zero:
        return
    elif not state.is_wide:
        query.has_new_names = 1
    elif kind == scalars.NUMBER:
        query.has_new_names |= role == INVITED
        sign = POSITIVE if number >= 0 else NEGATIVE
        _add_token(query, scalars.hash_scalar(0, name), sign, name, _NO_VALUE)
    elif kind != scalars.NULL:
        query.has_new_names |= role == INVITED
        _add_token(query, scalars.hash_scalar(0, name), EQUALS, name, value)


@kernel
def _add_token(query: Query, name_code: int, kind: int, name: Scalar, value: Scalar) -> None:
    if query.n_tokens < len(query.tokens):
        token = query.spelled_tokens[query.n_tokens]
        token[CODE], token[KIND] = code_of(name_code, kind, value), kind
        put_scalar(token, NAME, name)
        put_scalar(token, VALUE, value)
    query.n_tokens += 1


@kernel
def _finish(state: State, query: Query) -> bool:
    """Sort the tokens, so that nothing depends on the order of a dict, and drop repeats."""
    if query.n_tokens > len(query.tokens):
        return False
    _sort_tokens(query.spelled_tokens, query.n_tokens)
    digest, n_distinct = 0, 0
    for index in range(query.n_tokens):
        code = query.spelled_tokens[index, CODE]
        if not n_distinct or code != query.tokens[n_distinct - 1]:
            store(query.spelled_tokens[n_distinct], 0, load(query.spelled_tokens[index], 0))
            query.tokens[n_distinct] = code
            digest = scramble(digest, code)
            n_distinct += 1
    query.n_tokens = n_distinct
    for column in range(state.n_columns):
        digest += scramble(column * 0x1E3779B97F4A7C15, float_bits(query.given[column]))
    query.digest = digest
    return True


@small_kernel
def _sort_tokens(tokens: Longs, n_tokens: int) -> None:
    """Shell's sort."""
    gap = 1
    while gap * 9 < n_tokens:
        gap = gap * 3 + 1
    while gap:
        for index in range(gap, n_tokens):
            moving, code = load(tokens[index], 0), tokens[index, CODE]
            while index >= gap and tokens[index - gap, CODE] > code:
                store(tokens[index], 0, load(tokens[index - gap], 0))
                index -= gap
            store(tokens[index], 0, moving)
        gap //= 3
