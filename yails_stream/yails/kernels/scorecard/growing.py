"""Find a rule for the scorecard. Each of its conditions in turn is chosen anew, given the others.

At first a rule is judged by the loss that one Newton step on it would save, which needs no points.
That is far from the truth for a strong rule. So once it has points, each example's exact gain from
them is known, and the rule is polished to hold the examples that gain.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import conditions
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    FIRST_CATEGORY,
    HAS_TOKEN,
    KNOWN,
    NONE,
    NOT_AMONG,
    UNKNOWN,
    UNKNOWN_BIN,
    Fit,
    Ints,
    Rules,
    Shorts,
    State,
)
from yails_stream.yails.kernels.scorecard import fitting, ids, sample, thresholds
from yails_stream.yails.kernels.scorecard.card import MAX_CONDITIONS

BEST = MAX_CONDITIONS  # the draft has a slot for each condition, and this one for the best so far
MAX_LISTED = 6  # categories
BAND_COST = 0.6  # of a condition's, as a column has few bands to choose from
SMOOTHING = 1.0  # added to the weight of a rule's examples
NO_COLUMN = -2  # where NONE is a token's
ABOVE, BELOW = 1, 2  # the sides of a threshold that a rule may keep


@kernel
def start_from(state: State, fit: Fit, label: int, rules: Rules, slot: int) -> None:
    """Begin a draft with some of a rule's conditions or, for NONE, with none."""
    length = rules.n_conditions[slot] if slot != NONE else 0
    for part in range(MAX_CONDITIONS + 1):
        fit.draft.label[part], fit.draft.n_conditions[part] = label, 0
    for part in range(MAX_CONDITIONS):
        if part < min(length, state.max_conditions):
            index = (state.n_learned + part) % length
            conditions.copy_condition(rules, slot, index, fit.draft, part)
        _find_met(state, fit, part)


@kernel
def _find_met(state: State, fit: Fit, part: int) -> None:
    bits.copy(fit.met[part], fit.everyone)
    if fit.draft.n_conditions[part]:
        sample.narrow(state, fit, fit.draft, part, 0, fit.met[part])


@kernel
def grow(state: State, fit: Fit, points: float) -> float:
    """Improve the draft; exactly, if it has points. Return about how many nats it would save."""
    draft, n_parts = fit.draft, min(MAX_CONDITIONS, state.max_conditions)
    _find_gains(fit, draft.label[0], points)
    ids.find_bands(state, fit, draft.label[0])
    saved, n_idle = -math.inf, 0
    for turn in range(n_parts if points else 2 * n_parts):
        part = turn % n_parts
        follows_empty = part > 0 and n_idle > 0 and not draft.n_conditions[part - 1]
        is_vain = not draft.n_conditions[part] and (fit.is_exact > 0 or follows_empty)
        found = saved if is_vain else _choose(state, fit, part)
        saved, n_idle = found, 0 if found > saved + 1e-3 else n_idle + 1
        if n_idle >= n_parts - 1 and turn >= n_parts - 1:
            break
    return saved


@kernel
def _find_gains(fit: Fit, label: int, points: float) -> None:
    """Give each example a gain and a weight, as one complex number so that both add at once."""
    fit.is_exact, growth, slope, curvature = points > 0, math.exp(points) - 1, 0.0, 1e-9
    for example in range(len(fit.rows)):
        chance, weight = fit.odds[label, example] / fit.totals[example], fit.weights[example]
        is_own = fit.labels[example] == label
        gain, size = weight * (is_own - chance), weight * max(chance * (1 - chance), 1e-6)
        if fit.is_exact:
            gain = weight * (points * is_own - math.log(1 + chance * growth))
        fit.gains[example] = complex(gain, size)
        slope, curvature = slope + gain, curvature + size
    fit.slope, fit.per_curvature = slope, 1 / curvature


@small_kernel
def _saving(fit: Fit, sums: complex) -> float:
    """Return the nats that a rule would save, from its examples' sums. The base may move too."""
    if fit.is_exact:
        return sums.real
    share = sums.imag * fit.per_curvature
    if share > fit.broadest:
        return 0.0
    slope = max(sums.real - fit.slope * share, 0.0)
    return slope * slope / (2 * (sums.imag * (1 - share) + SMOOTHING))


@kernel
def cost_of(fit: Fit, rules: Rules, slot: int) -> float:
    """A condition costs some nats, and half as many for each further bound or category."""
    n_items = 0.0
    for index in range(rules.n_conditions[slot]):
        condition = rules.conditions[slot, index]
        n_more = max(condition.stop - condition.first - 1, 0)
        n_more += condition.lower > -math.inf and condition.upper < math.inf
        n_items += BAND_COST if ids.is_band(rules, slot, index) else 1 + min(n_more, MAX_LISTED) / 2
    return n_items * fit.condition_cost


