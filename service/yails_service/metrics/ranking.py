"""How well each class's probability ranks its events: ROC-AUC, PR-AUC and thresholds.

All three are read from one list of cells. A cell holds the events that gave one class one
probability: `positives` are those that had this class as their label. While there are
few cells, the figures are exact. Beyond that, neighbours are merged where it matters least.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yails_service.metrics.rows import (
    Codes,
    Counts,
    Odds,
    moved_count,
    padded,
    plus_counts,
    to_odds,
    to_probabilities,
)

# The cells that a merge leaves to each class: its share of all, within these bounds.
CELLS_IN_ALL = 2**15
FEWEST_CELLS, MOST_CELLS = 128, 1024

# No cell is merged across one of these, so the counts at each stay exact.
THRESHOLDS = (
    *(0.0, 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.007),
    *(0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.07),
    *(percent / 100 for percent in range(10, 100, 5)),
    *(0.98, 0.99, 0.999),
)
_THRESHOLD_ODDS = to_odds(THRESHOLDS)

Figures = NDArray[np.float64]


class Bands(NamedTuple):
    """One class's events, by the highest of `THRESHOLDS` that their probability reaches."""

    positives: Figures
    events: Figures
    expected_positives: Figures


class Cells(NamedTuple):
    """Sorted by key: by class, and then from the highest probability down."""

    keys: Counts = np.zeros(0, np.int64)
    positives: Counts = np.zeros(0, np.int64)
    events: Counts = np.zeros(0, np.int64)
    tied: Counts = np.zeros(0, np.int64)  # the events with this very key; the rest were merged in

    @property
    def classes(self) -> Counts:
        return self.keys >> 32

    @property
    def odds(self) -> Odds:
        return (~self.keys).astype(np.uint32).view(np.float32)

    def plus(self, other: Cells) -> Cells:
        keys, *counts = map(np.concatenate, zip(self, other, strict=True))
        order = keys.argsort(kind="stable")  # quick on two sorted runs
        keys = keys[order]
        starts = _run_starts(keys).nonzero()[0]
        return Cells(keys[starts], *(_sums(column[order], starts) for column in counts))

    def above(self, counts: Counts) -> tuple[Counts, Counts]:
        """For each cell, the sum of `counts` over its class's cells above it, and over all."""
        starts = _run_starts(self.classes).nonzero()[0]
        lengths = np.diff(starts, append=len(counts))
        before = counts.cumsum() - counts
        return before - before[starts].repeat(lengths), _sums(counts, starts).repeat(lengths)


