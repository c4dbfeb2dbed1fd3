"""A conjunction under construction: the steps that made it, and the examples it still covers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yails_stream.bexa.attributes import Examples, Flags, Integers, Rows
from yails_stream.bexa.compiled import allocating_kernel
from yails_stream.compiled.compiling import kernel

# A step keeps one attribute's slots from `low` to `high`, except `hole`. That one shape excludes
# a value, excludes one end of a range, or appends `attribute = value`. The counts are of the
# examples that are still covered after it.
STEP = np.dtype(
    [(name, np.int32) for name in ("attribute", "low", "high", "hole", "positives", "negatives")]
)
NO_HOLE = -1

Step = Any
Steps = NDArray[Any]
Counts = NDArray[np.int32]


class Extension(NamedTuple):
    """Some rows, and how many of them are in each slot."""

    rows: Rows
    counts: Counts


class Conjunction(NamedTuple):
    steps: Steps
    allowed: Flags  # by slot; an attribute's first slot is allowed until a step names it
    positives: Extension
    negatives: Extension
    # The negatives that one step alone uncovers, step after step, and where each step's part ends.
    uncovered: Rows
    uncovered_ends: Integers


@kernel
def keeps(step: Step, slot: Any) -> Any:
    """Whether a step keeps a slot, or each of an array of slots."""
    return (step["low"] <= slot) & (slot <= step["high"]) & (slot != step["hole"])


@allocating_kernel
def most_general(positives: Extension, negatives: Extension) -> Conjunction:
    allowed = np.empty(len(positives.counts), np.bool_)
    allowed[:] = True
    no_rows, no_ends = np.empty(0, np.uint32), np.empty(0, np.int64)
    return Conjunction(np.empty(0, STEP), allowed, positives, negatives, no_rows, no_ends)


@allocating_kernel
def specialize(examples: Examples, parent: Conjunction, step: Step) -> Conjunction:
    attribute = step["attribute"]
    allowed = parent.allowed.copy()
    for slot in range(examples.first_slots[attribute], examples.first_slots[attribute + 1]):
        allowed[slot] &= keeps(step, slot)
    kept, dropped = split(examples, parent.positives.rows, step)
    positives = narrow(examples, parent.positives, kept, dropped)
    kept, dropped = split(examples, parent.negatives.rows, step)
    negatives = narrow(examples, parent.negatives, kept, dropped)
    uncovered, ends = _uncovered_once(examples, parent, step, dropped)
    return Conjunction(append(parent.steps, step), allowed, positives, negatives, uncovered, ends)


@kernel
def is_redundant(examples: Examples, parent: Conjunction, step: Step) -> bool:
    """Whether `step` uncovers all the negatives that some earlier step alone uncovered."""
    slots = examples.slots[step["attribute"]]
    position = 0
    for end in parent.uncovered_ends:
        while position < end and not keeps(step, slots[parent.uncovered[position]]):
            position += 1
        if position == end:
            return True
        position = end
    return False


@allocating_kernel
def append(steps: Steps, step: Step) -> Steps:
    longer = np.empty(len(steps) + 1, STEP)
    for index in range(len(steps)):
        longer[index] = steps[index]
    longer[-1] = step
    return longer


@allocating_kernel
def split(examples: Examples, rows: Rows, step: Step) -> tuple[Rows, Rows]:
    """Return the rows that a step keeps, and the rest."""
    slots = examples.slots[step["attribute"]]
    kept, dropped = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    n_kept = n_dropped = 0
    for row in rows:  # writing to both sides spares a branch that could not be predicted
        kept[n_kept] = dropped[n_dropped] = row
        is_kept = keeps(step, slots[row])
        n_kept += is_kept
        n_dropped += not is_kept
    return kept[:n_kept], dropped[:n_dropped]


@allocating_kernel
def extension(examples: Examples, rows: Rows) -> Extension:
    counts = np.empty(examples.first_slots[-1], np.int32)
    counts[:] = 0
    _add_rows(examples, rows, counts, np.int32(1))
    return Extension(rows, counts)


@allocating_kernel
def narrow(examples: Examples, whole: Extension, kept: Rows, dropped: Rows) -> Extension:
    """Return the extension of `kept`, counting whichever part of `whole` is smaller."""
    if len(kept) <= len(dropped):
        return extension(examples, kept)
    counts = whole.counts.copy()
    _add_rows(examples, dropped, counts, np.int32(-1))
    return Extension(kept, counts)


@kernel
def _add_rows(examples: Examples, rows: Rows, counts: Counts, amount: np.int32) -> None:
    for attribute in range(len(examples.slots)):
        for index in range(len(rows)):
            counts[examples.slots[attribute, rows[index]]] += amount


@allocating_kernel
def _uncovered_once(
    examples: Examples, parent: Conjunction, step: Step, dropped: Rows
) -> tuple[Rows, Integers]:
    slots = examples.slots[step["attribute"]]
    rows = np.empty(len(parent.uncovered) + len(dropped), np.uint32)
    ends = np.empty(len(parent.steps) + 1, np.int64)
    start = size = 0
    for index in range(len(parent.steps)):
        for position in range(start, parent.uncovered_ends[index]):
            rows[size] = parent.uncovered[position]
            size += keeps(step, slots[rows[size]])
        start, ends[index] = parent.uncovered_ends[index], size
    for row in dropped:
        rows[size] = row
        size += 1
    ends[-1] = size
    return rows[:size], ends
