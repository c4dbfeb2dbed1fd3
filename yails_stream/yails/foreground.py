"""Promotion and demotion: keep the scorecard fitted to the stream, and count what moves."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator, Sequence

import numpy as np

from yails_stream.data.cells import is_category
from yails_stream.rules.rule import Rule
from yails_stream.yails import binning, bursts, exact_form, sizes, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import calls
from yails_stream.yails.kernels.records import DYNAMIC, RECOUNT, REVIEW, TEXT, Longs, Scorecard
from yails_stream.yails.kernels.scorecard.card import GRACE, PINNED, n_rules_wanted
from yails_stream.yails.kernels.tuning import TUNING
from yails_stream.yails.scorecard import N_LAST_SWEEPS, Fitter

REVIEWED_COLUMNS = 64  # drawn at random, beside those that the rules test
MOST_TRIES, SHORTEST_WAIT = 12, 8
OLDEST = 8  # samples, past which a concept's age makes reviews no rarer


def review(engine: Engine) -> None:
    """Search a few rules anew, and try a few more. Each change earns another try."""
    state = engine.state
    with _counting_moves(engine):
        fitter = _fitter(engine)
        fitter.drop_weak()
        slots, n_tries = fitter.open_slots(), TUNING.revisions
        for slot in fitter.random.sample(slots, min(len(slots), MOST_TRIES)):
            n_tries -= n_tries and not fitter.revise(slot)
        n_tries = TUNING.proposals
        for _ in range(MOST_TRIES):
            n_tries -= n_tries and not fitter.propose()
        fitter.relist()
        fitter.finish()
        for slot, original in fitter.from_pool.items():
            _take_id(engine, slot, original)
    if state.n_searchable and calls.copy_from_scorecard(state.address, engine.spare.address):
        binning.reindex(engine)
    age = min(state.memory.n_added - state.concept_start, OLDEST * fitter.n_examples)
    wait = max(fitter.n_examples / TUNING.reviews_per_sample, age * TUNING.steady_wait)
    state.foreground.wait = max(wait, SHORTEST_WAIT)
    state.tasks &= ~RECOUNT


def recount(engine: Engine) -> None:
    """Fit the points and the counts anew, and move no rule."""
    card = engine.state.foreground
    card.support[:] = card.n_agreeing[:] = 0
    if engine.state.memory.n_rows:
        fitter = _fitter(engine)
        fitter.settle(N_LAST_SWEEPS)
        fitter.finish()


def _fitter(engine: Engine) -> Fitter:
    state, card, n_common = engine.state, engine.state.foreground, engine.state.classes.n_common
    bursts.measure(engine)
    columns = searched_columns(engine)
    if len(columns) > REVIEWED_COLUMNS:
        drawn = random.Random(state.n_learned).sample(columns.tolist(), REVIEWED_COLUMNS)
        tested = card.rules.conditions["column"][tables.in_use(card.rules)]
        columns = np.intersect1d(columns, [*drawn, *tested])
    n_latest = max(TUNING.sample_windows * engine.params["window"], TUNING.per_class * n_common)
    if n_common < 2:  # the rare examples cannot be spared, and a run of them is no drift
        n_latest = state.memory.n_rows
    return Fitter(engine, card, n_rules_wanted(state.n_classes), n_latest, columns)


def searched_columns(engine: Engine) -> Longs:
    return np.flatnonzero(engine.state.columns["reading"][: engine.state.n_columns] != TEXT)


def _take_id(engine: Engine, slot: int, original: int) -> None:
    """A rule that was adapted from the pool takes its id. The original gets another."""
    state, rules, pool = engine.state, engine.state.foreground.rules, engine.state.pool
    rules.rule_id[slot], rules.version[slot] = pool.rule_id[original], pool.version[original] + 1
    pool.rule_id[original] = state.last_id = state.last_id + 1


def give_ids(card: Scorecard, last_id: int) -> int:
    """Number the rules that are new. Return the last id."""
    new = np.flatnonzero((card.rules.n_conditions > 0) & (card.rules.rule_id == 0))
    card.rules.rule_id[new], card.rules.version[new] = last_id + 1 + np.arange(len(new)), 1
    return last_id + len(new)


@contextlib.contextmanager
def _counting_moves(engine: Engine) -> Iterator[None]:
    state, rules = engine.state, engine.state.foreground.rules

    def versions() -> dict[int, int]:
        slots = rules.n_conditions > 0
        return dict(zip(rules.rule_id[slots].tolist(), rules.version[slots].tolist(), strict=True))

    before = versions()
    yield
    state.last_id = give_ids(state.foreground, state.last_id)
    after = versions()
    if state.redundancy == DYNAMIC:  # the other strategies have one tier
        state.n_promotions += len(after.keys() - before.keys())
        state.n_demotions += len(before.keys() - after.keys())
    state.foreground_version += before != after


# Rules that Python names


def promote(engine: Engine, rule: Rule) -> bool:
    """Put a background rule in the scorecard. Return False if it is too long to be held."""
    with _counting_moves(engine):
        slot = _place(engine, rule)
        if slot is not None:
            rules = engine.state.foreground.rules
            rules.rule_id[slot], rules.version[slot] = rule.id, rule.version
            rules.n_matched[slot], rules.n_right[slot] = rule.n_matched, rule.n_right
    return slot is not None


def replace(engine: Engine, rules: Sequence[Rule]) -> None:
    with _counting_moves(engine):
        card = engine.state.foreground
        card.rules.n_conditions[card.safe_until != PINNED] = 0
        for rule in rules[: len(card.points) - 1 - len(pinned_slots(card))]:
            _place(engine, rule)


def can_hold(engine: Engine, rule: Rule) -> bool:
    rules = engine.state.foreground.rules
    conditions, codes = exact_form.compile_conditions(engine, rule.conditions)
    spelled = np.array(codes, np.int64)
    may_show = engine.find_values(spelled[is_category(spelled.view(np.float64))])[1]
    fits = len(conditions) <= rules.conditions.shape[1] and len(codes) <= tables.code_room(rules)
    return fits and bool(may_show.all()) and all(codes)


def _place(engine: Engine, rule: Rule) -> int | None:
    """Word a rule in a free slot, at the cost of the weakest rule if need be."""
    state, card, rules = engine.state, engine.state.foreground, engine.state.foreground.rules
    if not can_hold(engine, rule):
        return None
    compiled = exact_form.compile_conditions(engine, rule.conditions)
    if np.count_nonzero(rules.n_conditions == 0) < 2:  # reviews need one
        may_go = (rules.n_conditions > 0) & (card.safe_until != PINNED)
        strength = np.where(may_go, card.points * card.support, np.inf)
        rules.n_conditions[strength.argmin()] = 0
    slot = int(rules.n_conditions.argmin())
    exact_form.write(rules, slot, compiled, engine.class_index[rule.label])
    rules.rule_id[slot] = rules.n_matched[slot] = rules.n_right[slot] = 0
    rules.born[slot] = state.memory.n_added
    card.points[slot], card.safe_until[slot] = 0.0, state.memory.n_added + GRACE
    engine.recount()
    return slot


# Copies


def pinned_slots(card: Scorecard) -> Longs:
    return np.flatnonzero((card.safe_until == PINNED) & (card.rules.n_conditions > 0))


def copy_of(card: Scorecard, slots: Longs) -> Scorecard:
    """Return the base and some of the rules, with no room to spare."""
    copy = Scorecard(card.sizes | {"slots": len(slots)}, rules=tables.packed(card.rules, slots))
    copy.base[:] = card.base
    for name in sizes.BY_MEMBER:
        getattr(copy, name)[:] = getattr(card, name)[slots]
    return copy


def add_copies(card: Scorecard, source: Scorecard, safe_until: int) -> None:
    """Put another scorecard's rules in the free slots, but for those that are there already."""
    rules = card.rules
    is_new = ~np.isin(source.rules.rule_id, rules.rule_id[rules.n_conditions > 0])
    fits = source.rules.n_conditions <= rules.conditions.shape[1]
    free = np.flatnonzero(rules.n_conditions == 0)[:-1]  # reviews need one
    copied = np.flatnonzero(is_new & fits & (source.rules.n_conditions > 0))[: len(free)]
    slots = free[: len(copied)]
    tables.put(tables.packed(source.rules, copied), rules, slots)
    card.safe_until[slots] = safe_until
    for name in sizes.BY_MEMBER:
        getattr(card, name)[slots] = getattr(source, name)[copied]


def bring_back(engine: Engine, dormant: Scorecard) -> None:
    """Make a concept's scorecard the foreground again, with the counts that it had then."""
    state, card = engine.state, engine.state.foreground
    with _counting_moves(engine):
        card.rules.n_conditions[card.safe_until != PINNED] = 0
        add_copies(card, dormant, 0)
    card.base[:] = dormant.base
    card.wait = float(TUNING.concept_span)  # until the memory has enough of the concept again
    state.tasks &= ~REVIEW
