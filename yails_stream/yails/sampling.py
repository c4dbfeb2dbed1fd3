"""Choose the remembered examples that a scorecard is fitted to, and lay them out for kernels."""

from __future__ import annotations

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.lanes import WIDTH
from yails_stream.yails import storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.classes import MAX_TRAINING_WEIGHT
from yails_stream.yails.kernels.records import Doubles, Fit, Floats, Ints, Longs, Scorecard
from yails_stream.yails.kernels.scorecard.card import MAX_CONDITIONS
from yails_stream.yails.kernels.scorecard.growing import ABOVE, BELOW
from yails_stream.yails.kernels.scorecard.ids import N_BANDS, N_BLOCKS
from yails_stream.yails.kernels.scorecard.thresholds import MAX_NUMBERS
from yails_stream.yails.kernels.sightings import BAG_PRESENCE, MANY_VALUES, MIN_BAG
from yails_stream.yails.kernels.tuning import TUNING

MAX_ODDS, MIN_EXAMPLES = 1 << 21, 1024  # examples times classes, unless that leaves too few


def new_fit(engine: Engine, card: Scorecard, n_latest: int, columns: Longs) -> tuple[Fit, Doubles]:
    """Return a fit with no points yet, and the scale of each class's weights in the stream.

    Nats are counted in examples, so within the fit each class's own weights have a mean of 1.
    """
    state, memory, n_classes = engine.state, engine.state.memory, engine.state.n_classes
    rows, scales = _latest_and_rare(engine, min(n_latest, max(MAX_ODDS // n_classes, MIN_EXAMPLES)))
    id_columns = np.flatnonzero(state.columns["is_many_valued"][: state.n_columns])
    fit = _allocate(engine, card, rows, columns, id_columns)
    if len(id_columns):
        order, fit.block_starts[:] = _in_blocks(memory.labels[rows], memory.stands_for[rows])
        rows = rows[order]
    fit.sample.rows[:], fit.labels[:], fit.stands_for[:] = (
        rows,
        memory.labels[rows],
        memory.stands_for[rows],
    )
    weights, sizes = memory.weights[rows], np.bincount(fit.labels, minlength=n_classes)
    means = np.bincount(fit.labels, weights, n_classes) / np.maximum(sizes, 1)
    fit.weights[: len(rows)] = (
        np.minimum(weights / means[fit.labels], MAX_TRAINING_WEIGHT) * fit.stands_for
    )

    # Where one class dwarfs the others, people want the risk worded for those.
    is_lopsided = state.classes.n_common < 2
    fit.takes_rules[:] = state.classes.is_common[:n_classes] == 0 if is_lopsided else True
    fit.broadest = 1.0 if is_lopsided else TUNING.broadest
    # In a bag of words, it is the words that are there that say something.
    infos = state.columns[: state.n_columns]
    is_word = infos["is_count"] & (infos["n_present"] < BAG_PRESENCE * infos["n_seen"])
    is_bag = is_word.sum() >= max(MIN_BAG, state.n_columns // 2)
    fit.sides[...] = np.where(is_word & is_bag, ABOVE, ABOVE | BELOW)
    # The more ids there are to pick from, the better the best of them looks by chance.
    n_bits = np.frexp(infos["n_distinct"] // MANY_VALUES)[1]
    fit.category_costs[:] = 1 + TUNING.id_cost * n_bits
    return fit, scales * means / means.max()


def _latest_and_rare(engine: Engine, n_latest: int) -> tuple[Longs, Doubles]:
    """Take the latest rows and as many older ones of rare classes, which are scaled to match."""
    memory, n_classes = engine.state.memory, engine.state.n_classes
    is_rare = engine.state.classes.is_common[:n_classes] == 0
    if n_latest >= memory.n_rows or not is_rare.any():
        return storage.newest_first(memory, n_latest), np.ones(n_classes)
    latest, older = np.split(storage.newest_first(memory), [n_latest])
    rows = np.concatenate([latest, older[is_rare[memory.labels[older]]][:n_latest]])
    sizes = np.maximum(np.bincount(memory.labels[rows], minlength=n_classes), 1)
    return rows, np.where(
        is_rare, memory.class_size[:n_classes] * n_latest / memory.n_rows / sizes, 1
    )


def _in_blocks(labels: Ints, stands_for: Floats) -> tuple[Longs, Longs]:
    """Return an order by block of time, and where each block starts.

    Each class is cut up by itself, so that it does not matter when its labels came.
    """
    by_class, totals = np.argsort(labels, kind="stable"), np.bincount(labels, stands_for)
    labels, counts = labels[by_class], stands_for[by_class].astype(float)
    before = np.cumsum(counts) - counts / 2 - (np.cumsum(totals) - totals)[labels]
    blocks = (N_BLOCKS * before / totals[labels]).astype(np.uint8)
    order = np.argsort(blocks, kind="stable")
    return by_class[order], np.searchsorted(blocks[order], np.arange(N_BLOCKS + 1))


def _allocate(engine: Engine, card: Scorecard, rows: Longs, columns: Longs, ids: Longs) -> Fit:
    state, n_examples = engine.state, len(rows)
    n_tokens = int(state.memory.token_counts[rows].sum()) if state.memory.n_tokens else 0
    sizes = {
        "classes": state.n_classes,
        "slots": len(card.points),
        "conditions": MAX_CONDITIONS,
        "examples": n_examples,
        "columns": state.n_columns,
        "examples and spare": n_examples + WIDTH,
        "example words": bits.n_words(n_examples),
        "example bits": 64 * bits.n_words(n_examples),
        "blocks and end": N_BLOCKS + 1,
        "searched": len(columns),
        "id columns": len(ids),
        "tokens": n_tokens + 1,
        "entries": state.values.n_entries + 1 if n_tokens or len(ids) else 0,
        "bins and spare": max(len(state.bins.cells), N_BANDS) + 2,
        "numbers": MAX_NUMBERS,
    }
    draft = tables.new_table(MAX_CONDITIONS + 1, MAX_CONDITIONS, tables.code_room(card.rules))
    draft.born[:] = state.memory.n_added
    fit = Fit(sizes, card=card, draft=draft)
    fit.columns[:], fit.id_columns[:] = columns, ids
    fit.everyone[:] = bits.from_flags(np.ones(n_examples, bool), len(fit.everyone))
    fit.odds[...], fit.own_odds[:], fit.totals[:] = 1, 1, state.n_classes
    return fit