@kernel
def _choose(state: State, fit: Fit, part: int) -> float:
    """Put the best condition, or none, in one part of the draft. Return what the rule saves."""
    draft, others, cost = fit.draft, fit.met[part], 0.0
    own = draft.conditions[part, 0].column if draft.n_conditions[part] else NO_COLUMN
    draft.n_conditions[part] = draft.n_conditions[BEST] = 0
    bits.copy(others, fit.everyone)
    for other in range(MAX_CONDITIONS):
        bits.both(others, others, fit.met[other])
        cost += cost_of(fit, draft, other)
    listed, sums = fit.listed[: bits.list_members(others, fit.listed)], complex(0)
    for example in listed:
        sums += fit.gains[example]
    fit.best = _saving(fit, sums) if cost else -fit.condition_cost
    for place in range(len(fit.columns)):
        if _is_open(fit, fit.columns[place], own):
            _try_column(state, fit, place, listed)
    for place in range(len(fit.id_columns)):
        if _is_open(fit, fit.id_columns[place], own):
            _try_bands(fit, place, listed)
    if own == NONE or not fit.is_exact:
        _try_tokens(state, fit, listed)
    if draft.n_conditions[BEST]:
        conditions.copy_condition(draft, BEST, 0, draft, part)
        if fit.is_exact and draft.conditions[part, 0].test == BETWEEN:
            thresholds.round_off(state, fit, part, listed)
    _find_met(state, fit, part)
    return fit.best - cost


@small_kernel
def _is_open(fit: Fit, column: int, own: int) -> bool:
    """No two conditions test one column, and polishing leaves each on its own."""
    is_open = column == own or not fit.is_exact
    for part in range(MAX_CONDITIONS):
        is_open &= (
            not fit.draft.n_conditions[part] or fit.draft.conditions[part, 0].column != column
        )
    return is_open


@kernel
def _offer(fit: Fit, sums: complex, n_items: float, column: int, test: int) -> bool:
    """Begin a new best condition if this one is that. The caller fills in its values."""
    saved = _saving(fit, sums) - fit.condition_cost * (n_items + 1) / 2
    if saved <= fit.best + 1e-4 * (1 + 0.01 * abs(fit.best)):
        return False
    fit.best, fit.draft.n_conditions[BEST] = saved, 0
    conditions.append_condition(fit.draft, BEST, column, test, 0)
    return True


@kernel
def _tally(fit: Fit, bins: Shorts, n_bins: int, listed: Ints) -> int:
    """List the occupied bins, and the sums of the examples below each. Count them."""
    histogram, n_found = fit.histogram, 0
    for example in listed:
        histogram[bins[example]] += fit.gains[example]
    for place in range(n_bins):
        fit.occupied[n_found] = place
        fit.below[n_found + 1] = fit.below[n_found] + histogram[place]
        n_found += histogram[place].imag > 0
        histogram[place] = 0
    return n_found


@kernel
def _try_column(state: State, fit: Fit, place: int, listed: Ints) -> None:
    column, bins = fit.columns[place], state.bins
    n_bins, info = bins.start[column + 1] - bins.start[column], state.columns[column]
    n_found = _tally(fit, fit.bins[place], n_bins, listed)
    first_known = first_number = int(n_found > 0 and fit.occupied[0] == UNKNOWN_BIN)
    while first_number < n_found and fit.occupied[first_number] < bins.first_range[column]:
        first_number += 1
    known = fit.below[n_found] - fit.below[first_known]
    if not info.is_many_valued:
        _try_categories(state, fit, column, first_known, first_number, known)
    _try_ranges(state, fit, place, first_number, n_found)
    if first_known and not info.is_count:  # to which an absent value is 0
        _offer(fit, fit.below[1], 1, column, UNKNOWN)
        _offer(fit, known, 1, column, KNOWN)


