"""Judge the foreground on the memory, by how many nats it saves in telling the labels.

A cell is the examples that one position of the list decides; the last position is the default's.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels.classes import arrival_weight
from yails_stream.yails.kernels.foreground.listing import find_rows
from yails_stream.yails.kernels.memory import row_at
from yails_stream.yails.kernels.records import Doubles, Ints, State

MIN_HORIZON, MAX_HORIZON, HORIZON_STEP = 128, 8192, 4
HORIZON_MEMORY = 0.8  # of the evidence for another horizon, from one review to the next
MIN_ODDS_RATIO = 1.2  # by which a rule's class must be commoner in its cell than overall


@small_kernel
def n_judged(state: State, horizon: int) -> int:
    return min(horizon, MAX_HORIZON, state.memory.n_rows)


@kernel
def list_ages(state: State, slot: int, n_rows: int, ages: Ints) -> int:
    """List the ages of those of the latest rows that a slot's rule matches, newest first."""
    memory, rows = state.memory, state.foreground.rows[slot]
    n_found, age = 0, 0
    while age < n_rows:
        top = row_at(memory, age)
        span = min((top & 63) + 1, n_rows - age)
        remaining = rows[top >> 6] << 63 - (top & 63) & -1 << 64 - span  # the newest is highest
        while remaining:
            older = bits.leading_zeros(remaining)
            ages[n_found] = age + older
            n_found += 1
            remaining ^= 1 << 63 - older
        age += span
    return n_found


@kernel
def read_rows(state: State, n_rows: int) -> None:
    tallies, memory = state.foreground.tallies, state.memory
    find_rows(state, n_rows)
    for age in range(n_rows):
        row = row_at(memory, age)
        tallies.labels[age] = memory.labels[row]
        tallies.weights[age] = arrival_weight(state, memory.weights[row])


@kernel
def find_matches(state: State, n_rows: int) -> None:
    """Find the first and the second position that each of the latest rows matches."""
    listed, tallies = state.foreground, state.foreground.tallies
    for age in range(n_rows):
        tallies.first_match[age] = tallies.second_match[age] = listed.n_members
    for position in range(listed.n_members - 1, -1, -1):
        for age in tallies.ages[: list_ages(state, listed.order[position], n_rows, tallies.ages)]:
            tallies.second_match[age] = tallies.first_match[age]
            tallies.first_match[age] = position


@kernel
def clear_cells(state: State, cells: Doubles) -> None:
    for position in range(state.foreground.n_members + 1):
        for label in range(state.n_classes):
            cells[position, label] = 0.0


@kernel
def add_ages(state: State, youngest: int, stop: int, cells: Doubles) -> None:
    tallies = state.foreground.tallies
    for age in range(youngest, stop):
        cells[tallies.first_match[age], tallies.labels[age]] += tallies.weights[age]


@kernel
def find_prior(state: State, cells: Doubles, prior: Doubles) -> float:
    """Find the classes' shares of all cells, and return their entropy times their weight."""
    total, entropy = 0.0, 0.0
    for label in range(state.n_classes):
        prior[label] = 0.5 / state.n_classes
        for position in range(state.foreground.n_members + 1):
            prior[label] += cells[position, label]
        total += prior[label]
    for label in range(state.n_classes):
        entropy -= prior[label] * math.log(prior[label] / total)
        prior[label] /= total
    return entropy


@small_kernel
def size_of(state: State, cell: Doubles) -> float:
    total = 0.0
    for label in range(state.n_classes):
        total += cell[label]
    return total


@small_kernel
def chance_in(state: State, cell: Doubles, size: float, label: int) -> float:
    smoothing = state.tuning.cell_smoothing
    return (cell[label] + smoothing * state.foreground.tallies.prior[label]) / (size + smoothing)


@kernel
def log_likelihood(state: State, cell: Doubles, held: float) -> float:
    """Score each example of a cell by the others, so that a small cell gains nothing by luck.

    A share of the default, `held`, is scored by the base rate. So a class that the other rules
    only leave over still gains by a rule of its own.
    """
    prior, smoothing = state.foreground.tallies.prior, state.tuning.cell_smoothing
    total, size = 0.0, 0.0
    for label in range(state.n_classes):
        if cell[label] > 1e-9:
            others = max(cell[label] - 1, 0.0) + smoothing * prior[label]
            total += (1 - held) * cell[label] * math.log(others)
            if held:
                total += held * cell[label] * math.log(prior[label])
            size += cell[label]
    return total - (1 - held) * size * math.log(max(size - 1, 0.0) + smoothing)


@kernel
def _changed_likelihood(
    state: State, position: int, change: Doubles, sign: float, held: float
) -> float:
    """Return what a position's cell gains when these examples join it, or leave it."""
    tallies = state.foreground.tallies
    if not size_of(state, change):
        return 0.0
    for label in range(state.n_classes):
        tallies.changed[label] = tallies.cells[position, label] + sign * change[label]
    if position < state.foreground.n_members:
        return log_likelihood(state, tallies.changed, 0.0) - tallies.likelihoods[position]
    before = log_likelihood(state, tallies.cells[position], held)
    return log_likelihood(state, tallies.changed, held) - before


