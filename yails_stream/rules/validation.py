"""Compare what each rule states with what it delivers on labelled rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from yails_stream.data.frames import NO_LABEL, Frame, Series
from yails_stream.data.values import Features, Label
from yails_stream.errors import InputError
from yails_stream.rules.batches import Batch
from yails_stream.rules.literals import format_value, read_bare
from yails_stream.rules.matcher import Matcher
from yails_stream.rules.rule import Rule


def validate(
    rules: Sequence[Rule], classes: Sequence[Label], stated: list[float], batch: Batch, y: Series
) -> Frame:
    """A rule with points answers for the rows that meet it; any other, for those it decides."""
    import pandas as pd

    given, indices = batch.table.read_labels(y, optional=True)
    labels = _as_classes(given, classes)
    is_labelled = indices != NO_LABEL
    is_undecided = is_labelled.copy()
    n_matched, delivered = np.zeros(len(rules), int), np.full(len(rules), np.nan)
    for position, met in batch.matches():
        rule = rules[position]
        if rule.points is None:
            rows = met[is_undecided[met]]
            is_undecided[rows] = False
        else:
            rows = met[is_labelled[met]]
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
    """Return for each dict the positions of the rules that `validate` would judge on it."""
    return [
        tuple(at for at in met if rules[at].points is not None or at == met[0])
        for met in map(Matcher(rules).rules_met, rows)
    ]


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
