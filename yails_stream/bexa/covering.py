"""The covering loop and its beam search: the paper's table 3, whose step numbers are noted."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.bexa.attributes import Examples, Integers, Rows
from yails_stream.bexa.compiled import allocating_entry, allocating_kernel
from yails_stream.bexa.conjunctions import (
    STEP,
    Conjunction,
    Extension,
    Step,
    Steps,
    append,
    extension,
    is_redundant,
    keeps,
    most_general,
    narrow,
    specialize,
)
from yails_stream.bexa.rule_sets import RuleSet
from yails_stream.bexa.specializations import (
    AQ15,
    CN2,
    IRREDUNDANCY,
    PREVENT_EMPTY,
    UNCOVER_NEW_NEGATIVES,
    Concept,
    Search,
    evaluate,
    generate_specializations,
)
from yails_stream.compiled.compiling import kernel

Places = NDArray[Any]
Merit = tuple[float, int, bool]  # score, positives, and whether the step adds no condition

_PLACE = np.dtype(
    [("score", float), ("simple", bool), ("parent", int), ("identity", int), ("step", STEP)],
    align=True,
)


def cover(examples: Examples, search: Search) -> tuple[RuleSet, int]:
    """Return rules for every class, and the number of candidates if `search` asks for it."""
    class_counts = np.bincount(examples.labels)
    tally = np.zeros(1, np.int64)
    steps, lengths, labels = _cover(examples, search, np.flatnonzero(class_counts), tally)
    starts = np.cumsum([0, *lengths], dtype=np.int64)
    return RuleSet(steps, starts, labels), int(tally[0])


@allocating_entry
def _cover(
    examples: Examples, search: Search, classes: Integers, tally: Integers
) -> tuple[Steps, Integers, Integers]:
    """COVER-P: for each class, find a conjunction and remove the positives it covers; repeat."""
    n_rows = len(examples.labels)
    rows, chosen = np.empty(n_rows, np.uint32), np.empty(n_rows, np.bool_)
    for row in range(n_rows):
        rows[row] = row
    everything = extension(examples, rows)
    candidates = np.empty(2 * examples.first_slots[-1], STEP)
    steps = np.empty(0, STEP)
    lengths, labels = np.empty(n_rows, np.int64), np.empty(n_rows, np.int64)
    n_rules = n_steps = 0
    for label in classes:
        for row in range(n_rows):
            chosen[row] = examples.labels[row] == label
        own, others = _partition(rows, chosen)
        positives, negatives = extension(examples, own), narrow(examples, everything, others, own)
        concept = Concept(len(own), len(others), len(classes))
        while len(positives.rows) and len(others):
            root = most_general(positives, negatives)  # (1)
            best = find_best_conjunction(examples, search, concept, root, candidates, tally)
            if len(best):
                steps = _store(steps, n_steps, best)
                lengths[n_rules], labels[n_rules] = len(best), label
                n_rules, n_steps = n_rules + 1, n_steps + len(best)
            elif search.model != AQ15:
                break
            positives = _remove_covered(examples, positives, best)
    return steps[:n_steps], lengths[:n_rules], labels[:n_rules]


@allocating_kernel
def find_best_conjunction(
    examples: Examples,
    search: Search,
    concept: Concept,
    root: Conjunction,
    offers: Steps,
    tally: Integers,
) -> Steps:
    """Return the best conjunction's steps: none, if it is no better than the whole table (8)."""
    best_steps = root.steps
    places = np.empty(search.beam_width + 1, _PLACE)  # the next beam, and then the best of all
    best = places[-1]
    best["score"] = evaluate(search.model, concept, concept.positives, concept.negatives)
    best["step"]["positives"] = concept.positives
    beam = [root]
    while len(beam):  # (2)
        size, best["parent"], best["simple"] = 0, -1, True  # a tie stays with the shorter
        for index in range(len(beam)):
            size = _weigh(
                examples, search, concept, beam[index], index, offers, places, size, tally
            )
        if best["parent"] >= 0:
            best_steps = append(beam[best["parent"]].steps, best["step"])
        hopeful = search.model > CN2  # with Laplace, stop once nothing can beat the best
        for index in range(size):
            hopeful |= _hope(search, concept, places[index]["step"]) > best["score"]
        if not hopeful:
            break
        beam = [
            specialize(examples, beam[places[index]["parent"]], places[index]["step"])
            for index in range(size)
        ]
    return best_steps


