"""Find the rules that one row meets, without trying each of thousands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from yails_stream.data.values import Features, flatten, plain
from yails_stream.rules.conditions import Condition, Contains, Lookup
from yails_stream.rules.rule import Rule


class Matcher:
    """Files each rule under something that a row must have: a word, a value or a feature."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._by_key: dict[tuple[Any, type[Lookup]], dict[object, list[int]]] = {}
        self._by_feature: dict[Any, list[int]] = {}
        self._unfiled: list[int] = []
        for position, rule in enumerate(rules):
            self._file(position, rule.conditions)

    def rules_met(self, x: Features) -> Iterator[int]:
        """Yield their positions, in order."""
        x = flatten(x)
        row = _Row(x)
        candidates = set(self._unfiled)
        for feature in x:
            candidates.update(self._by_feature.get(feature, ()))
        for (feature, kind), filed in self._by_key.items():
            for key in row.keys(feature, kind) or ():
                candidates.update(filed.get(key, ()))
        for position in sorted(candidates):
            if all(map(row.meets, self._rules[position].conditions)):
                yield position

    def _file(self, position: int, conditions: Sequence[Condition]) -> None:
        lookups = [c for c in conditions if isinstance(c, Lookup) and not c.negated]
        needed = [c.feature for c in conditions if not c.allows_absent()]
        if lookups:
            filed = self._by_key.setdefault((lookups[0].feature, type(lookups[0])), {})
            for key in lookups[0].keys:
                filed.setdefault(key, []).append(position)
        elif needed:
            self._by_feature.setdefault(needed[0], []).append(position)
        else:
            self._unfiled.append(position)


class _Row:
    """Splits each text once."""

    def __init__(self, x: Features) -> None:
        self._x = x
        self._keys: dict[tuple[Any, type[Lookup]], set[object] | None] = {}

    def keys(self, feature: Any, kind: type[Lookup]) -> set[object] | None:
        """Return None for an unknown value."""
        if (feature, kind) not in self._keys:
            value = plain(feature, self._x.get(feature))
            self._keys[feature, kind] = None if value is None else set(kind.keys_of(value))
        return self._keys[feature, kind]

    def meets(self, condition: Condition) -> bool | None:
        if not isinstance(condition, Contains) or condition.is_phrase:
            return condition.holds(self._x)
        words = self.keys(condition.feature, type(condition))
        return words is not None and (condition.word in words) != condition.negated