@kernel
def _try_categories(
    state: State, fit: Fit, column: int, first: int, stop: int, known: complex
) -> None:
    """List the categories that gain most for their weight; then leave out those that gain least."""
    cells, picked = state.bins.cells[state.bins.start[column] :], fit.picked
    for sign in range(1, -2, -2):
        sums = complex(0) if sign > 0 else known
        for n_picked in range(min(MAX_LISTED, (stop - first + 1) // 2)):
            best, highest = NONE, -math.inf
            for index in range(first, stop):
                own = fit.below[index + 1] - fit.below[index]
                rank = sign * own.real / (own.imag + SMOOTHING)
                is_free = fit.occupied[index] >= FIRST_CATEGORY
                for other in picked[:n_picked]:
                    is_free &= other != index
                if is_free and rank > highest:
                    best, highest = index, rank
            if best == NONE:
                break
            picked[n_picked] = best
            sums += sign * (fit.below[best + 1] - fit.below[best])
            if _offer(fit, sums, n_picked + 1, column, AMONG if sign > 0 else NOT_AMONG):
                for index in picked[: n_picked + 1]:
                    code = bits.float_bits(cells[fit.occupied[index]])
                    conditions.list_code(fit.draft, BEST, 0, code)


@kernel
def _try_ranges(state: State, fit: Fit, place: int, first: int, stop: int) -> None:
    """Try the best threshold on each side, and then each with the best second one."""
    sides = fit.sides[fit.draft.label[0], place]
    for side in range(ABOVE, BELOW + 1):
        if sides & side and stop - first > 1:
            low, high = _best_cut(fit, first, stop, side)
            _offer_range(state, fit, place, low, high, first, stop)
            if sides == ABOVE | BELOW and high - low > 1:
                low, high = _best_cut(fit, low, high, sides - side)
                _offer_range(state, fit, place, low, high, first, stop)


@kernel
def _best_cut(fit: Fit, low: int, high: int, side: int) -> tuple[int, int]:
    """Cut a run of the occupied bins in two, and return the run that is kept."""
    best, highest = low + 1, -math.inf
    for cut in range(low + 1, high):
        sums = (
            fit.below[high] - fit.below[cut] if side == ABOVE else fit.below[cut] - fit.below[low]
        )
        saved = _saving(fit, sums)
        if saved > highest:
            best, highest = cut, saved
    return (best, high) if side == ABOVE else (low, best)


@kernel
def _offer_range(
    state: State, fit: Fit, place: int, low: int, high: int, first: int, stop: int
) -> None:
    column, n_bounds = fit.columns[place], int(low > first) + int(high < stop)
    if _offer(fit, fit.below[high] - fit.below[low], n_bounds, column, BETWEEN):
        cells, condition = (
            state.bins.cells[state.bins.start[column] :],
            fit.draft.conditions[BEST, 0],
        )
        if low > first:
            condition.lower = bits.next_up(cells[fit.occupied[low - 1]])
        if high < stop:
            condition.upper = cells[fit.occupied[high - 1]]
        is_count = state.columns[column].is_count
        condition.or_absent = is_count and condition.lower <= 0 <= condition.upper


@kernel
def _try_bands(fit: Fit, place: int, listed: Ints) -> None:
    """Only ids that say more for the class can be kept. Those that say less would be a leak."""
    n_found = _tally(fit, fit.bands[place], ids.N_BANDS, listed)
    first = int(n_found > 0 and fit.occupied[0] == 0)
    if n_found - first > 1:
        low = _best_cut(fit, first, n_found, ABOVE)[0]
        below, band = fit.occupied[low - 1], fit.occupied[low]
        lowest = max((below + band + 1) // 2, min(band, ids.NEUTRAL + 1))
        test = AMONG if lowest > ids.NEUTRAL else NOT_AMONG
        if _offer(
            fit,
            fit.below[n_found] - fit.below[low],
            2 * BAND_COST - 1,
            fit.id_columns[place],
            test,
        ):
            fit.draft.conditions[BEST, 0].lower = lowest


@kernel
def _try_tokens(state: State, fit: Fit, listed: Ints) -> None:
    """Only a token of one of the class's own examples can speak for it."""
    sums, starts, label = fit.by_entry, fit.token_starts, fit.draft.label[0]
    if not starts[len(fit.rows)]:
        return
    for example in listed:
        for entry in fit.tokens[starts[example] : starts[example + 1]]:
            sums[entry] += fit.gains[example]
    for example in listed:
        is_own = fit.labels[example] == label
        for entry in fit.tokens[starts[example] : starts[example + 1] if is_own else 0]:
            if sums[entry].imag and _offer(fit, complex(sums[entry]), 1, NONE, HAS_TOKEN):
                conditions.list_code(fit.draft, BEST, 0, state.values.entries[entry].code)
            sums[entry] = 0
    for example in listed:
        for entry in fit.tokens[starts[example] : starts[example + 1]]:
            sums[entry] = 0


@kernel
def enter(state: State, fit: Fit, slot: int) -> bool:
    """Word the draft in a free slot, and fit its points. Tell whether it says anything."""
    rules, draft, points = fit.card.rules, fit.draft, fit.points[slot]
    fitting.set_rule(fit, slot, 0.0)
    draft.n_conditions[BEST] = 0
    bits.copy(fit.covered[slot], fit.everyone)
    for part in range(MAX_CONDITIONS):
        if draft.n_conditions[part]:
            conditions.copy_condition(draft, part, 0, draft, BEST)
            bits.both(fit.covered[slot], fit.covered[slot], fit.met[part])
    conditions.copy_rule(draft, BEST, rules, slot)
    if rules.n_conditions[slot]:
        fitting.set_rule(fit, slot, points)
        for _ in range(6):
            points = fit.points[slot]
            fitting.step_rule(fit, slot, True)
            if abs(fit.points[slot] - points) < 0.15:
                break
    return fit.points[slot] > 0
