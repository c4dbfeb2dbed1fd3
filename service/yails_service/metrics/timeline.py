"""Each class's events, flags and catches over time."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yails_service.metrics.accuracy import BLOCK, N_POINTS
from yails_service.metrics.rows import NO_CLASS, Rows, padded

if TYPE_CHECKING:
    from yails_service.schemas.metrics import BlockCounts

MOST_CLASSES = 16


class Timeline(NamedTuple):
    """`counts` is by block, by kind and by class. Its last block is the one that is being filled.

    The kinds are the events that had the class, those that were answered with it, and both.
    """

    start: int = 0  # the events that were scored before it began
    n: int = 0
    counts: NDArray[np.int8] = np.zeros((1, 3, 0), np.int8)

    def plus(self, rows: Rows) -> Timeline:
        n = self.n + rows.n
        counts = np.pad(self.counts, [(0, n // BLOCK - self.n // BLOCK), (0, 0), (0, 0)])
        counts = _counted(counts, n, np.arange(self.n, n), rows, 1)
        return self._replace(n=n, counts=counts[-N_POINTS - 1 :].copy())

    def corrected(self, row: Rows, new: int, position: int | None) -> Timeline:
        """With another label for one event. With no `position`, its block is not known."""
        if position is None or position < self.start:
            return self
        at, relabelled = np.array([position]), row._replace(truths=np.array([new], np.int32))
        counts = _counted(self.counts.copy(), self.n, at, row, -1)
        return self._replace(counts=_counted(counts, self.n, at, relabelled, 1))

    def of_class(self, code: int) -> list[BlockCounts]:
        if code >= MOST_CLASSES:
            return []
        counts = padded(self.counts, code + 1)[..., code].tolist()
        blocks: list[BlockCounts] = []
        for block, (had, flagged, caught) in enumerate(counts, self.n // BLOCK + 1 - len(counts)):
            start, end = max(block * BLOCK, self.start), min((block + 1) * BLOCK, self.n)
            if start < end:
                blocks.append(
                    {
                        "n_scored": end,
                        "n": end - start,
                        "n_positive": had,
                        "n_flagged": flagged,
                        "n_caught": caught,
                    }
                )
        return blocks


def _counted(
    counts: NDArray[np.int8], n: int, positions: NDArray[np.int_], rows: Rows, step: int
) -> NDArray[np.int8]:
    blocks = positions // BLOCK - n // BLOCK - 1  # from the end
    caught = np.where(rows.truths == rows.answers, rows.truths, NO_CLASS)
    for kind, codes in enumerate([rows.truths, rows.answers, caught]):
        is_kept = (codes != NO_CLASS) & (codes < MOST_CLASSES)
        counts = padded(counts, codes[is_kept].max(initial=NO_CLASS) + 1)
        np.add.at(counts, (blocks[is_kept], kind, codes[is_kept]), np.int8(step))
    return counts
