"""Word the conditions of each kind of rule."""

from __future__ import annotations

import math

from yails_stream.data.cells import CATEGORY_TAG, to_cell
from yails_stream.data.values import NUMBER
from yails_stream.rules.conditions import COUNT, Condition, Interval, Known, ValueSet
from yails_stream.yails.engine import Engine
from yails_stream.yails.exact_form import sign_condition
from yails_stream.yails.kernels.records import (
    BETWEEN,
    CATEGORY,
    EQUALS,
    HAS_TOKEN,
    KNOWN,
    NOT_AMONG,
    PAIR,
    UNKNOWN,
    WORD,
    Rules,
)

Conditions = tuple[Condition, ...]


class ConditionReader:
    """Reads an engine that does not change meanwhile."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._vocabulary = engine, engine.schema.vocabulary

    def of_slot(self, rules: Rules, slot: int) -> Conditions:
        found: list[Condition] = []
        records = rules.conditions[slot].tolist()[: rules.n_conditions.item(slot)]
        for lower, upper, first, stop, column, test, or_absent in records:
            if test == BETWEEN:
                below = None if lower == -math.inf else math.nextafter(lower, -math.inf) + 0.0
                above = None if upper == math.inf else upper
                found.append(self._range(column, below, above, or_absent))
            elif test in (KNOWN, UNKNOWN):
                found.append(Known(self._vocabulary.names[column], test == UNKNOWN))
            else:
                codes = rules.codes[rules.first_code[slot] :][first:stop]
                if test == HAS_TOKEN:
                    found += self.of_entry(self._engine.find_values(codes)[0].item())
                else:
                    found.append(self._value_set(column, codes.tolist(), test == NOT_AMONG))
        return tuple(found)

    def of_entry(self, place: int) -> Conditions:
        kind = self._engine.state.values.entries["kind"].item(place)
        name, value = self._engine.spelled_at(place)
        if kind == PAIR:
            parts = self._engine.find_values([name, value])[0].tolist()
            return tuple(condition for part in parts for condition in self.of_entry(part))
        if kind == WORD:
            return (self._engine.schema.contains(name)(name, value),)
        is_value = kind in (CATEGORY, EQUALS)
        return (ValueSet(name, (value,)) if is_value else sign_condition(name, kind),)

    def _range(
        self, column: int, lower: float | None, upper: float | None, is_count: bool
    ) -> Condition:
        vocabulary = self._vocabulary
        name = vocabulary.names[column]
        if vocabulary.inferred.get(name):
            return ValueSet(name, vocabulary.ranked_between(column, lower, upper))
        return Interval(
            name, lower, upper, COUNT if is_count else vocabulary.units[column] or NUMBER
        )

    def _value_set(self, column: int, codes: list[int], negated: bool) -> ValueSet:
        name = self._vocabulary.names[column]
        ranked = list(self._vocabulary.inferred.get(name, ()))
        values = []
        for code, place in zip(codes, self._engine.find_values(codes)[0].tolist(), strict=True):
            if code & CATEGORY_TAG == CATEGORY_TAG:
                values.append(self._engine.spelled_at(place)[1])
            else:
                values.append(ranked[int(to_cell(code))] if ranked else to_cell(code))
        return ValueSet(name, tuple(sorted(values, key=str)), negated)