@kernel
def _weigh(
    examples: Examples,
    search: Search,
    concept: Concept,
    parent: Conjunction,
    index: int,
    offers: Steps,
    places: Places,
    size: int,
    tally: Integers,
) -> int:
    """Try one parent's specializations for the best and the beam. Return the beam's new size."""
    best, last = places[-1], places[-2]
    old_positives, old_negatives = len(parent.positives.rows), len(parent.negatives.rows)
    irredundancy = search.restrictions >= IRREDUNDANCY
    for offer in range(generate_specializations(examples, search, parent, offers)):  # (3)
        step = offers[offer]
        positives, negatives = step["positives"], step["negatives"]
        if search.restrictions >= PREVENT_EMPTY and positives == 0:  # (9)
            continue
        if search.restrictions >= UNCOVER_NEW_NEGATIVES and negatives == old_negatives:  # (10)
            continue
        if search.count_candidates:
            tally[0] += not (irredundancy and is_redundant(examples, parent, step))
        score = evaluate(search.model, concept, positives, negatives) if positives else -math.inf
        if size == search.beam_width and score < last["score"] and score < best["score"]:
            continue  # the costly tests wait for a candidate that could be kept
        if not _differs(positives, negatives, old_positives, old_negatives, search.stop_growth):
            continue  # (6)
        if irredundancy and is_redundant(examples, parent, step):  # (11)
            continue
        simple = not parent.allowed[examples.first_slots[step["attribute"]]]
        merit = (score, positives, simple)
        if _beats(merit, best) and _differs(  # (5) and (4)
            positives, negatives, concept.positives, concept.negatives, search.significance
        ):
            _fill(best, merit, index, step)
        hopeless = search.model == CN2 and _hope(search, concept, step) < best["score"]
        if negatives > 0 and not hopeless:  # (6)
            size = _retain(places[:-1], size, merit, index, parent.steps, step)  # (7)
    return size


@kernel
def likelihood_ratio(
    positives: int, negatives: int, all_positives: int, all_negatives: int
) -> float:
    """How far some examples' class shares are from those of a larger set: chi-square, 1 degree."""
    share = (positives + negatives) / (all_positives + all_negatives)
    ratio = 0.0
    if positives:
        ratio += positives * math.log(positives / (share * all_positives))
    if negatives:
        ratio += negatives * math.log(negatives / (share * all_negatives))
    return 2 * ratio


@kernel
def _differs(
    positives: int, negatives: int, all_positives: int, all_negatives: int, threshold: float
) -> bool:
    if threshold == 0:
        return True
    return likelihood_ratio(positives, negatives, all_positives, all_negatives) >= threshold


@kernel
def _hope(search: Search, concept: Concept, step: Step) -> float:
    """The score of a conjunction if it were to lose all its negatives and nothing else."""
    return evaluate(search.model, concept, step["positives"], 0)


@kernel
def _retain(places: Places, size: int, merit: Merit, parent: int, steps: Steps, step: Step) -> int:
    """Put a candidate in its place among the `size` best so far, unless it is there already."""
    identity = _fingerprint(step)
    for index in range(len(steps)):
        identity ^= _fingerprint(steps[index])
    position = size
    for index in range(size):
        if places[index]["identity"] == identity:
            return size
        position -= _beats(merit, places[index])
    if position == len(places):
        return size
    size += size < len(places)
    for index in range(size - 1, position, -1):
        places[index] = places[index - 1]
    _fill(places[position], merit, parent, step)
    places[position]["identity"] = identity
    return size


@kernel
def _beats(merit: Merit, place: Any) -> bool:
    return merit > (place["score"], place["step"]["positives"], place["simple"])


@kernel
def _fill(place: Any, merit: Merit, parent: int, step: Step) -> None:
    place["score"], place["simple"] = merit[0], merit[2]
    place["parent"], place["step"] = parent, step


@kernel
def _fingerprint(step: Step) -> int:
    mixed = 0
    for number in (step["low"], step["high"], step["hole"]):
        mixed = (mixed ^ mixed >> 29 ^ int(number)) * 0x2545F4914F6CDD1D
    return mixed ^ mixed >> 32


@allocating_kernel
def _remove_covered(examples: Examples, positives: Extension, steps: Steps) -> Extension:
    """With no steps, remove AQ15's seed: another may still lead to a rule."""
    covered = np.empty(len(positives.rows), np.bool_)
    for index, row in enumerate(positives.rows):
        covered[index] = len(steps) > 0 or index == 0
        for position in range(len(steps)):
            step = steps[position]
            covered[index] &= keeps(step, examples.slots[step["attribute"], row])
    dropped, kept = _partition(positives.rows, covered)
    return narrow(examples, positives, kept, dropped)


@allocating_kernel
def _partition(rows: Rows, chosen: NDArray[np.bool_]) -> tuple[Rows, Rows]:
    inside, outside = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    size = 0
    for index in range(len(rows)):
        inside[size] = outside[index - size] = rows[index]
        size += chosen[index]
    return inside[:size], outside[: len(rows) - size]


@allocating_kernel
def _store(steps: Steps, size: int, more: Steps) -> Steps:
    stored = steps if size + len(more) <= len(steps) else np.empty(2 * (size + len(more)), STEP)
    for index in range(0 if len(stored) > len(steps) else size, size + len(more)):
        stored[index] = steps[index] if index < size else more[index - size]
    return stored
