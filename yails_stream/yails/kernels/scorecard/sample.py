"""The examples that a scorecard is fitted to, and which of them meet a condition."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import values
from yails_stream.yails.kernels.bins import bins_of
from yails_stream.yails.kernels.conditions import holds, is_category
from yails_stream.yails.kernels.memory import age_of, tokens_of
from yails_stream.yails.kernels.records import BETWEEN, NONE, WORD, Fit, Rules, State
from yails_stream.yails.kernels.scorecard import ids

MIN_ODDS_RATIO = 1.2
TWINS = 0.7  # of the examples that either of two rules matches, the share that both do


@kernel
def gather(state: State, fit: Fit) -> None:
    """Copy out what the search reads: the examples' bins, and the entries of ids and tokens."""
    memory, n_tokens = state.memory, 0
    for example in range(len(fit.rows)):
        row = fit.rows[example]
        found = bins_of(state, row)
        for place in range(len(fit.columns)):
            fit.bins[place, example] = found[fit.columns[place]]
        for place in range(len(fit.id_columns)):
            cell = memory.cells[row, fit.id_columns[place]]
            entry = values.find(state.values, bits.float_bits(cell)) if is_category(cell) else NONE
            fit.ids[place, example] = entry if values.may_list(state, entry) else NONE
        for code in tokens_of(memory, row):
            entry = fit.tokens[n_tokens] = values.find(state.values, code)
            n_tokens += values.may_list(state, entry) and _is_only_a_token(state, entry)
        fit.token_starts[example + 1] = n_tokens
    ids.gather(state, fit)


@small_kernel
def _is_only_a_token(state: State, entry: int) -> bool:
    return state.values.entries[entry].kind == WORD or values.column_of(state, entry) == NONE


@kernel
def narrow(
    state: State, fit: Fit, rules: Rules, slot: int, index: int, examples: bits.Bits
) -> None:
    """Keep those of some examples that meet a condition."""
    memory, condition, banded = state.memory, rules.conditions[slot, index], NONE
    for place in range(len(fit.id_columns) if ids.is_band(rules, slot, index) else 0):
        if fit.id_columns[place] == condition.column:
            ids.find_bands(state, fit, rules.label[slot])
            banded = place
    n_since = memory.n_added - rules.born[slot]
    is_range = condition.test == BETWEEN and not condition.or_absent
    lower, upper, column = condition.lower, condition.upper, condition.column
    for word in range(len(examples)):
        remaining, kept = examples[word], 0
        while remaining:
            offset = bits.lowest_bit(remaining)
            remaining &= remaining - 1
            row = fit.rows[64 * word + offset]
            if is_range:  # the usual case, with no branch
                cell = memory.cells[row, column]
                kept |= ((lower <= cell) & (cell <= upper)) << offset
            elif banded != NONE and age_of(memory, row) >= n_since:  # it helped to choose the list
                kept |= (fit.bands[banded, 64 * word + offset] >= lower) << offset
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
    label, inside, outside = fit.card.rules.label[slot], complex(0), complex(0)
    for example in range(len(fit.rows)):
        is_own, is_inside = fit.labels[example] == label, bits.has(fit.covered[slot], example)
        weights = complex(fit.weights[example] * is_own, fit.weights[example] * (not is_own))
        inside, outside = inside + weights * is_inside, outside + weights * (not is_inside)
    return inside.real * outside.imag > MIN_ODDS_RATIO * outside.real * inside.imag


@kernel
def has_twin(fit: Fit, slot: int) -> bool:
    """Tell whether another rule for the same class matches much the same examples."""
    own, labels = fit.covered[slot], fit.card.rules.label
    for other in range(len(labels)):
        if other != slot and fit.is_counted[other] and labels[other] == labels[slot]:
            n_both = bits.count_both(own, fit.covered[other])
            if n_both > TWINS * (bits.count(own) + bits.count(fit.covered[other]) - n_both):
                return True
    return False


@kernel
def count(fit: Fit) -> None:
    """Give each rule its support: the examples that it matches, and all that those stand for."""
    card = fit.card
    for slot in range(len(card.points)):
        n_matched = n_agreeing = 0.0
        n_listed = bits.list_members(fit.covered[slot], fit.listed)
        for example in fit.listed[: n_listed if card.rules.n_conditions[slot] else 0]:
            n_matched += fit.stands_for[example]
            n_agreeing += fit.stands_for[example] * (fit.labels[example] == card.rules.label[slot])
        card.support[slot], card.n_agreeing[slot] = n_matched + 0.5, n_agreeing + 0.5
