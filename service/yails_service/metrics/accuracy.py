"""Accuracy over time, beside two learners that do no work."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from yails_service.metrics.rows import NO_CLASS, Codes, Counts, Rows, moved_count, plus_counts

if TYPE_CHECKING:
    from yails_service.schemas.metrics import Shares

BLOCK = 100  # events between two points of the history
N_RECENT_BLOCKS = 10
N_POINTS = 200


class Accuracy(NamedTuple):
    """Running totals, marked after each block; any period is then a difference.

    The totals are of events, and of those that the model, the commonest label and the last label
    got right, and that the foreground answered.
    """

    totals: Counts = np.zeros(5, np.int64)
    marks: Counts = np.zeros((1, 5), np.int64)
    label_counts: Counts = np.zeros(0, np.int64)
    commonest: int = NO_CLASS
    last: int = NO_CLASS

    @property
    def n(self) -> int:
        return int(self.totals[0])

    def plus(self, rows: Rows) -> Accuracy:
        if not rows.n:
            return self
        truths = rows.truths
        label_counts = plus_counts(self.label_counts, truths)
        commonest = self._commonest_at_each_row(truths, label_counts)
        hits = [
            np.ones(rows.n, np.bool_),
            truths == rows.answers,
            truths == commonest[:-1],
            truths == np.append(self.last, truths[:-1]),
            rows.by_foreground,
        ]
        running = self.totals + np.cumsum(hits, axis=1).T
        marks = np.concatenate([self.marks, running[(-self.n - 1) % BLOCK :: BLOCK]])
        return Accuracy(
            running[-1].copy(),
            marks[-(N_POINTS + N_RECENT_BLOCKS) :],
            label_counts,
            int(commonest[-1]),
            int(truths[-1]),
        )

    def corrected(self, old: int, new: int, answer: int, position: int | None) -> Accuracy:
        """With another label for one event. With no `position`, it came before all the marks.

        What the baselines answered is not kept: the commonest label is taken to be today's.
        """
        change = np.zeros(5, np.int64)
        change[1] = (new == answer) - (old == answer)
        change[2] = (new == self.commonest) - (old == self.commonest)
        change[2] = np.clip(change[2], -self.totals[2], self.totals[0] - self.totals[2])
        is_later = self.marks[:, :1] > (-1 if position is None else position)
        label_counts = moved_count(self.label_counts, old, new)
        has_lead = label_counts[self.commonest] == label_counts.max()
        return self._replace(
            totals=self.totals + change,
            marks=self.marks + is_later * change,
            label_counts=label_counts,
            commonest=self.commonest if has_lead else int(label_counts.argmax()),
        )

    def lifetime(self) -> Shares:
        return _shares(self.totals.tolist())

    def recent(self) -> Shares:
        """Over the last ten whole blocks and the one that is being filled."""
        start = self.marks[max(0, len(self.marks) - 1 - N_RECENT_BLOCKS)]
        return _shares((self.totals - start).tolist())

    def history(self) -> list[Shares]:
        ends = np.arange(max(1, len(self.marks) - N_POINTS), len(self.marks))
        periods = self.marks[ends] - self.marks[np.maximum(ends - N_RECENT_BLOCKS, 0)]
        return [
            {**_shares(period), "n": n}
            for period, n in zip(periods.tolist(), self.marks[ends, 0].tolist(), strict=True)
        ]

    def _commonest_at_each_row(self, truths: Codes, counts_after: Counts) -> Codes:
        """Before each row, and after the last. A label takes over when its count sets a record."""
        order = truths.argsort(kind="stable")
        positions = np.arange(1, len(truths) + 1)
        # Sorted, a label's last row is at `group_ends`, and there its count is `counts_after`.
        group_ends = np.bincount(truths, minlength=len(counts_after)).cumsum()
        so_far = np.empty_like(positions)
        so_far[order] = positions + (counts_after - group_ends)[truths[order]]
        record = np.maximum.accumulate(np.append(self.label_counts.max(initial=0), so_far[:-1]))
        latest_record = np.maximum.accumulate(np.append(0, positions * (so_far > record)))
        commonest: Codes = np.append(self.commonest, truths)[latest_record]
        return commonest


def _shares(totals: list[int]) -> Shares:
    n, *counts = totals
    right, majority, last, foreground = (count / n if n else None for count in counts)
    return {
        "n": n,
        "accuracy": right,
        "majority_accuracy": majority,
        "last_label_accuracy": last,
        "foreground_share": foreground,
    }
