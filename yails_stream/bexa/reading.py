"""Turn the user's table into the cells that a fit works on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from yails_stream.bexa.attributes import Integers
from yails_stream.data.cells import Cells
from yails_stream.data.frames import Frame, Series, Table
from yails_stream.data.values import COUNT, MAX_FEATURES, Label
from yails_stream.data.vocabulary import Vocabulary


def read_table(
    X: Frame, y: Series, nominal: Iterable[Any] | None
) -> tuple[Vocabulary, Cells, Integers, list[Label]]:
    """Check and encode a table, as the arguments of `fit_cells`."""
    vocabulary = Vocabulary(nominal)
    table = Table(X, vocabulary.nominal)
    classes, labels = table.read_labels(y)
    table.check(vocabulary)
    table.declare_kinds(vocabulary)
    for column, (name, values) in enumerate(table.columns.items()):
        vocabulary.add(name)
        for row in np.flatnonzero(values.holds_number())[:1]:
            vocabulary.observe(column, values.value(row))
    # The search needs dense cells, so of a large vocabulary it gets the commonest words.
    counts = np.bincount(table.sparse.columns, minlength=len(table.sparse.names))
    commonest = np.argsort(-counts, kind="stable")[: MAX_FEATURES - len(table.columns)]
    for position in np.sort(commonest[counts[commonest] > 0]).tolist():
        vocabulary.add(table.sparse.names[position], COUNT)
    cells = table.encode(vocabulary, slice(None), remember=True)
    return vocabulary, cells, labels, classes
