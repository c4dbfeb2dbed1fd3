"""Find the rows of a batch that meet a rule. Each column is read once, however many test it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.frames import Coded, Frame, Indices, Numbers, Table
from yails_stream.data.values import as_number
from yails_stream.errors import InputError
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, Lookup
from yails_stream.rules.rule import Rule

Flags = NDArray[np.bool_]


class Batch:
    def __init__(self, X: Frame, rules: Sequence[Rule]) -> None:
        conditions = [condition for rule in rules for condition in rule.conditions]
        # Read as nominal, a column keeps its large codes exact.
        self.table = Table(X, {c.feature for c in conditions if isinstance(c, Lookup)})
        self._check_names([condition.feature for condition in conditions])
        self._rules = rules
        self._all_rows = np.arange(self.table.n_rows)
        self._coded = {
            name: _DistinctValues(column)
            for name, column in self.table.columns.items()
            if isinstance(column, Coded)
        }

    def deciding_rules(self) -> Indices:
        """Return each row's first rule without points, or `len(rules)` where it meets none."""
        matches = np.full(self.table.n_rows, len(self._rules))
        undecided = self._all_rows
        for position, rule in enumerate(self._rules):
            if rule.points is None:
                matches[self.rows_meeting(rule, undecided)] = position
                undecided = undecided[matches[undecided] != position]
        return matches

    def rows_meeting(self, rule: Rule, among: Indices | None = None) -> Indices:
        rows = self._all_rows if among is None else among
        # Intervals first: they are quickest, and leave fewer rows for the others.
        for condition in sorted(rule.conditions, key=lambda c: not isinstance(c, Interval)):
            rows = rows.compress(self._meet(condition, rows))
        return rows

    def _meet(self, condition: Condition, rows: Indices) -> Flags:
        column = self.table.columns.get(condition.feature)
        if column is None:
            return self._meet_sparse(condition)[rows]
        if isinstance(column, Numbers):
            if isinstance(condition, Known):
                return np.asarray(np.isnan(column.numbers[rows]) == condition.negated)
            assert isinstance(condition, Interval)  # the others' columns are read as nominal
            return np.asarray(condition.spans(column.numbers[rows]))
        return self._coded[condition.feature].allowed(condition)[column.indices[rows]]

    def _meet_sparse(self, condition: Condition) -> Flags:
        met, sparse = np.full(self.table.n_rows, condition.allows_absent()), self.table.sparse
        entries = self._sparse_entries.get(condition.feature)
        if entries is not None:
            numbers, indices = np.unique(sparse.numbers[entries], return_inverse=True)
            allowed = np.array([bool(condition.allows(n)) for n in numbers.tolist()], bool)
            met[np.searchsorted(sparse.starts, entries, "right") - 1] = allowed[indices]
        return met

    @cached_property
    def _sparse_entries(self) -> dict[Any, Indices]:
        sparse = self.table.sparse
        order = np.argsort(sparse.columns)
        ends = np.searchsorted(sparse.columns[order], np.arange(len(sparse.names)), "right")
        return dict(zip(sparse.names, np.split(order, ends)[:-1], strict=True))

    def _check_names(self, tested: list[Any]) -> None:
        given = {type(name) for name in (*self.table.columns, *self.table.sparse.names)}
        if given == {int} and tested and int not in map(type, tested):
            problem = f"have no names, but the rules' have, such as {tested[0]!r}; pass a frame"
            raise InputError("features", problem)


class _DistinctValues:
    def __init__(self, column: Coded) -> None:
        self._values = column.values
        self._places: dict[type, dict[object, list[int]]] = {}

    def allowed(self, condition: Condition) -> Flags:
        """Tell which of the values meet the condition."""
        if isinstance(condition, Interval):
            return np.asarray(condition.spans(self._numbers))
        if isinstance(condition, Known):
            return ~self._known if condition.negated else self._known
        places = self._places_by_key(type(condition))
        found = np.zeros(len(self._values), bool)
        found[[place for key in condition.keys for place in places.get(key, ())]] = True
        if isinstance(condition, Contains) and condition.is_phrase:
            values = (self._values[place] for place in np.flatnonzero(found))
            found[found] = [condition.allows(value) != condition.negated for value in values]
        return self._known & ~found if condition.negated else found

    @cached_property
    def _known(self) -> Flags:
        return np.array([value is not None for value in self._values], bool)

    @cached_property
    def _numbers(self) -> NDArray[np.float64]:
        return np.array([None if v is None else as_number(v) for v in self._values], float)

    def _places_by_key(self, kind: type[Lookup]) -> dict[object, list[int]]:
        if kind not in self._places:
            places = self._places[kind] = defaultdict(list)
            for place, value in enumerate(self._values):
                for key in () if value is None else kind.keys_of(value):
                    places[key].append(place)
        return self._places[kind]
