"""Keep each column's bins fitted to a theory's window, one small change at a time.

A crowded numeric bin is split, and two sparse neighbours are merged to make room. Mistakes count as
crowding, so bins are finest where the classes change. A split changes no rule, and cuts that rules
use are the last to go, so a steady stream keeps its thresholds.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.rules.thresholds import short_threshold
from yails_stream.yails.induce import theory as rules
from yails_stream.yails.memory.bins import bin_of, known_bins, numeric_bins
from yails_stream.yails.memory.values import may_name_cell
from yails_stream.yails.memory.window import n_rows, newest_row
from yails_stream.yails.state.memory import DATED, TEXT, Window
from yails_stream.yails.state.model import SAMPLED, State, random_below
from yails_stream.yails.state.rules import OTHER_BIN, UNKNOWN_BIN, Theory
from yails_stream.yails.state.types import Ints

MAX_CUTS = 39
CROWDED, OVERCROWDED = 1.2, 3.0  # times the even load: enough to take a free cut, or another's
MIN_LOAD, AMPLE_CUTS = 0.15, 60  # a lasting bin splits at its column's share of so many cuts
MERGED_LOAD = 0.7  # of the split bin's, at most
USER_COST, FOREGROUND_USERS = 0.3, 10  # what a rule that uses a cut adds to its cost; as how many
SAMPLE_SIZE = 16
RECOUNT_PERIOD = 16  # sightings of a category with no bin, for each count of its frequency
DAY = 86400.0


@kernel
def refit_bins(state: State, theory: Theory, bins: Ints) -> bool:
    """Refine the bins that the newest example fell in. Return whether any changed."""
    window = theory.window
    n_mistakes = bits.count(window.mistakes)
    mistake_load = n_rows(window) / (n_mistakes + 8)  # together they weigh about as much as all
    even_load = (n_rows(window) + mistake_load * n_mistakes) / (MAX_CUTS + 1)
    changed = False
    for column in range(state.n_columns):
        position, reading = bins[column], state.columns[column].reading
        if reading == TEXT:
            continue
        if position <= theory.n_cuts[column]:
            limit = even_load * (CROWDED if theory.n_cuts[column] < MAX_CUTS else OVERCROWDED)
            if theory.is_lasting:  # or a feature that is mostly 0 has all the rest in one bin
                limit *= min(max(theory.n_cuts[column] / AMPLE_CUTS, MIN_LOAD), 1.0)
            is_crowded = _load(window, column, position, mistake_load) >= limit
            if is_crowded and _looks_mixed(window, column, position):
                changed |= _split(state, theory, column, position, mistake_load)
        elif position == OTHER_BIN:
            changed |= _admit_if_frequent(state, theory, column)
    return changed


@kernel
def _load(window: Window, column: int, position: int, mistake_load: float) -> float:
    rows = window.rows_in_bin[column, position]
    return bits.count(rows) + mistake_load * bits.count_both(rows, window.mistakes)


@kernel
def _looks_mixed(window: Window, column: int, position: int) -> bool:
    """Tell from a few rows whether a bin holds several values; a sparse feature's zeros do not."""
    rows, value = window.rows_in_bin[column, position], window.cells[newest_row(window), column]
    n_seen = 0
    for word in range(len(rows)):
        if rows[word] and n_seen < 4:
            n_seen += 1
            if window.cells[word * 64 + bits.lowest_bit(rows[word]), column] != value:
                return True
    return False


@kernel
def _split(state: State, theory: Theory, column: int, position: int, mistake_load: float) -> bool:
    window = theory.window
    by_days = state.columns[column].reading == DATED and state.search == SAMPLED
    cut = _middle_cut(theory, column, position, by_days)
    if math.isnan(cut):
        return False
    if theory.n_cuts[column] >= MAX_CUTS:
        spare = _cheapest_cut(theory, column, mistake_load)
        merged = _load(window, column, spare, mistake_load)
        merged += _load(window, column, spare + 1, mistake_load)
        if merged > MERGED_LOAD * _load(window, column, position, mistake_load):
            return False
        _remove_cut(state, theory, column, spare)
    insert_cut(state, theory, column, cut)
    return True