@kernel
def tally(state: State) -> None:
    """Count the cells on the horizon, and set the gain that a new rule must bring."""
    listed, tallies, tuning = state.foreground, state.foreground.tallies, state.tuning
    clear_cells(state, tallies.cells)
    add_ages(state, 0, tallies.n_rows, tallies.cells)
    entropy = find_prior(state, tallies.cells, tallies.prior)
    tallies.entry_bar = max(min(tuning.entry_gain, entropy / 8), tuning.entry_share * entropy)
    for position in range(listed.n_members):
        tallies.likelihoods[position] = log_likelihood(state, tallies.cells[position], 0.0)


@kernel
def favours(state: State, cell: Doubles, label: int, odds_ratio: float) -> bool:
    """Tell whether a class is commoner in a cell than overall."""
    prior = state.foreground.tallies.prior[label]
    others = size_of(state, cell) - cell[label]
    return cell[label] * (1 - prior) > odds_ratio * others * prior


@kernel
def worth_of(state: State, position: int) -> float:
    """Return the nats that a member saves; 0 if it no longer says what it claims."""
    listed, tallies = state.foreground, state.foreground.tallies
    slot, cell = listed.order[position], tallies.cells[position]
    label, n_matched, n_own = listed.rules.label[slot], 0.0, 0.0
    clear_cells(state, tallies.moved)
    for age in tallies.ages[: list_ages(state, slot, tallies.n_rows, tallies.ages)]:
        weight, is_decided = tallies.weights[age], tallies.first_match[age] == position
        tallies.moved[tallies.second_match[age], tallies.labels[age]] += weight * is_decided
        n_matched, n_own = n_matched + weight, n_own + weight * (tallies.labels[age] == label)
    is_useful = size_of(state, cell) >= state.min_utility * n_matched
    if (
        not (is_useful and favours(state, cell, label, 1.0))
        or n_own <= tallies.prior[label] * n_matched
    ):
        return 0.0
    worth = tallies.likelihoods[position]
    for later in range(position + 1, listed.n_members + 1):
        worth -= _changed_likelihood(
            state, later, tallies.moved[later], 1.0, state.tuning.base_rate_share
        )
    return worth


@kernel
def best_position(state: State, slot: int) -> tuple[int, float]:
    """Return where in the list a candidate would save the most nats, and how many."""
    listed, tallies = state.foreground, state.foreground.tallies
    label, taken = listed.rules.label[slot], tallies.merged
    clear_cells(state, tallies.moved)
    n_matched, n_own = 0.0, 0.0
    for age in tallies.ages[: list_ages(state, slot, tallies.n_rows, tallies.ages)]:
        weight = tallies.weights[age]
        tallies.moved[tallies.first_match[age], tallies.labels[age]] += weight
        n_matched, n_own = n_matched + weight, n_own + weight * (tallies.labels[age] == label)
    best, highest, left_behind = listed.n_members, 0.0, 0.0
    alone = _log_odds_ratio(state, n_own, n_matched, label)
    if alone <= 0:
        return best, highest
    held = state.tuning.base_rate_share
    for other in range(state.n_classes):
        taken[other] = 0.0
    for position in range(listed.n_members, -1, -1):
        if not size_of(state, tallies.moved[position]):
            continue
        left_behind += _changed_likelihood(state, position, tallies.moved[position], -1.0, held)
        for other in range(state.n_classes):
            taken[other] += tallies.moved[position, other]
        gain = left_behind + log_likelihood(state, taken, 0.0)
        is_useful = size_of(state, taken) >= state.min_utility * n_matched
        if gain <= highest or not is_useful:
            continue
        # People read a rule by itself, and may pin it, so it must not owe too much to its place.
        in_place = _log_odds_ratio(state, taken[label], size_of(state, taken), label)
        if alone >= state.tuning.standalone_share * in_place and _stands_out(state, taken, label):
            best, highest = position, gain
    return best, highest


@small_kernel
def _log_odds_ratio(state: State, n_own: float, n_all: float, label: int) -> float:
    """Compare a class's odds among some examples with its odds overall. Certainty counts as 95%."""
    prior = state.foreground.tallies.prior[label]
    share = 0.95 * (n_own + prior) / (n_all + 1) + 0.05 * prior
    return math.log(share * (1 - prior) / max((1 - share) * prior, 1e-12) + 1e-12)


@kernel
def _stands_out(state: State, cell: Doubles, label: int) -> bool:
    """A rule names the class that it says the most about."""
    prior, size = state.foreground.tallies.prior, size_of(state, cell)
    own = cell[label] * math.log(max(cell[label], 1e-9) / (size * prior[label]))
    for other in range(state.n_classes):
        is_rival = other != label and cell[other] > size * prior[other]
        if is_rival and cell[other] * math.log(cell[other] / (size * prior[other])) > own:
            return False
    return favours(state, cell, label, MIN_ODDS_RATIO)