class Ranking(NamedTuple):
    """Probabilities of 0 are left out of `cells`: they are the rest of `label_counts`."""

    cells: Cells = Cells()
    label_counts: Counts = np.zeros(0, np.int64)

    def plus(self, truths: Codes, odds: Odds, *, for_areas: bool = False) -> Ranking:
        """`for_areas` makes one cell of the negatives between two positives.

        That is much quicker with many classes, and exact for the areas of these events alone.
        """
        classes = np.arange(odds.shape[1])
        keys = np.sort(_keys(classes, odds)[odds > 0])
        of_truth = odds[np.arange(len(truths)), truths]
        positive_keys = np.sort(_keys(truths.astype(np.int64), of_truth)[of_truth > 0])
        if for_areas:
            bounds = np.concatenate([classes << 32, positive_keys, positive_keys + 1])
            edges = keys.searchsorted(bounds)
            starts = np.unique(edges[edges < len(keys)])
        else:
            starts = _run_starts(keys).nonzero()[0]
        distinct, events = keys[starts], np.diff(starts, append=len(keys))
        positives = np.bincount(distinct.searchsorted(positive_keys), minlength=len(distinct))
        cells = self.cells.plus(Cells(distinct, positives, events, events))
        return Ranking(cells, plus_counts(self.label_counts, truths))

    def corrected(self, old: int, new: int, odds: Odds) -> Ranking:
        """With another label for one event. Where its cell was merged, the nearest stands in."""
        cells, positives = self.cells, self.cells.positives.copy()
        for code, step, room in ((old, -1, positives), (new, 1, cells.events - positives)):
            own = odds[code : code + 1]
            places = np.flatnonzero((cells.classes == code) & (room > 0))
            if own.any() and len(places):
                distances = np.abs(cells.keys[places] - _keys(np.array([code]), own))
                is_in_other_band = _bands(cells.odds[places]) != _bands(own)
                positives[places[np.lexsort((distances, is_in_other_band))[0]]] += step
        return Ranking(
            cells._replace(positives=positives), moved_count(self.label_counts, old, new)
        )

    def merged(self) -> Ranking:
        """With fewer cells for each class that has twice its share."""
        cells = self.cells
        classes = cells.classes
        n_cells = np.bincount(classes)
        share = CELLS_IN_ALL // max(1, int(np.count_nonzero(n_cells)))
        share = min(max(share, FEWEST_CELLS), MOST_CELLS)
        has_room = n_cells <= 2 * share
        if has_room.all():
            return self

        # A cell's place on a scale from 0 to 1. ROC-AUC needs an even grain among positives and
        # among all events; PR-AUC needs it fine at the top of the ranking, hence the logarithm.
        # A heavy cell's middle is far from its neighbours', so a common probability stays alone.
        positives_above, n_positives = cells.above(cells.positives)
        events_above, n_events = cells.above(cells.events)
        rank = events_above + cells.events / 2
        place = (
            0.25 * (positives_above + cells.positives / 2) / np.maximum(n_positives, 1)
            + 0.25 * rank / n_events
            + 0.5 * np.log1p(rank) / np.log1p(n_events)
        )
        starts = (
            has_room[classes]
            | _run_starts(classes)
            | _run_starts(_bands(cells.odds))
            | _run_starts((place * share).astype(np.int64))
        ).nonzero()[0]

        positives, events = _sums(cells.positives, starts), _sums(cells.events, starts)
        medians = cells.events.cumsum().searchsorted(events.cumsum() - events // 2)
        cells = Cells(cells.keys[medians], positives, events, cells.tied[medians])
        return Ranking(cells, self.label_counts)

    def areas(self, n_classes: int) -> tuple[Figures, Figures]:
        """Each class's ROC-AUC and average precision; NaN where there is none."""
        cells = self._with_zeros(n_classes)
        _, positives, events, tied = cells
        positives_above, events_above = cells.above(positives)[0], cells.above(events)[0]
        right_pairs = (events - positives) * (positives_above + positives / 2)
        # With a positive are flagged those of its cell that tie with it, and half of the others.
        with_it = 0.5 + 0.5 * (tied - 1) / np.maximum(events - 1, 1)
        n_flagged = events_above + 1 + with_it * (events - 1)
        precisions = (positives_above + 1 + with_it * (positives - 1)) / n_flagged
        n_positives = padded(self.label_counts, n_classes).astype(np.float64)
        n_pairs = n_positives * (n_positives.sum() - n_positives)
        with np.errstate(invalid="ignore"):
            return (
                np.bincount(cells.classes, right_pairs, n_classes) / n_pairs,
                np.bincount(cells.classes, positives * precisions, n_classes) / n_positives,
            )

    def bands(self, code: int, n_classes: int) -> Bands:
        cells = self._with_zeros(n_classes)
        cells = Cells(*(column[cells.classes == code] for column in cells))
        sums = (cells.positives, cells.events, cells.events * to_probabilities(cells.odds))
        bands = _bands(cells.odds)
        return Bands(*(np.bincount(bands, s, len(THRESHOLDS)).astype(np.float64) for s in sums))

    def _with_zeros(self, n_classes: int) -> Cells:
        cells, n_true = self.cells, padded(self.label_counts, n_classes)
        positives = n_true - np.bincount(cells.classes, cells.positives, n_classes)
        events = n_true.sum() - np.bincount(cells.classes, cells.events, n_classes)
        keys = _keys(np.arange(n_classes), np.zeros(n_classes, np.float32))
        zeros = (keys, positives, events, events)
        return cells.plus(Cells(*(column[events > 0].astype(np.int64) for column in zeros)))


def _keys(classes: Counts, odds: Odds) -> Counts:
    """A positive float's bits rise with its value, so inverted they sort the highest first."""
    return classes << 32 | ~odds.view(np.uint32)


def _bands(odds: Odds) -> Counts:
    return _THRESHOLD_ODDS.searchsorted(odds, side="right") - 1


def _run_starts(values: Counts) -> NDArray[np.bool_]:
    is_start = np.ones(len(values), np.bool_)
    is_start[1:] = values[1:] != values[:-1]
    return is_start


def _sums(counts: Counts, starts: Counts) -> Counts:
    """Of the runs that begin at `starts`."""
    running = np.append(0, counts.cumsum())
    return np.diff(running[starts], append=running[-1])
