"""Word the conditions of each kind of rule."""

from __future__ import annotations

import math

from yails_stream.data.cells import CATEGORY_TAG, to_cell
from yails_stream.data.values import NUMBER
from yails_stream.rules.conditions import COUNT, Condition, Contains, Interval, ValueSet
from yails_stream.yails.engine import Engine
from yails_stream.yails.intake.features import RateOf
from yails_stream.yails.state.memory import CATEGORY, PAIR, WORD
from yails_stream.yails.state.rules import BETWEEN, HAS_TOKEN, NOT_AMONG, OTHER_BIN, Theory
from yails_stream.yails.tiers.exact_form import sign_condition

Conditions = tuple[Condition, ...]


class ConditionReader:
    """Reads an engine that does not change meanwhile.

    A candidate that tests a rate has no wording until it is promoted. It gets no conditions.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._vocabulary = engine, engine.schema.vocabulary
        self._on_bins: dict[tuple[int, int, int], Condition | None] = {}

    def of_theory(self, theory: Theory, rule: int) -> Conditions:
        tested = theory.tested[rule].tolist()[: theory.n_conditions.item(rule)]
        found = []
        for column, allowed in zip(tested, theory.allowed[rule].tolist(), strict=False):
            key = theory.is_lasting, column, allowed
            if key not in self._on_bins:
                self._on_bins[key] = self._of_mask(theory, column, allowed)
            found.append(self._on_bins[key])
        return _whole(found)

    def of_slot(self, slot: int) -> Conditions:
        rules, found = self._engine.state.foreground.rules, []
        records = rules.conditions[slot, : rules.n_conditions[slot]].tolist()
        for lower, upper, column, test, first, stop, or_absent in records:
            codes = rules.codes[rules.first_code[slot] :][first:stop].tolist()
            if test == BETWEEN:
                below = None if lower == -math.inf else math.nextafter(lower, -math.inf) + 0.0
                found.append(
                    self._range(column, below, None if upper == math.inf else upper, or_absent)
                )
            elif test == HAS_TOKEN:
                found += self.of_entry(self._engine.find_values(codes)[0].item())
            else:
                found.append(self._value_set(column, codes, test == NOT_AMONG))
        return _whole(found)

    def of_entry(self, place: int) -> Conditions:
        kind = self._engine.state.values.entries["kind"].item(place)
        name, value = self._engine.spelled_at(place)
        if kind == PAIR:
            parts = self._engine.find_values([name, value])[0].tolist()
            return tuple(condition for part in parts for condition in self.of_entry(part))
        if kind == WORD:
            return (Contains(name, value),)
        return (ValueSet(name, (value,)) if kind == CATEGORY else sign_condition(name, kind),)

    def _of_mask(self, theory: Theory, column: int, allowed: int) -> Condition | None:
        n_cuts, last = theory.n_cuts.item(column), allowed.bit_length() - 1
        if last <= n_cuts:
            first = (allowed & -allowed).bit_length() - 1
            lower = theory.cuts.item(column, first - 1) if first else None
            upper = theory.cuts.item(column, last) if last < n_cuts else None
            return self._range(column, lower, upper, self._engine.state.columns["is_count"][column])
        negated = last == OTHER_BIN
        positions = range(OTHER_BIN - theory.n_categories.item(column), OTHER_BIN)
        listed = [position for position in positions if allowed >> position & 1 != negated]
        return self._value_set(column, theory.categories[column, listed].tolist(), negated)

    def _range(
        self, column: int, lower: float | None, upper: float | None, is_count: bool
    ) -> Condition | None:
        vocabulary = self._vocabulary
        name = vocabulary.names[column]
        if isinstance(name, RateOf):
            return None
        if vocabulary.inferred.get(name):
            ranked = vocabulary.ranked_between(column, lower, upper)
            return ValueSet(name, ranked) if ranked else None
        return Interval(
            name, lower, upper, COUNT if is_count else vocabulary.units[column] or NUMBER
        )

    def _value_set(self, column: int, codes: list[int], negated: bool) -> ValueSet | None:
        name = self._vocabulary.names[column]
        ranked = list(self._vocabulary.inferred.get(name, ()))
        values = []
        for code, place in zip(codes, self._engine.find_values(codes)[0].tolist(), strict=True):
            if code & CATEGORY_TAG == CATEGORY_TAG:
                values.append(self._engine.spelled_at(place)[1])
            elif code or ranked:
                values.append(ranked[int(to_cell(code))] if ranked else to_cell(code))
        return ValueSet(name, tuple(sorted(values, key=str)), negated) if values else None


def _whole(found: list[Condition | None]) -> Conditions:
    conditions = tuple(condition for condition in found if condition is not None)
    return conditions if len(conditions) == len(found) else ()
