"""Compare what each rule states with what it delivers on labelled rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from yails_stream.data.frames import NO_LABEL, Frame, Series
from yails_stream.data.values import Label
from yails_stream.errors import InputError
from yails_stream.rules.batches import Batch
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
    deciding = batch.deciding_rules()[labelled]
    n_matched, delivered = np.zeros(len(rules), int), np.full(len(rules), np.nan)
    for position, rule in enumerate(rules):
        if rule.points is None:
            rows = labelled[deciding == position]
        else:
            rows = batch.rows_meeting(rule, labelled)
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
