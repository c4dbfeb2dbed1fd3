"""Compare what each rule states with what it delivers on labelled rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from yails_stream.data.frames import NO_LABEL, Frame, Indices, Series
from yails_stream.data.values import Features, Label
from yails_stream.errors import InputError
from yails_stream.rules.batches import Batch, Flags
from yails_stream.rules.conditions import Condition
from yails_stream.rules.literals import format_value, read_bare
from yails_stream.rules.rule import Rule


def validate(
    rules: Sequence[Rule], classes: Sequence[Label], stated: Sequence[float], X: Frame, y: Series
) -> Frame:
    import pandas as pd

    batch = Batch(X, rules)
    given, indices = batch.table.read_labels(y, optional=True)
    labels = _as_classes(given, classes)
    labelled = np.flatnonzero(indices != NO_LABEL)
    n_matched, delivered = np.zeros(len(rules), int), np.full(len(rules), np.nan)
    for position, rows in enumerate(_judged_rows(batch, rules, labelled)):
        rule = rules[position]
        if len(rows):
            is_right = np.array([label == rule.label for label in labels])
            n_matched[position], delivered[position] = len(rows), is_right[indices[rows]].mean()
    return pd.DataFrame(
        {
            "text": pd.Series([str(rule) for rule in rules], dtype=str),
            "n_matched": n_matched,
            "stated": np.array(stated, float),
            "delivered": delivered,
        }
    )


def judged_on(rules: Sequence[Rule], rows: Sequence[Features]) -> list[tuple[int, ...]]:
    """Return for each flat dict the positions of the rules that `validate` would judge on it."""
    found: list[list[int]] = [[] for _ in rows]
    judged = _judged_rows(_Dicts(rows, rules), rules, np.arange(len(rows)))
    for position, own in enumerate(judged):
        for row in own.tolist():
            found[row].append(position)
    return list(map(tuple, found))


def _judged_rows(batch: Batch, rules: Sequence[Rule], among: Indices) -> Iterator[Indices]:
    """A rule with points answers for the rows that meet it; any other, for those it decides."""
    deciding = batch.deciding_rules()[among]
    for position, rule in enumerate(rules):
        yield (
            among[deciding == position] if rule.points is None else batch.rows_meeting(rule, among)
        )


class _Dicts(Batch):
    """A frame cannot tell a missing key from an unknown value."""

    def __init__(self, rows: Sequence[Features], rules: Sequence[Rule]) -> None:
        names = {condition.feature for rule in rules for condition in rule.conditions}
        self._has = {name: np.array([name in x for x in rows], bool) for name in names}
        super().__init__({name: [x.get(name) for x in rows] for name in names or [""]}, rules)

    def _meet(self, condition: Condition, rows: Indices) -> Flags:
        met = super()._meet(condition, rows)
        return np.where(self._has[condition.feature][rows], met, condition.allows_absent())


def _as_classes(labels: Sequence[Label], classes: Sequence[Label]) -> list[Label | None]:
    """Return the class that each label names, or None. A file may give 1 for "1", or "true"."""
    by_meaning = {_meaning(label): label for label in reversed(classes)}
    exact = set(classes)
    found = [label if label in exact else by_meaning.get(_meaning(label)) for label in labels]
    if labels and classes and all(label is None for label in found):
        some = ", ".join(map(format_value, classes[:20]))
        problem = f"has values such as {labels[0]!r}, and none is one of the classes: {some}"
        raise InputError("label", problem)
    return found


def _meaning(label: Label) -> Label:
    return read_bare(label) if isinstance(label, str) else label