@kernel
def _middle_cut(theory: Theory, column: int, position: int, by_days: bool) -> float:
    """Return a short number near a bin's median that parts its values, or NaN."""
    window, members, sample = theory.window, theory.scratch.members, theory.scratch.sample
    n_members = bits.list_members(window.rows_in_bin[column, position], members)
    size = min(n_members, SAMPLE_SIZE) + 1
    for index in range(size):
        row = members[(index - 1) * n_members // (size - 1)] if index else newest_row(window)
        while index and sample[index - 1] > window.cells[row, column]:
            sample[index] = sample[index - 1]
            index -= 1
        sample[index] = window.cells[row, column]
    middle = size >> 1
    for reach in range(size >> 3, size):
        below, above = sample[max(middle - 1 - reach, 0)], sample[min(middle + reach, size - 1)]
        if below < above:
            midnight = (below / 2 + above / 2) // DAY * DAY
            is_between = below <= midnight < above
            return midnight if by_days and is_between else float(short_threshold(below, above))
    return math.nan


@kernel
def _cheapest_cut(theory: Theory, column: int, mistake_load: float) -> int:
    """Return the cut that would be missed least: between light bins, and used by few rules."""
    cheapest, lowest, load_above = 0, math.inf, _load(theory.window, column, 0, mistake_load)
    refusing = theory.rules_refusing[column]
    for cut in range(theory.n_cuts[column]):
        load_below, load_above = load_above, _load(theory.window, column, cut + 1, mistake_load)
        n_users = 0
        for word in range(len(theory.alive)):
            users = refusing[cut, word] ^ refusing[cut + 1, word]
            n_users += bits.popcount(users)
            n_users += FOREGROUND_USERS * bits.popcount(users & theory.foreground[word])
        cost = load_below + load_above + USER_COST * n_users * min(load_below, load_above)
        if cost < lowest:
            cheapest, lowest = cut, cost
    return cheapest


@kernel
def insert_cut(state: State, theory: Theory, column: int, cut: float) -> None:
    """Split a bin in two. Every rule treats both halves as it did the whole."""
    if not has_free_bin(theory, column):
        _release_category(state, theory, column, OTHER_BIN - theory.n_categories[column])
        theory.n_categories[column] -= 1
    position = bin_of(theory, column, cut)
    _shift_conditions(theory, column, numeric_bins(theory, column) & -1 << position, True)
    for above in range(theory.n_cuts[column], position - 1, -1):
        _copy_bin(theory, column, above, above + 1)
    theory.cuts[column, position] = cut
    theory.n_cuts[column] += 1
    _sort_rows(theory, column, position, position + 1)


@kernel
def _remove_cut(state: State, theory: Theory, column: int, cut: int) -> None:
    """Merge two bins. A rule that told them apart now treats both as it did the fuller."""
    rows, last = theory.window.rows_in_bin[column], theory.n_cuts[column]
    upper_is_fuller = bits.count(rows[cut + 1]) > bits.count(rows[cut])
    _treat_alike(state, theory, column, cut + (not upper_is_fuller), cut + upper_is_fuller)
    _shift_conditions(theory, column, numeric_bins(theory, column) & -2 << cut, False)
    bits.unite(rows[cut + 1], rows[cut])
    for above in range(cut, last):
        _copy_bin(theory, column, above + 1, above)
    bits.clear(rows[last])
    bits.copy(theory.rules_refusing[column, last], theory.rules_refusing[column, UNKNOWN_BIN])
    theory.n_cuts[column] -= 1


@kernel
def _copy_bin(theory: Theory, column: int, source: int, target: int) -> None:
    rows, refusing = theory.window.rows_in_bin[column], theory.rules_refusing[column]
    bits.copy(rows[target], rows[source])
    bits.copy(refusing[target], refusing[source])
    theory.cuts[column, target] = theory.cuts[column, source]


@kernel
def _shift_conditions(theory: Theory, column: int, moving: int, up: bool) -> None:
    """Some numeric bins move by one place. Move their bits in every condition on the column."""
    touched, members = moving | (moving << 1 if up else moving >> 1), theory.scratch.members
    for member in range(bits.list_members(theory.rules_refusing[column, UNKNOWN_BIN], members)):
        rule = members[member]
        index = rules.condition_on(theory, rule, column)
        moved = theory.allowed[rule, index] & moving
        # Going up, the lowest of them also stays where it was: it is the bin being split.
        moved = moved << 1 | moved & -moving if up else moved >> 1
        theory.allowed[rule, index] = theory.allowed[rule, index] & ~touched | moved


@kernel
def _sort_rows(theory: Theory, column: int, source: int, target: int) -> None:
    """Move to a new bin the rows of `source` that now belong there."""
    rows, members = theory.window.rows_in_bin[column], theory.scratch.members
    bits.clear(rows[target])
    for member in range(bits.list_members(rows[source], members)):
        row = members[member]
        belongs = bin_of(theory, column, theory.window.cells[row, column]) == target
        bits.put(rows[target], row, belongs)
    bits.subtract(rows[source], rows[target])


@kernel
def _treat_alike(state: State, theory: Theory, column: int, position: int, model: int) -> None:
    """Make every rule treat a bin as it does `model`. One whose condition loses its sense goes."""
    refusing, differing = theory.rules_refusing[column], theory.scratch.rules
    members = theory.scratch.members
    for word in range(len(differing)):
        differing[word] = refusing[position, word] ^ refusing[model, word]
    for member in range(bits.list_members(differing, members)):
        rule = members[member]
        index = rules.condition_on(theory, rule, column)
        allowed = theory.allowed[rule, index] ^ 1 << position
        tests_nothing = allowed == numeric_bins(theory, column) or (
            allowed == known_bins(theory, column)
        )
        if not allowed or tests_nothing:
            rules.remove(state, theory, rule)
        else:
            theory.allowed[rule, index] = allowed
            rules.reword(state, theory, rule)


@kernel
def _admit_if_frequent(state: State, theory: Theory, column: int) -> bool:
    """Give the newest example's category a bin: a free one, or that of a much rarer category."""
    window, members = theory.window, theory.scratch.members
    cell = window.cells[newest_row(window), column]
    code = bits.float_bits(cell)
    if not may_name_cell(state, column, cell):
        return False
    if has_free_bin(theory, column):
        add_category(theory, column, code)
        return True
    if random_below(state, RECOUNT_PERIOD):
        return False
    frequency = 0
    for member in range(bits.list_members(window.rows_in_bin[column, OTHER_BIN], members)):
        frequency += bits.float_bits(window.cells[members[member], column]) == code
    rarest, lowest = OTHER_BIN, frequency >> 1
    for position in range(OTHER_BIN - theory.n_categories[column], OTHER_BIN):
        rival = bits.count(window.rows_in_bin[column, position])
        if rival < lowest:
            rarest, lowest = position, rival
    if rarest != OTHER_BIN:
        _release_category(state, theory, column, rarest)
        _assign_category(theory, column, rarest, code)
    return rarest != OTHER_BIN


@small_kernel
def has_free_bin(theory: Theory, column: int) -> bool:
    return bool(theory.n_cuts[column] + 1 + theory.n_categories[column] < OTHER_BIN)


@kernel
def add_category(theory: Theory, column: int, code: int) -> None:
    theory.n_categories[column] += 1
    _assign_category(theory, column, OTHER_BIN - theory.n_categories[column], code)


@kernel
def _assign_category(theory: Theory, column: int, position: int, code: int) -> None:
    """Until now the category was one of the others, and every rule goes on treating it so."""
    refusing, members = theory.rules_refusing[column], theory.scratch.members
    theory.categories[column, position] = code
    bits.copy(refusing[position], refusing[OTHER_BIN])
    _sort_rows(theory, column, OTHER_BIN, position)
    for member in range(bits.list_members(refusing[UNKNOWN_BIN], members)):
        rule = members[member]
        index = rules.condition_on(theory, rule, column)
        theory.allowed[rule, index] |= (theory.allowed[rule, index] >> OTHER_BIN & 1) << position


@kernel
def _release_category(state: State, theory: Theory, column: int, position: int) -> None:
    rows = theory.window.rows_in_bin[column]
    _treat_alike(state, theory, column, position, OTHER_BIN)
    bits.unite(rows[OTHER_BIN], rows[position])
    bits.clear(rows[position])
    theory.categories[column, position] = 0


@kernel
def release_rare(state: State, theory: Theory, column: int) -> None:
    """Free the bins of the categories that may not be named, or that have been forgotten."""
    lowest = OTHER_BIN - theory.n_categories[column]
    for position in range(lowest, OTHER_BIN):
        code = theory.categories[column, position]
        if code and not may_name_cell(state, column, bits.bits_float(code)):
            _release_category(state, theory, column, position)
    while theory.n_categories[column] and not theory.categories[column, lowest]:
        _give_up_bin(theory, column, lowest)
        lowest += 1


@kernel
def _give_up_bin(theory: Theory, column: int, position: int) -> None:
    """No condition allows a bin that is not in use."""
    refusing, members = theory.rules_refusing[column], theory.scratch.members
    for member in range(bits.list_members(refusing[UNKNOWN_BIN], members)):
        rule = members[member]
        theory.allowed[rule, rules.condition_on(theory, rule, column)] &= ~(1 << position)
    bits.copy(refusing[position], refusing[UNKNOWN_BIN])
    theory.n_categories[column] -= 1
