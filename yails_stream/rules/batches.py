"""Find the first rule that each row of a batch meets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.frames import Coded, Frame, Indices, Numbers, Table
from yails_stream.errors import InputError
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, ValueSet, words_of
from yails_stream.rules.rule import Rule

Flags = NDArray[np.bool_]


def match_frame(rules: Sequence[Rule], X: Frame) -> tuple[Table, Indices]:
    """Return the frame as read, and each row's first rule, or `len(rules)` where none matches."""
    conditions = [condition for rule in rules for condition in rule.conditions]
    batch = _Batch(X, conditions)
    matches = np.full(batch.table.n_rows, len(rules))
    undecided = np.arange(batch.table.n_rows)
    for position, rule in enumerate(rules):
        rows = undecided
        # Intervals first: they are quickest, and leave fewer rows for the others.
        for condition in sorted(rule.conditions, key=lambda c: not isinstance(c, Interval)):
            rows = rows.compress(batch.meet(condition, rows))
        matches[rows] = position
        undecided = undecided[matches[undecided] != position]
    return batch.table, matches


class _Batch:
    def __init__(self, X: Frame, conditions: Sequence[Condition]) -> None:
        # Read as nominal, a column keeps its large codes exact.
        self.table = Table(X, {c.feature for c in conditions if isinstance(c, ValueSet | Contains)})
        self._check_names([condition.feature for condition in conditions])
        self._words = {c.word for c in conditions if isinstance(c, Contains)}
        self._texts_by_word: dict[Any, dict[str, list[int]]] = {}

    def meet(self, condition: Condition, rows: Indices) -> Flags:
        """Tell which of these rows meet the condition."""
        column = self.table.columns.get(condition.feature)
        if column is None:
            return self._meet_sparse(condition)[rows]
        if isinstance(column, Numbers):
            if isinstance(condition, Known):
                return np.asarray(np.isnan(column.numbers[rows]) == condition.negated)
            assert isinstance(condition, Interval)  # the others' columns are read as nominal
            return np.asarray(condition.spans(column.numbers[rows]))
        indices = column.indices[rows]
        if isinstance(condition, Contains):
            return self._texts_allowed(condition, column)[indices]
        present = np.flatnonzero(np.bincount(indices))
        allowed = np.zeros(len(column.values), bool)
        allowed[present] = [bool(condition.allows(column.values[i])) for i in present.tolist()]
        return allowed[indices]

    def _texts_allowed(self, condition: Contains, column: Coded) -> Flags:
        """Each text is split once, however many words the rules look for."""
        if condition.feature not in self._texts_by_word:
            found = self._texts_by_word[condition.feature] = defaultdict(list)
            for index, value in enumerate(column.values):
                for word in () if value is None else self._words.intersection(words_of(value)):
                    found[word].append(index)
        allowed = np.full(len(column.values), condition.negated)
        allowed[self._texts_by_word[condition.feature][condition.word]] = not condition.negated
        if condition.negated and None in column.values:
            allowed[column.values.index(None)] = False
        return allowed

    def _meet_sparse(self, condition: Condition) -> Flags:
        met, sparse = np.full(self.table.n_rows, condition.allows_absent()), self.table.sparse
        if condition.feature in sparse.names:
            entries = np.flatnonzero(sparse.columns == sparse.names.index(condition.feature))
            numbers, indices = np.unique(sparse.numbers[entries], return_inverse=True)
            allowed = np.array([bool(condition.allows(n)) for n in numbers.tolist()], bool)
            met[np.searchsorted(sparse.starts, entries, "right") - 1] = allowed[indices]
        return met

    def _check_names(self, tested: list[Any]) -> None:
        given = {type(name) for name in (*self.table.columns, *self.table.sparse.names)}
        if given == {int} and tested and int not in map(type, tested):
            problem = f"have no names, but the rules' have, such as {tested[0]!r}; pass a frame"
            raise InputError("features", problem)
