"""Find the conditions and the rules that one row meets. Each value is read once.

A set of conditions is an integer with a bit for each. A rule's bits lie side by side, below a carry
bit of its own. Adding 1 to them sets the carry bit only if all are set, so one addition tests every
rule.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from yails_stream.data.values import Category, Features, as_number, flatten, plain
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, Lookup
from yails_stream.rules.rule import Rule


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._bits_of_rules: list[range] = []
        by_feature: dict[Any, dict[int, Condition]] = {}
        start = 0
        for rule in rules:
            self._bits_of_rules.append(range(start, start + len(rule.conditions)))
            for bit, condition in enumerate(rule.conditions, start):
                by_feature.setdefault(condition.feature, {})[bit] = condition
            start += len(rule.conditions) + 1
        self._features = {name: _Feature(name, own) for name, own in by_feature.items()}
        #: The names of the features that the rules test, and of those tested for a value or a word.
        self.features = list(by_feature)
        self.looked_up = {name for name, feature in self._features.items() if feature.by_key}
        self._if_all_absent = sum(feature.if_absent for feature in self._features.values())
        self._rule_of_carry = {bits.stop: at for at, bits in enumerate(self._bits_of_rules)}
        self._ones = sum(1 << bits.start for bits in self._bits_of_rules)
        self._carries = sum(1 << bit for bit in self._rule_of_carry)

    def rules_met(self, x: Features) -> list[int]:
        """Return their positions, in order."""
        return self.rules_within(self.conditions_met(x))

    def conditions_met(self, x: Features) -> int:
        met, features = self._if_all_absent, self._features
        for name, value in flatten(x).items():
            if name in features:
                feature = features[name]
                met ^= feature.if_absent ^ feature.conditions_met(value)
        return met

    def rules_within(self, met: int) -> list[int]:
        """Return the positions of the rules that have all their conditions in this set."""
        return [self._rule_of_carry[bit] for bit in _set_bits((met + self._ones) & self._carries)]

    def outcomes(self, position: int, met: int) -> tuple[int, ...]:
        """Return 1 for each of a rule's conditions that is in the set, and 0 for each other."""
        return tuple([met >> bit & 1 for bit in self._bits_of_rules[position]])


class _Feature:
    """All the conditions on one feature, by their bits."""

    def __init__(self, name: Any, conditions: dict[int, Condition]) -> None:
        self._name, self._conditions = name, conditions
        self.if_absent = self._if_unknown = self._if_known = self._phrases = 0
        self._intervals: dict[int, Interval] = {}
        self.by_key: dict[type[Lookup], dict[object, int]] = {}
        for bit, condition in conditions.items():
            self._add(bit, condition)
        # Each bound is a bin of its own, so all the numbers in a bin meet the same intervals.
        bounds = {b for each in self._intervals.values() for b in (each.lower, each.upper)}
        numbers = [float(bound) for bound in bounds if bound is not None and bound == bound]
        self._edges = sorted([*numbers, *(math.nextafter(each, math.inf) for each in numbers)])
        self._by_bin: dict[int, int] = {}

    def conditions_met(self, given: object) -> int:
        value = plain(self._name, given)
        if value is None:
            return self._if_unknown
        met = self._if_known
        if self._intervals and (number := as_number(value)) is not None:
            place = bisect_right(self._edges, number)
            if place not in self._by_bin:
                intervals = self._intervals.items()
                self._by_bin[place] = sum(1 << bit for bit, each in intervals if each.spans(number))
            met |= self._by_bin[place]
        # Finding its key sets a condition's bit, or clears that of a negated one.
        return met ^ self._found_in(value) if self.by_key else met

    def _found_in(self, value: Category) -> int:
        found = 0
        for kind, by_key in self.by_key.items():
            for key in kind.keys_of(value):
                if key in by_key:
                    found |= by_key[key]
        for bit in _set_bits(found & self._phrases) if self._phrases else ():
            phrase: Any = self._conditions[bit]
            if not phrase.is_in(value):
                found ^= 1 << bit
        return found

    def _add(self, bit: int, condition: Condition) -> None:
        own = 1 << bit
        if condition.allows_absent():
            self.if_absent |= own
        if isinstance(condition, Interval):
            self._intervals[bit] = condition
        elif isinstance(condition, Known) and condition.negated:
            self._if_unknown |= own
        elif isinstance(condition, Known):
            self._if_known |= own
        else:
            if condition.negated:
                self._if_known |= own
            if isinstance(condition, Contains) and condition.is_phrase:
                self._phrases |= own
            by_key = self.by_key.setdefault(type(condition), {})
            for key in condition.keys:
                by_key[key] = by_key[key] | own if key in by_key else own


def _set_bits(number: int) -> list[int]:
    """
    >>> _set_bits(0b10110)
    [1, 2, 4]
    """
    bits = []
    while number:
        bits.append(highest := number.bit_length() - 1)
        number ^= 1 << highest
    return bits[::-1]
