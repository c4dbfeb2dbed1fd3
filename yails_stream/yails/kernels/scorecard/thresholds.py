"""Move a threshold from a bin's edge to the roundest number that does about as well as any."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels.bins import bin_of, cut_between
from yails_stream.yails.kernels.records import Fit, Ints, State
from yails_stream.yails.kernels.scorecard.sample import cells_of

MAX_NUMBERS = 256  # distinct ones that are looked at, near a threshold
REACH = 2  # bins on either side of it


@kernel
def round_off(state: State, fit: Fit, part: int, listed: Ints) -> None:
    """The examples are those that meet the rule's other conditions, with their exact gains."""
    condition = fit.draft.conditions[part, 0]
    if condition.lower > -math.inf:
        edge = -bits.next_up(-condition.lower)
        condition.lower = bits.next_up(_best_near(state, fit, part, listed, edge, -1.0))
    if condition.upper < math.inf:
        condition.upper = _best_near(state, fit, part, listed, condition.upper, 1.0)
    is_count = state.columns[condition.column].is_count
    condition.or_absent = is_count and condition.lower <= 0 <= condition.upper


@kernel
def _best_near(state: State, fit: Fit, part: int, listed: Ints, edge: float, sign: float) -> float:
    """`sign` is 1 if the numbers up to the threshold are kept, and -1 if those above it are."""
    condition = fit.draft.conditions[part, 0]
    column, cells, above = condition.column, cells_of(state, fit, condition.column), math.inf
    for example in listed:
        number = cells[example]
        above = number if edge < number < above else above
    bins, start = state.bins, state.bins.start[column]
    below = bin_of(bins, column, edge) - REACH
    lowest = bins.cells[start + below] if below >= bins.first_range[column] else -math.inf
    last = min(start + bin_of(bins, column, above) + REACH, bins.start[column + 1]) - 1
    highest = bins.cells[last]
    lowest = max(lowest, -bits.next_up(-condition.lower)) if sign > 0 else lowest
    highest = highest if sign > 0 else min(highest, condition.upper)
    numbers, gains, n_numbers = fit.near, fit.near_gains, 0
    for example in listed:
        number = cells[example]
        if lowest < number <= highest:
            n_numbers = _insert(fit, n_numbers, number, sign * fit.sample.gains[example])
    if n_numbers < 2:
        return edge
    best = 0
    for index in range(1, n_numbers - 1):
        gains[index] += gains[index - 1]
        best = index if gains[index] > gains[best] else best
    first, last, enough = best, best, gains[best] - state.tuning.rounding_loss
    while first and gains[first - 1] >= enough:
        first -= 1
    while last < n_numbers - 2 and gains[last + 1] >= enough:
        last += 1
    return cut_between(state, column, numbers[first], numbers[last + 1])


@kernel
def _insert(fit: Fit, n_numbers: int, number: float, gain: float) -> int:
    """Add a gain to a number's, in a sorted list. Once that is full, a neighbour takes it."""
    numbers, gains, place, size = fit.near, fit.near_gains, 0, n_numbers
    while size:
        half = size >> 1
        is_above = numbers[place + half] < number
        place, size = (place + half + 1, size - half - 1) if is_above else (place, half)
    if n_numbers == MAX_NUMBERS or (place < n_numbers and numbers[place] == number):
        gains[min(place, n_numbers - 1)] += gain
        return n_numbers
    for later in range(n_numbers, place, -1):
        numbers[later], gains[later] = numbers[later - 1], gains[later - 1]
    numbers[place], gains[place] = number, gain
    return n_numbers + 1
