"""Turn a table's cells into the paper's attributes, each with a few numbered values: its slots.

An attribute's first slot holds the rows that fail every condition on it, such as those where it is
unknown or absent. Each further slot is one category, or the numbers between two cut points. A
feature that mixes numbers and categories gives two attributes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.cells import Cells, is_category
from yails_stream.data.values import NUMBER
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.rules.conditions import Condition, Interval, ValueSet
from yails_stream.rules.thresholds import short_threshold

Integers = NDArray[np.int64]
Rows = NDArray[np.uint32]  # unsigned, so that kernels index without testing for a negative
Flags = NDArray[np.bool_]

# An open attribute has values that no slot lists, so a rule can name a value but not exclude one.
LINEAR, NOMINAL, OPEN = range(3)

MAX_NOMINAL_VALUES = 64
MAX_OPEN_VALUES = 1024
QUANTILES = 128


class Examples(NamedTuple):
    """A table as the kernels read it."""

    slots: NDArray[np.uint32]  # [attribute, row]
    labels: Integers
    first_slots: Integers  # of each attribute, and then the number of slots
    kinds: Integers
    n_classes: int

    def take(self, rows: Integers | Flags) -> Examples:
        slots = np.ascontiguousarray(self.slots[:, rows])
        return self._replace(slots=slots, labels=self.labels[rows])


@dataclass(frozen=True)
class Linear:
    """Cut point `i` lies between the observed numbers `below[i]` and `above[i]`."""

    column: int
    below: Cells
    above: Cells
    kind = LINEAR

    def __len__(self) -> int:
        return len(self.below) + 1

    def condition(self, allowed: Flags, vocabulary: Vocabulary) -> Condition:
        unit = vocabulary.units[self.column] or NUMBER
        first, last = np.flatnonzero(allowed)[[0, -1]]
        lower = self._threshold(first - 1, unit) if first > 0 else None
        upper = self._threshold(last, unit) if last < len(self.below) else None
        if ranked := vocabulary.ranked_between(self.column, lower, upper):
            return ValueSet(vocabulary.names[self.column], ranked)
        return Interval(vocabulary.names[self.column], lower, upper, unit)

    def _threshold(self, cut: int, unit: str) -> float:
        """The observed value, as in the paper, unless a shorter number splits the rows alike."""
        below, above = float(self.below[cut]), float(self.above[cut])
        options = below, short_threshold(below, above)
        return min(options, key=lambda bound: len(str(Interval("", None, bound, unit))))


@dataclass(frozen=True)
class Nominal:
    column: int
    codes: Integers
    kind: int

    def __len__(self) -> int:
        return len(self.codes)

    def condition(self, allowed: Flags, vocabulary: Vocabulary) -> Condition:
        negated = self.kind == NOMINAL and bool(0 < np.sum(~allowed) < np.sum(allowed))
        codes = self.codes[allowed != negated].tolist()
        values = (vocabulary.category(self.column, code) for code in codes)
        return ValueSet(vocabulary.names[self.column], tuple(values), negated)


Attribute = Linear | Nominal


def read_attributes(
    cells: Cells, labels: Integers, n_classes: int
) -> tuple[list[Attribute], Examples]:
    """Return the attributes that tell some rows apart, and each row's slot in each."""
    found: list[tuple[Attribute, Rows]] = []
    for column, values in enumerate(cells):
        numbers, categories = ~np.isnan(values), is_category(values)
        if numbers.any():
            found.append(_read_linear(column, values, numbers, labels))
        if categories.any():
            found.append(_read_nominal(column, values, categories, mixed=bool(numbers.any())))
    found = [(attribute, slots) for attribute, slots in found if slots.min() < slots.max()]
    attributes = [attribute for attribute, _ in found]
    first_slots = np.cumsum([0, *(len(attribute) + 1 for attribute in attributes)], dtype=np.int64)
    table = np.array([slots for _, slots in found], np.uint32).reshape(len(found), len(labels))
    table += first_slots[:-1, None].astype(np.uint32)
    kinds = np.array([attribute.kind for attribute in attributes], np.int64)
    return attributes, Examples(table, labels, first_slots, kinds, n_classes)


def _read_linear(column: int, values: Cells, known: Flags, labels: Integers) -> tuple[Linear, Rows]:
    rows = np.flatnonzero(known)
    rows = rows[np.argsort(values[rows])]
    numbers = values[rows]
    cuts = _class_boundaries(numbers, labels[rows])
    if len(cuts) > 2 * max(QUANTILES, labels.max()):  # many classes need many cuts
        cuts = _thin(cuts, len(rows))
    slots = np.zeros(len(values), np.uint32)
    slots[rows] = np.repeat(np.arange(1, len(cuts) + 2), np.diff([0, *cuts, len(rows)]))
    return Linear(column, numbers[cuts - 1], numbers[cuts]), slots


def _class_boundaries(numbers: Cells, labels: Integers) -> Integers:
    """Positions in sorted numbers where the value changes, but not within one class's run."""
    starts = np.flatnonzero(np.concatenate(([True], numbers[1:] != numbers[:-1])))
    lowest, highest = np.minimum.reduceat(labels, starts), np.maximum.reduceat(labels, starts)
    return np.compress((lowest[:-1] != highest[1:]) | (highest[:-1] != lowest[1:]), starts[1:])


def _thin(cuts: Integers, n_rows: int) -> Integers:
    """Keep the cut on each side of every quantile, so that a long run keeps both of its ends."""
    following = np.searchsorted(cuts, np.linspace(0, n_rows, QUANTILES))
    return np.unique(cuts.take(np.concatenate((following - 1, following)), mode="clip"))


def _read_nominal(column: int, values: Cells, known: Flags, *, mixed: bool) -> tuple[Nominal, Rows]:
    codes, first_rows, indices, counts = np.unique(
        values.view(np.int64)[known], return_index=True, return_inverse=True, return_counts=True
    )
    kept = np.argsort(first_rows)
    wide = len(codes) > MAX_NOMINAL_VALUES
    if wide:  # a value seen once is an id, and a rule about it would only recite its row
        kept = kept[np.argsort(-counts[kept], kind="stable")][:MAX_OPEN_VALUES]
        kept = kept[counts[kept] > 1]
    slot_of = np.zeros(len(codes), np.uint32)
    slot_of[kept] = np.arange(1, len(kept) + 1)
    slots = np.zeros(len(values), np.uint32)
    slots[known] = slot_of[indices]
    return Nominal(column, codes[kept], OPEN if wide or mixed else NOMINAL), slots
