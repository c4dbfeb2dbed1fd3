"""The examples that a scorecard is fitted to, and which of them meet a condition."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.compiled.lanes import WIDTH, between, float_total, load
from yails_stream.yails.kernels import values
from yails_stream.yails.kernels.bins import bins_of
from yails_stream.yails.kernels.conditions import allowed, codes_of, holds, is_category
from yails_stream.yails.kernels.memory import age_of, tokens_of
from yails_stream.yails.kernels.records import (
    HAS_TOKEN,
    LACKS_TOKEN,
    NONE,
    WORD,
    Doubles,
    Fit,
    Rules,
    State,
)
from yails_stream.yails.kernels.scorecard import ids
from yails_stream.yails.kernels.scorecard.fitting import among, n_blocks
from yails_stream.yails.kernels.softmax import zeros

MIN_ODDS_RATIO = 1.2
NEAR_COPY = 0.7  # of the examples that either of two rules matches, the share that both do


@kernel
def gather(state: State, fit: Fit) -> None:
    """Find the examples' bins, their classes, and the entries of their ids and tokens."""
    memory, n_tokens = state.memory, 0
    for example, row in enumerate(fit.sample.rows):
        bins_of(state, row)
        bits.put(fit.members[fit.labels[example]], example, True)
        for place in range(len(fit.id_columns)):
            cell = memory.cells[row, fit.id_columns[place]]
            entry = values.find(state.values, bits.float_bits(cell)) if is_category(cell) else NONE
            fit.ids[place, example] = entry if values.may_list(state, entry) else NONE
        for code in tokens_of(memory, row):
            fit.signatures[example] |= _signature(code)
            entry = fit.tokens[n_tokens] = values.find(state.values, code)
            n_tokens += values.may_list(state, entry) and _is_only_a_token(state, entry)
        fit.token_starts[example + 1] = n_tokens
    ids.gather(state, fit)


@small_kernel
def _is_only_a_token(state: State, entry: int) -> bool:
    return state.values.entries[entry].kind == WORD or values.column_of(state, entry) == NONE


@small_kernel
def _signature(code: int) -> int:
    """An example that lacks either of these bits lacks the token."""
    return 1 << (code & 63) | 1 << (code >> 6 & 63)


@view_kernel
def cells_of(state: State, fit: Fit, column: int) -> Doubles:
    if not fit.is_copied[column]:
        fit.is_copied[column] = True
        for example, row in enumerate(fit.sample.rows):
            fit.cells[column, example] = state.memory.cells[row, column]
    return fit.cells[column]


@kernel
def narrow(state: State, fit: Fit, rules: Rules, slot: int, index: int, examples: Bits) -> None:
    """Keep those of some examples that meet a condition."""
    condition = rules.conditions[slot, index]
    if condition.test == HAS_TOKEN:
        wanted = _signature(codes_of(rules, slot, index)[0])
        for block in range(n_blocks(fit)):
            refused = 255 ^ between(load(fit.signatures, block) & wanted, wanted, wanted)
            examples[block >> 3] &= ~(refused << WIDTH * (block & 7))
    if condition.test in (HAS_TOKEN, LACKS_TOKEN) or ids.is_band(rules, slot, index):
        _narrow_singly(state, fit, rules, slot, index, examples)
        return
    cells = cells_of(state, fit, condition.column)
    for word in range(len(examples)):
        if examples[word]:
            examples[word] = allowed(rules, slot, index, cells[64 * word :], examples[word])


@kernel
def _narrow_singly(
    state: State, fit: Fit, rules: Rules, slot: int, index: int, examples: Bits
) -> None:
    memory, banded = state.memory, NONE
    for place in range(len(fit.id_columns) if ids.is_band(rules, slot, index) else 0):
        if fit.id_columns[place] == rules.conditions[slot, index].column:
            ids.find_bands(state, fit, rules.label[slot])
            banded = place
    n_since, lowest = memory.n_added - rules.born[slot], rules.conditions[slot, index].lower
    for word in range(len(examples)):
        remaining, kept = examples[word], 0
        while remaining:
            offset = bits.lowest_bit(remaining)
            remaining &= remaining - 1
            row = fit.sample.rows[64 * word + offset]
            if banded != NONE and age_of(memory, row) >= n_since:  # it helped to choose the list
                kept |= (fit.bands[banded, 64 * word + offset] >= lowest) << offset
            else:
                is_met = holds(rules, slot, index, memory.cells[row], tokens_of(memory, row))
                kept |= is_met << offset
        examples[word] = kept


@kernel
def cover(state: State, fit: Fit, slot: int) -> None:
    """Find the examples that one of the scorecard's rules matches."""
    bits.copy(fit.covered[slot], fit.everyone)
    for index in range(fit.card.rules.n_conditions[slot]):
        narrow(state, fit, fit.card.rules, slot, index, fit.covered[slot])


@kernel
def stands_out(fit: Fit, slot: int) -> bool:
    """People read a rule by itself, so its class must be commoner inside it than outside."""
    own_inside = all_inside = own_total = all_total = zeros()
    for block in range(n_blocks(fit)):
        weights, is_inside = load(fit.weights, block), among(fit.covered[slot], block)
        own = weights * among(fit.members[fit.card.rules.label[slot]], block)
        own_inside, all_inside = own_inside + own * is_inside, all_inside + weights * is_inside
        own_total, all_total = own_total + own, all_total + weights
    own_in, own_out = float_total(own_inside), float_total(own_total - own_inside)
    others_in = float_total(all_inside - own_inside)
    others_out = float_total(all_total - all_inside) - own_out
    return bool(own_in * others_out > MIN_ODDS_RATIO * own_out * others_in)


@kernel
def has_near_copy(fit: Fit, slot: int) -> bool:
    """Tell whether another rule for the same class matches much the same examples."""
    own, labels = fit.covered[slot], fit.card.rules.label
    for other in range(len(labels)):
        if other != slot and fit.is_counted[other] and labels[other] == labels[slot]:
            n_both = bits.count_both(own, fit.covered[other])
            if n_both > NEAR_COPY * (bits.count(own) + bits.count(fit.covered[other]) - n_both):
                return True
    return False


@kernel
def count(fit: Fit) -> None:
    """Give each rule its support: the examples that it matches, and all that those stand for."""
    card = fit.card
    for slot in range(len(card.points)):
        n_matched = n_agreeing = 0.0
        n_listed = bits.list_members(fit.covered[slot], fit.sample.listed)
        for example in fit.sample.listed[: n_listed if card.rules.n_conditions[slot] else 0]:
            n_matched += fit.stands_for[example]
            n_agreeing += fit.stands_for[example] * (fit.labels[example] == card.rules.label[slot])
        card.support[slot], card.n_agreeing[slot] = n_matched + 0.5, n_agreeing + 0.5
