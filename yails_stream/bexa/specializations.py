"""The six specialization models and their evaluation functions (the paper's section 5.2).

A model offers steps on one attribute. It writes them to `out` from position `size`, and returns
the new size.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from yails_stream.bexa.attributes import LINEAR, NOMINAL, OPEN, Examples, Flags
from yails_stream.bexa.conjunctions import NO_HOLE, Conjunction, Counts, Steps
from yails_stream.compiled.compiling import kernel

NAMES = ("bexa", "cn2", "aq15", "prism", "greedy3", "galg")
BEXA, CN2, AQ15, PRISM, GREEDY3, GALG = range(len(NAMES))

# The search restrictions, each of which includes those before it (section 4.3).
UNRESTRICTED, PREVENT_EMPTY, UNCOVER_NEW_NEGATIVES, IRREDUNDANCY = range(4)

# Among more values, excluding one gains so little that BEXA may also exclude all but one.
FEW_VALUES = 12


class Search(NamedTuple):
    """The search's settings. The two thresholds are on the likelihood ratio; 0 is no test."""

    model: int = BEXA
    beam_width: int = 1
    max_conditions: int = 2**31
    significance: float = 0.0
    stop_growth: float = 0.0
    restrictions: int = IRREDUNDANCY
    count_candidates: bool = False

    @classmethod
    def named(cls, name: str, **settings: Any) -> Search:
        """Irredundancy is BEXA's own. The other restrictions only spare any model useless steps."""
        restrictions = IRREDUNDANCY if name == "bexa" else UNCOVER_NEW_NEGATIVES
        return cls(NAMES.index(name), restrictions=restrictions, **settings)


class Concept(NamedTuple):
    """One class against the rest, in the complete training set."""

    positives: int
    negatives: int
    n_classes: int


class View(NamedTuple):
    """One attribute, as a conjunction sees it."""

    attribute: int
    kind: int
    first: int  # the slots that hold values
    last: int
    covered_positives: int
    covered_negatives: int


@kernel
def evaluate(model: int, concept: Concept, positives: int, negatives: int) -> float:
    """Score a conjunction by table 4. Among equal scores, more positives win."""
    covered = positives + negatives
    if model <= CN2:
        return (positives + 1) / (covered + concept.n_classes)
    if model == AQ15:
        return -float(negatives)
    if model == GALG:  # the paper only sketches it: positives beyond chance, as a chi-square term
        expected = covered * concept.positives / (concept.positives + concept.negatives)
        return (positives - expected) / math.sqrt(expected)
    return positives / covered


@kernel
def generate_specializations(
    examples: Examples, search: Search, parent: Conjunction, out: Steps
) -> int:
    """Write the steps that the chosen model offers for `parent`, and return how many."""
    first_slots, allowed = examples.first_slots, parent.allowed
    positives, negatives = parent.positives, parent.negatives
    n_conditions = 0
    for attribute in range(len(examples.kinds)):
        n_conditions += not allowed[first_slots[attribute]]
    rival = _find_rival(examples, parent) if search.model == AQ15 else -1
    size = 0
    for attribute in range(len(examples.kinds)):
        first, last = first_slots[attribute] + 1, first_slots[attribute + 1] - 1
        if n_conditions >= search.max_conditions and allowed[first - 1]:
            continue
        kind = examples.kinds[attribute]
        view = View(attribute, kind, first, last, len(positives.rows), len(negatives.rows))
        counts = (positives.counts, negatives.counts)
        if search.model == BEXA:
            size = _bexa(view, counts, allowed, search.restrictions, out, size)
        elif search.model != AQ15:
            size = _append(view, counts, allowed, search.model, out, size)
        elif rival >= 0:
            slots = examples.slots[attribute]
            size = _aq15(view, counts, slots[positives.rows[0]], slots[rival], out, size)
    return size


Both = tuple[Counts, Counts]  # covered positives and negatives, by slot


@kernel
def _bexa(
    view: View, counts: Both, allowed: Flags, restrictions: int, out: Steps, size: int
) -> int:
    """Exclude one nominal value, or one end of a range."""
    if view.kind == LINEAR:
        # A second cut at one end always makes the first redundant.
        return _offer_cuts(view, counts, allowed, restrictions < IRREDUNDANCY, out, size)
    if view.kind == OPEN or view.last - view.first >= FEW_VALUES:
        size = _offer_values(view, counts, out, size)
    return size if view.kind == OPEN else _offer_exclusions(view, counts, allowed, out, size)