@kernel
def fresh_gain(state: State, slot: int, position: int) -> float:
    """Return the nats that a candidate would have saved on the examples that came after it."""
    listed, tallies = state.foreground, state.foreground.tallies
    n_fresh, fitted = state.memory.n_added - listed.rules.born[slot], tallies.merged
    ages = tallies.ages[: list_ages(state, slot, tallies.n_rows, tallies.ages)]
    for label in range(state.n_classes):
        fitted[label] = 0.0
    for age in ages:
        if age >= n_fresh and tallies.first_match[age] >= position:
            fitted[tallies.labels[age]] += tallies.weights[age]
    gain, size = 0.0, size_of(state, fitted)
    for index in range(len(ages) - 1, -1, -1):
        age = ages[index]
        if age < n_fresh and tallies.first_match[age] >= position:
            label, weight = tallies.labels[age], tallies.weights[age]
            cell = tallies.cells[tallies.first_match[age]]
            before = chance_in(state, cell, size_of(state, cell), label)
            gain += weight * math.log(chance_in(state, fitted, size, label) / before)
            fitted[label] += weight
            size += weight
    return gain


@kernel
def choose_horizon(state: State, n_fresh: int, n_rows: int) -> None:
    """Look back as far as best predicts the rows since the last review, cell by cell."""
    listed, tallies = state.foreground, state.foreground.tallies
    clear_cells(state, tallies.fresh)
    add_ages(state, 0, n_fresh, tallies.fresh)
    clear_cells(state, tallies.cells)
    shorter_stop = min(n_fresh + listed.horizon // HORIZON_STEP, n_rows)
    own_stop = min(n_fresh + listed.horizon, n_rows)
    add_ages(state, n_fresh, shorter_stop, tallies.cells)
    shorter = _fresh_loss(state)
    add_ages(state, shorter_stop, own_stop, tallies.cells)
    own = _fresh_loss(state)
    add_ages(state, own_stop, n_rows, tallies.cells)
    longer = _fresh_loss(state)
    margin = state.tuning.horizon_margin * own
    listed.shorter_gain = max(listed.shorter_gain * HORIZON_MEMORY + own - shorter - margin, 0.0)
    listed.longer_gain = listed.longer_gain * HORIZON_MEMORY + own - longer + margin
    if listed.shorter_gain > state.tuning.horizon_evidence and listed.horizon > MIN_HORIZON:
        listed.horizon //= HORIZON_STEP
    elif listed.longer_gain > state.tuning.horizon_evidence and listed.horizon < MAX_HORIZON:
        listed.horizon *= HORIZON_STEP
    else:
        return
    listed.shorter_gain = listed.longer_gain = 0.0


@kernel
def _fresh_loss(state: State) -> float:
    tallies, loss = state.foreground.tallies, 0.0
    find_prior(state, tallies.cells, tallies.prior)
    for position in range(state.foreground.n_members + 1):
        cell, fresh = tallies.cells[position], tallies.fresh[position]
        size = size_of(state, cell)
        for label in range(state.n_classes):
            if fresh[label]:
                loss -= fresh[label] * math.log(chance_in(state, cell, size, label))
    return loss


@kernel
def restate(state: State) -> None:
    """Recount what each rule states, as the stream has it and not as the memory thinned it.

    The examples that a rule was fitted to flatter it, so they count for less.
    """
    listed, tallies, memory = state.foreground, state.foreground.tallies, state.memory
    for position in range(listed.n_members + 1):
        slot = listed.order[position] if position < listed.n_members else -1
        tallies.rows_of_counts[position] = slot + 1
        tallies.n_fresh[position] = memory.n_added - (listed.rules.born[slot] if slot >= 0 else 0)
        for label in range(state.n_classes):
            listed.counts[slot + 1, label] = tallies.merged[label] = 0.0
    for age in range(tallies.n_rows):
        position = tallies.first_match[age]
        weight = tallies.weights[age] * memory.stands_for[row_at(memory, age)]
        discount = 1.0 if age < tallies.n_fresh[position] else state.tuning.fitted_discount
        listed.counts[tallies.rows_of_counts[position], tallies.labels[age]] += weight * discount
        tallies.merged[tallies.labels[age]] += weight
    for position in range(listed.n_members):
        _describe(state, position, tallies.merged)


@kernel
def _describe(state: State, position: int, class_weights: Doubles) -> None:
    """Work out a member's figures for those who read it."""
    listed, tallies, memory = state.foreground, state.foreground.tallies, state.memory
    slot = listed.order[position]
    label, n_matched = (
        listed.rules.label[slot],
        list_ages(state, slot, tallies.n_rows, tallies.ages),
    )
    n_decided, matched, own = 0, 1e-9, 0.0
    for age in tallies.ages[:n_matched]:
        weight = tallies.weights[age] * memory.stands_for[row_at(memory, age)]
        weight *= 1.0 if age < tallies.n_fresh[position] else state.tuning.fitted_discount
        n_decided += tallies.first_match[age] == position
        matched, own = matched + weight, own + weight * (tallies.labels[age] == label)
    listed.n_decided[slot], listed.utility[slot] = n_decided, n_decided / max(n_matched, 1)
    listed.lift[slot] = (
        own / matched * size_of(state, class_weights) / max(class_weights[label], 1e-9)
    )
