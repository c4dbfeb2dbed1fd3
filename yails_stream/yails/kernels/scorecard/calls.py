"""The steps that Python takes in fitting a scorecard."""

from __future__ import annotations

from numba.core import types

from yails_stream.compiled.compiling import Entries, Entry
from yails_stream.yails.kernels import conditions, points
from yails_stream.yails.kernels.bans import is_banned
from yails_stream.yails.kernels.bins import bins_of, match
from yails_stream.yails.kernels.records import BASE, NONE, Doubles, Fit, Query, Rules, State
from yails_stream.yails.kernels.scorecard import fitting, growing, ids, sample
from yails_stream.yails.kernels.scorecard.card import MAX_CONDITIONS


def _begin(state: State, fit: Fit) -> None:
    sample.gather(state, fit)
    for slot in range(len(fit.points)):
        if fit.card.rules.n_conditions[slot]:
            sample.cover(state, fit, slot)
            fit.is_counted[slot] = True


def _set_points(fit: Fit, of_rules: Doubles, base: Doubles) -> None:
    fitting.set_all(fit, of_rules, base)


def _settle(fit: Fit, n_sweeps: int, first_label: int, stop_label: int) -> float:
    """Step some classes' bases, and then every rule so many times. Return the loss."""
    for label in range(first_label, stop_label):
        fitting.step_base(fit, label)
    for _ in range(n_sweeps):
        fitting.step_all(fit)
    return fitting.loss(fit)


def _find_worths(fit: Fit, worths: Doubles) -> None:
    for slot in range(len(worths)):
        if fit.is_counted[slot]:
            worths[slot] = fitting.worth(fit, slot) - growing.cost_of(fit, fit.card.rules, slot)


def _draw_mistake(fit: Fit, fraction: float) -> int:
    """Draw an example whose class may have rules, the likelier the less that is expected."""
    total, totals = 0.0, fit.sample.gains
    for example, label in enumerate(fit.labels):
        error = 1 - fit.odds[label, example] / fit.totals[example]
        total = totals[example] = total + error * fit.weights[example] * fit.takes_rules[label]
    for example in range(len(fit.labels)):
        if totals[example] > fraction * total:
            return example
    return NONE


def _strongest_for(state: State, spare: Query, row: int) -> int:
    """Return the pool's rule that gives a remembered example's class the most points."""
    label, best, highest = state.memory.labels[row], NONE, 0.0
    if not state.n_searchable:
        return NONE
    match(state, bins_of(state, row), spare)
    for slot in spare.rules[BASE + 1 : spare.n_rules]:
        if state.pool.label[slot] == label:
            points.points_of(state, slot, spare)
            if spare.scores[label] > highest:
                best, highest = int(slot), float(spare.scores[label])
    return best


def _search(
    state: State, fit: Fit, label: int, rules: Rules, start: int, slot: int, needed: float
) -> bool:
    """Grow a rule from another, or from NONE. If it may save so many nats, put it in a slot."""
    growing.start_from(state, fit, label, rules, start)
    if growing.grow(state, fit, 0.0) < needed or not growing.enter(state, fit, slot):
        return False
    own = fit.points[slot]
    fitting.set_rule(fit, slot, 0.0)
    growing.grow(state, fit, own)
    fitting.set_rule(fit, slot, own)
    return growing.enter(state, fit, slot)


def _reads_well(fit: Fit, slot: int) -> bool:
    return sample.stands_out(fit, slot) and not sample.has_near_copy(fit, slot)


def _cost_of(fit: Fit, slot: int) -> float:
    return growing.cost_of(fit, fit.card.rules, slot)


def _is_stale(state: State, fit: Fit, slot: int) -> bool:
    return fit.card.rules.n_conditions[slot] <= MAX_CONDITIONS and ids.is_stale(state, fit, slot)


def _complete(state: State, fit: Fit, slot: int) -> bool:
    """List a rule's ids. Tell whether it can be used: each list has some, and it is not banned."""
    rules, draft, is_whole = fit.card.rules, fit.draft, True
    length = rules.n_conditions[slot]
    for part in range(length):
        draft.label[part], draft.n_conditions[part] = rules.label[slot], 0
        conditions.copy_condition(rules, slot, part, draft, part)
    rules.n_conditions[slot] = 0
    for part in range(length):
        if ids.is_band(draft, part, 0):
            ids.list_band(state, fit, draft, part, 0, conditions.code_room(rules) // MAX_CONDITIONS)
            is_whole &= draft.conditions[part, 0].stop > 0
        conditions.copy_condition(draft, part, 0, rules, slot)
    conditions.start_record(state, rules, slot, rules.version[slot])
    return is_whole and not is_banned(state, rules, slot)


def _are_alike(rules: Rules, slot: int, other: int) -> bool:
    return conditions.are_alike(rules, slot, rules, other)


def _count(fit: Fit) -> None:
    sample.count(fit)


_STATE, _FIT, _RULES = State.numba_type, Fit.numba_type, Rules.numba_type
_INT, _FLOAT, _FLOATS = types.int64, types.float64, types.float64[::1]


class _Steps(Entries):
    begin = Entry(_begin, _STATE, _FIT, nogil=True)
    set_points = Entry(_set_points, _FIT, _FLOATS, _FLOATS)
    settle = Entry(_settle, _FIT, _INT, _INT, _INT, nogil=True)
    find_worths = Entry(_find_worths, _FIT, _FLOATS)
    draw_mistake = Entry(_draw_mistake, _FIT, _FLOAT)
    strongest_for = Entry(_strongest_for, _STATE, Query.numba_type, _INT)
    search = Entry(_search, _STATE, _FIT, _INT, _RULES, _INT, _INT, _FLOAT, nogil=True)
    reads_well = Entry(_reads_well, _FIT, _INT)
    cost_of = Entry(_cost_of, _FIT, _INT)
    is_stale = Entry(_is_stale, _STATE, _FIT, _INT)
    complete = Entry(_complete, _STATE, _FIT, _INT)
    are_alike = Entry(_are_alike, _RULES, _INT, _INT)
    count = Entry(_count, _FIT)


steps = _Steps()