@kernel
def _append(view: View, counts: Both, allowed: Flags, model: int, out: Steps, size: int) -> int:
    """Append `attribute = value`, or a bound. CN2 never moves one that is there (table 6).

    GREEDY3 and GALG may append a value's complement too. They differ in how they score.
    """
    if view.kind == LINEAR:
        return _offer_cuts(view, counts, allowed, model != CN2, out, size)
    size = _offer_values(view, counts, out, size)
    if model >= GREEDY3 and view.kind == NOMINAL and view.last - view.first > 1:
        return _offer_exclusions(view, counts, allowed, out, size)
    return size


@kernel
def _aq15(view: View, counts: Both, seed: int, rival: int, out: Steps, size: int) -> int:
    """Append the most general atom that covers the seed and not the negative (table 5)."""
    if seed == rival or seed < view.first:
        return size
    low, high, hole = view.first, view.last, NO_HOLE
    if view.kind == OPEN:
        low = high = seed
    elif view.kind == NOMINAL:
        hole = rival
    elif seed > rival:
        low = rival + 1
    else:
        high = rival - 1
    positives = negatives = 0
    for slot in range(low, high + 1):
        positives += counts[0][slot] * (slot != hole)
        negatives += counts[1][slot] * (slot != hole)
    return _offer(view, low, high, hole, positives, negatives, out, size)


@kernel
def _find_rival(examples: Examples, parent: Conjunction) -> int:
    """A covered negative that some atom tells from the seed, the first positive left; or -1."""
    seed = parent.positives.rows[0]
    for row in parent.negatives.rows:
        for attribute in range(len(examples.kinds)):
            slot = examples.slots[attribute, seed]
            if slot != examples.slots[attribute, row] and slot != examples.first_slots[attribute]:
                return int(row)
    return -1


@kernel
def _offer_values(view: View, counts: Both, out: Steps, size: int) -> int:
    """Offer each value that some positives have, unless every covered row has it."""
    for slot in range(view.first, view.last + 1):
        positives, negatives = counts[0][slot], counts[1][slot]
        if positives and positives + negatives < view.covered_positives + view.covered_negatives:
            size = _offer(view, slot, slot, NO_HOLE, positives, negatives, out, size)
    return size


@kernel
def _offer_exclusions(view: View, counts: Both, allowed: Flags, out: Steps, size: int) -> int:
    positives, negatives = _known(view, counts)
    size = _offer_known(view, counts, out, size)
    for slot in range(view.first, view.last + 1):
        if allowed[slot]:
            left = positives - counts[0][slot], negatives - counts[1][slot]
            size = _offer(view, view.first, view.last, slot, left[0], left[1], out, size)
    return size


@kernel
def _offer_cuts(
    view: View, counts: Both, allowed: Flags, again: bool, out: Steps, size: int
) -> int:
    """Of the cuts that leave the same rows, offer the most general. `again` may move a bound."""
    size = _offer_known(view, counts, out, size)
    if again or allowed[view.first]:
        positives, negatives = _known(view, counts)
        for slot in range(view.first, view.last):
            if counts[0][slot] + counts[1][slot]:
                positives, negatives = positives - counts[0][slot], negatives - counts[1][slot]
                size = _offer(view, slot + 1, view.last, NO_HOLE, positives, negatives, out, size)
    if again or allowed[view.last]:
        positives, negatives = _known(view, counts)
        for slot in range(view.last, view.first, -1):
            if counts[0][slot] + counts[1][slot]:
                positives, negatives = positives - counts[0][slot], negatives - counts[1][slot]
                size = _offer(view, view.first, slot - 1, NO_HOLE, positives, negatives, out, size)
    return size


@kernel
def _offer_known(view: View, counts: Both, out: Steps, size: int) -> int:
    """Exclude only the rows that have no value: in sparse data, having one is what matters."""
    positives, negatives = _known(view, counts)
    if negatives == view.covered_negatives:
        return size
    return _offer(view, view.first, view.last, NO_HOLE, positives, negatives, out, size)


@kernel
def _known(view: View, counts: Both) -> tuple[int, int]:
    missing = view.first - 1
    return view.covered_positives - counts[0][missing], view.covered_negatives - counts[1][missing]


@kernel
def _offer(
    view: View,
    low: int,
    high: int,
    hole: int,
    positives: int,
    negatives: int,
    out: Steps,
    size: int,
) -> int:
    step = out[size]
    step["attribute"], step["low"], step["high"], step["hole"] = view.attribute, low, high, hole
    step["positives"], step["negatives"] = positives, negatives
    return size + 1
