"""Find the rows of a batch that meet each rule. A column is read once, however many test it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.frames import Coded, Frame, Indices, Numbers, Table
from yails_stream.data.values import as_number
from yails_stream.errors import InputError
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, Lookup
from yails_stream.rules.matcher import Matcher
from yails_stream.rules.rule import Rule

Flags = NDArray[np.bool_]

_VALUES_PER_RULE = 4  # NumPy's calls for one rule take about as long as matching so many values


class Batch:
    def __init__(self, X: Frame, rules: Sequence[Rule], matcher: Matcher) -> None:
        # Read as nominal, a column keeps its large codes exact.
        self.table = Table(X, matcher.looked_up)
        self._check_names(matcher.features)
        self._rules, self._matcher = rules, matcher
        self._coded = {
            name: _DistinctValues(column)
            for name, column in self.table.columns.items()
            if isinstance(column, Coded)
        }

    def matches(self) -> Iterator[tuple[int, Indices]]:
        """Yield in order each rule's position and its rows. One with none may be left out."""
        n_values = self.table.n_rows * (len(self.table.columns) + _VALUES_PER_RULE)
        is_small = n_values < _VALUES_PER_RULE * len(self._rules)
        return self._matches_by_row() if is_small else self._matches_by_column()

    def _matches_by_row(self) -> Iterator[tuple[int, Indices]]:
        found = defaultdict(list)
        for row in range(self.table.n_rows):
            for position in self._matcher.rules_met(self.table.row(row)):
                found[position].append(row)
        return ((position, np.array(found[position])) for position in sorted(found))

    def _matches_by_column(self) -> Iterator[tuple[int, Indices]]:
        """Rules share conditions, so each one's rows are kept, as bits."""
        n_rows, kept = self.table.n_rows, dict[Condition, NDArray[np.uint8]]()
        every_row = np.packbits(np.ones(n_rows, bool))
        for position, rule in enumerate(self._rules):
            rows = every_row
            for condition in rule.conditions:
                if (own := kept.get(condition)) is None:
                    own = kept[condition] = np.packbits(self._meet(condition))
                rows = rows & own
            yield position, np.unpackbits(rows).view(bool).nonzero()[0]

    def _meet(self, condition: Condition) -> Flags:
        column = self.table.columns.get(condition.feature)
        if column is None:
            return self._meet_sparse(condition)
        if isinstance(column, Numbers):
            if isinstance(condition, Known):
                return np.asarray(np.isnan(column.numbers) == condition.negated)
            assert isinstance(condition, Interval)  # the others' columns are read as nominal
            return np.asarray(condition.spans(np.ascontiguousarray(column.numbers)))
        return self._coded[condition.feature].allowed(condition).take(column.indices)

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
            values: list[Any] = [self._values[place] for place in np.flatnonzero(found)]
            found[found] = list(map(condition.is_in, values))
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
