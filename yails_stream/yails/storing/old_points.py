"""Give an engine the rules, weights and counts that make the points which `refitting` found."""

from __future__ import annotations

from typing import Any

import numpy as np

from yails_stream.yails import binning, removal, sizes, storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import (
    BASE,
    EQUALS,
    NEGATIVE,
    OF_LIFT,
    PAIR,
    POSITIVE,
    REPLAYED,
    Floats,
    Longs,
    Rules,
)
from yails_stream.yails.kernels.softmax import MAX_SQUARES
from yails_stream.yails.storing import old_rules
from yails_stream.yails.storing.old_vote import WORDS, OldModel, power, root, shares
from yails_stream.yails.storing.refitting import refit

FACTOR, PAIR_FACTOR = 0.4, 0.12  # large enough that counts can say what most ids' votes did
MIN_LIFT = 0.02


def give_points(engine: Engine, old: OldModel, columns: Longs) -> None:
    state, n_classes, values = engine.state, old.n_classes, engine.state.values
    slots = np.flatnonzero(state.pool.n_conditions)
    rules, of_rules, of_values, singled_out = refit(
        old,
        old_rules.of_table(state.pool, slots, columns),
        slots - 1,
        state.costs[:n_classes],
        state.max_conditions,
    )
    # A rule's weights are all alike, so they need only a blend that adds up to 1.
    blend = state.points.blend
    if state.memory.n_tokens:  # so their weights stay at the size to which replay trains them
        blend[REPLAYED] = np.clip(old.parts["model"]["trust"][WORDS], 0.15, 1.0)
    blend /= blend.sum()
    weights = _blended(engine, of_values, 1 / blend[REPLAYED])
    counted = np.flatnonzero(storage.has_counts(old.parts["values"]))
    is_free = old.is_id.copy()
    is_free[singled_out] = False
    weights[counted], evidence = _counts(engine, old, counted, weights[counted], is_free[counted])
    values.by_class[: values.n_entries, :n_classes] = weights
    weights[counted] = _blended(engine, evidence, blend[REPLAYED]) * old.is_id[counted, None]
    of_rules[len(rules) - len(singled_out) :] -= weights[singled_out]
    of_rules[BASE] -= _blended(engine, state.classes.prior[:n_classes], blend[REPLAYED])
    of_rules[BASE] *= state.classes.counts[:n_classes] > 0  # the prior keeps such a class out

    labels = of_rules[1 + len(slots) :].argmax(axis=1)
    records = {"label": labels, "rule_id": state.last_id + 1 + np.arange(len(labels)), "version": 1}
    records |= {"born": state.memory.n_added, "n_matched": 0, "n_right": 0}
    added = add_rules(engine, old_rules.table(rules[1 + len(slots) :], records, columns))
    state.last_id += len(labels)
    slots = np.concatenate([[BASE], slots, added])
    state.points.weights[slots, :, :n_classes] = of_rules[:, None]
    # AdaGrad's sums are those of a model of this age. Small ones would let replay undo the fit.
    state.points.squares[slots] = min(state.n_learned, MAX_SQUARES) / 10
    state.factors[: state.n_columns, :, OF_LIFT] = FACTOR, PAIR_FACTOR / 2
    state.factor_squares[: state.n_columns] = min(state.n_learned, MAX_SQUARES)
    entries = values.entries[: values.n_entries]
    is_sparse = np.isin(entries["kind"], (POSITIVE, NEGATIVE, EQUALS))
    entries["squares"][is_sparse] = np.minimum(entries["squares"][is_sparse] * 10 + 10, MAX_SQUARES)
    removal.remove_banned(engine)
    binning.rebin(engine)


def _blended(engine: Engine, weights: Any, coefficient: float) -> Any:
    """Scale the differences among the common classes, as the blend does."""
    classes = engine.state.classes
    is_common = classes.is_common[: weights.shape[-1]] * (classes.n_common > 1)
    mean = (weights * is_common).sum(axis=-1, keepdims=True) / max(classes.n_common, 1)
    return weights + (weights - mean) * is_common * np.float32(coefficient - 1)


def _counts(
    engine: Engine, old: OldModel, places: Longs, wanted: Floats, is_free: Any
) -> tuple[Any, Any]:
    """Return counts by class for some entries, and the weights that follow from them.

    Each has at least its remembered examples. The `is_free` have others, to give what is wanted.
    """
    classes, values, kept = engine.state.classes, old.parts["values"], old.parts["reservoir"]
    held = old.categories_in(old_rules.Rows(kept["cells"], None, values["code"])).T
    by_class = np.eye(old.n_classes, dtype=np.float32)[kept["labels"]]
    remembered, stood_for = (
        (held @ each)[places] for each in (by_class, by_class * kept["stands_for"][:, None])
    )
    scales, smoothing = classes.count_scales[: old.n_classes], np.float32(classes.smoothing)
    prior, n_seen = 1 / (scales * smoothing), values["n_seen"][places, None].astype(np.float32)
    counts = np.maximum(shares(stood_for + prior * 1e-3) * n_seen, remembered)

    # The eighth roots of the lifts are known but for a shift, and the lifts' mean is 1.
    factors = np.where(values["kind"][places, None] == PAIR, PAIR_FACTOR, FACTOR).astype(np.float32)
    roots = (wanted / (8 * factors))[is_free]
    roots -= roots.max(axis=1, keepdims=True) - 1
    for halving in range(14):
        higher = roots + 4 / 2**halving
        is_low = (power(np.maximum(higher, 0), 3) * prior).sum(axis=1, keepdims=True) <= 1
        roots = np.where(is_low, higher, roots)
    lifts = np.maximum(power(np.maximum(roots, 0), 3), MIN_LIFT)
    needed = ((remembered[is_free] * scales + 1) / lifts).max(axis=1, keepdims=True)
    totals = np.maximum(needed, n_seen[is_free] / smoothing + 1)
    counts[is_free] = np.maximum(lifts * totals - 1, 0) / scales
    lifts = (counts * scales + 1) / (counts.sum(axis=1, keepdims=True) / smoothing + 1)
    return counts, (root(lifts, 3) - 1) * 8 * factors


def add_rules(engine: Engine, added: Rules) -> Longs:
    """Put more rules in the pool, and return their slots. The caller reindexes."""
    state, pool, n_rules = engine.state, engine.state.pool, len(added.label)
    usual = min(max(4 * state.memory.n_added, sizes.FIRST_ROOM), engine.limits.slots)
    engine.grow_pool(max(int(np.count_nonzero(pool.n_conditions)) + n_rules + 1, usual))
    slots = np.flatnonzero(pool.n_conditions == 0)[BASE + 1 :][:n_rules]
    tables.put(added, pool, slots)
    return slots
