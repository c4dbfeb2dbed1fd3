"""Find a rule for the scorecard. Each of its conditions in turn is chosen anew, given the others.

At first a rule is judged by the loss that one Newton step on it would save, which needs no points.
That is far from the truth for a strong rule. So once it has points, each example's exact gain from
them is known, and the rule is polished to hold the examples that gain.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import add_pair, float_total, load, maximum, store
from yails_stream.yails.kernels import conditions, histograms
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    FIRST_CATEGORY,
    HAS_TOKEN,
    KNOWN,
    NONE,
    NOT_AMONG,
    UNKNOWN,
    Fit,
    Ints,
    Rules,
    State,
)
from yails_stream.yails.kernels.scorecard import fitting, ids, sample, thresholds
from yails_stream.yails.kernels.scorecard.card import MAX_CONDITIONS
from yails_stream.yails.kernels.softmax import log, zeros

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
    fit.is_exact, growth = points > 0, math.exp(points) - 1
    slopes = curvatures = zeros()
    for block in range(fitting.n_blocks(fit)):
        chance, weight = fitting.chances(fit, label, block), load(fit.weights, block)
        is_own = fitting.among(fit.members[label], block)
        gain = is_own * points - log(chance * growth + 1) if fit.is_exact else is_own - chance
        curvature = maximum(chance - chance * chance, 1e-6)
        store(fit.sample.gains, block, gain * weight)
        store(fit.sample.weights, block, curvature * weight)
        slopes, curvatures = slopes + gain * weight, curvatures + curvature * weight
    fit.slope, fit.per_curvature = float_total(slopes), 1 / (float_total(curvatures) + 1e-9)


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
    """A condition costs some nats: half for itself, and half for each bound or category."""
    n_items = 0.0
    for index in range(rules.n_conditions[slot]):
        condition = rules.conditions[slot, index]
        own = 1.0 + (condition.lower > -math.inf and condition.upper < math.inf)
        if condition.test == AMONG or condition.test == NOT_AMONG:
            n_listed = min(condition.stop - condition.first, MAX_LISTED)
            own = n_listed * fit.category_costs[condition.column]
        n_items += BAND_COST if ids.is_band(rules, slot, index) else (1 + own) / 2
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
    listed = fit.sample.listed[: bits.list_members(others, fit.sample.listed)]
    fit.best = _saving(fit, _sums_of(fit, others)) if cost else -fit.condition_cost
    n_open = 0
    for column in fit.columns:
        fit.sample.columns[n_open] = column
        n_open += _is_open(fit, column, own)
    histograms.fill(
        state, fit.sample, listed[: len(listed) if n_open else 0], fit.sample.columns[:n_open]
    )
    for column in fit.sample.columns[:n_open]:
        _try_column(state, fit, column)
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
def _sums_of(fit: Fit, examples: bits.Bits) -> complex:
    gains = weights = zeros()
    for block in range(fitting.n_blocks(fit)):
        gains += load(fit.sample.gains, block) * fitting.among(examples, block)
        weights += load(fit.sample.weights, block) * fitting.among(examples, block)
    return complex(float_total(gains), float_total(weights))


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
def _try_column(state: State, fit: Fit, column: int) -> None:
    info = state.columns[column]
    first_known, first_number, n_found = histograms.tally_column(state, fit.sample, column)
    known = fit.sample.below[n_found] - fit.sample.below[first_known]
    if not ids.is_bursty(state, column):
        _try_categories(state, fit, column, first_known, first_number, known)
    _try_ranges(state, fit, column, first_number, n_found)
    if first_known and not info.is_count:  # to which an absent value is 0
        _offer(fit, fit.sample.below[1], 1.0, column, UNKNOWN)
        _offer(fit, known, 1.0, column, KNOWN)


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
                own = fit.sample.below[index + 1] - fit.sample.below[index]
                rank = sign * own.real / (own.imag + SMOOTHING)
                is_free = fit.sample.occupied[index] >= FIRST_CATEGORY
                for other in picked[:n_picked]:
                    is_free &= other != index
                if is_free and rank > highest:
                    best, highest = index, rank
            if best == NONE:
                break
            picked[n_picked] = best
            sums += sign * (fit.sample.below[best + 1] - fit.sample.below[best])
            n_items = (n_picked + 1) * fit.category_costs[column]
            if _offer(fit, sums, n_items, column, AMONG if sign > 0 else NOT_AMONG):
                for index in picked[: n_picked + 1]:
                    code = bits.float_bits(cells[fit.sample.occupied[index]])
                    conditions.list_code(fit.draft, BEST, 0, code)


@kernel
def _try_ranges(state: State, fit: Fit, column: int, first: int, stop: int) -> None:
    """Try the best threshold on each side, and then each with the best second one."""
    sides = fit.sides[fit.draft.label[0], column]
    for side in range(ABOVE, BELOW + 1):
        if sides & side and stop - first > 1:
            low, high = _best_cut(fit, first, stop, side)
            _offer_range(state, fit, column, low, high, first, stop)
            if sides == ABOVE | BELOW and high - low > 1:
                low, high = _best_cut(fit, low, high, sides - side)
                _offer_range(state, fit, column, low, high, first, stop)


@kernel
def _best_cut(fit: Fit, low: int, high: int, side: int) -> tuple[int, int]:
    """Cut a run of the occupied bins in two, and return the run that is kept."""
    best, highest = low + 1, -math.inf
    for cut in range(low + 1, high):
        sums = (
            fit.sample.below[high] - fit.sample.below[cut]
            if side == ABOVE
            else fit.sample.below[cut] - fit.sample.below[low]
        )
        saved = _saving(fit, sums)
        if saved > highest:
            best, highest = cut, saved
    return (best, high) if side == ABOVE else (low, best)


@kernel
def _offer_range(
    state: State, fit: Fit, column: int, low: int, high: int, first: int, stop: int
) -> None:
    n_bounds = float(int(low > first) + int(high < stop))
    if _offer(fit, fit.sample.below[high] - fit.sample.below[low], n_bounds, column, BETWEEN):
        cells, condition = (
            state.bins.cells[state.bins.start[column] :],
            fit.draft.conditions[BEST, 0],
        )
        if low > first:
            condition.lower = bits.next_up(cells[fit.sample.occupied[low - 1]])
        if high < stop:
            condition.upper = cells[fit.sample.occupied[high - 1]]
        is_count = state.columns[column].is_count
        condition.or_absent = is_count and condition.lower <= 0 <= condition.upper


@kernel
def _try_bands(fit: Fit, place: int, listed: Ints) -> None:
    """Only ids that say more for the class can be kept. Those that say less would be a leak."""
    for example in listed:
        add_pair(fit.sample.sums, fit.bands[place, example], histograms.both(fit.sample, example))
    n_found = histograms.tally(fit.sample, 0, ids.N_BANDS)
    first = int(n_found > 0 and fit.sample.occupied[0] == 0)
    if n_found - first > 1:
        low = _best_cut(fit, first, n_found, ABOVE)[0]
        below, band = fit.sample.occupied[low - 1], fit.sample.occupied[low]
        lowest = max((below + band + 1) // 2, min(band, ids.NEUTRAL + 1))
        test = AMONG if lowest > ids.NEUTRAL else NOT_AMONG
        if _offer(
            fit,
            fit.sample.below[n_found] - fit.sample.below[low],
            2 * BAND_COST - 1,
            fit.id_columns[place],
            test,
        ):
            fit.draft.conditions[BEST, 0].lower = lowest


@kernel
def _try_tokens(state: State, fit: Fit, listed: Ints) -> None:
    sums, starts = fit.by_entry, fit.token_starts
    if not starts[len(fit.labels)]:
        return
    for example in listed:
        pair = histograms.both(fit.sample, example)
        for entry in fit.tokens[starts[example] : starts[example + 1]]:
            add_pair(sums, entry, pair)
    for entry in fit.listable[: fit.n_listable]:
        if sums[entry].real > 0 and _offer(fit, complex(sums[entry]), 1.0, NONE, HAS_TOKEN):
            conditions.list_code(fit.draft, BEST, 0, state.values.entries[entry].code)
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
