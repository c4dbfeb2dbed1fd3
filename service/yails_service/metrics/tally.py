"""The figures of each class over one span of events, and the table for choosing a threshold."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from yails_service.metrics.ranking import THRESHOLDS, Ranking
from yails_service.metrics.rows import (
    NO_CLASS,
    Counts,
    Rows,
    moved_count,
    padded,
    plus_counts,
    to_probabilities,
)

if TYPE_CHECKING:
    from yails_service.schemas.metrics import ClassFigures, ClassScores, ThresholdRow

# As in scikit-learn. A label that the model had never seen was given 0, and costs 36.
LOWEST_PROBABILITY = 2.0**-52


class Tally(NamedTuple):
    n_true: Counts = np.zeros(0, np.int64)
    n_answered: Counts = np.zeros(0, np.int64)
    n_right: Counts = np.zeros(0, np.int64)
    loss: float = 0.0
    ranking: Ranking = Ranking()

    def plus(self, rows: Rows, *, for_areas: bool = False) -> Tally:
        truths, odds = rows.truths[rows.has_odds], rows.odds[rows.has_odds]
        odds = padded(odds, truths.max(initial=0) + 1)
        of_truth = to_probabilities(odds[np.arange(len(truths)), truths])
        return Tally(
            plus_counts(self.n_true, rows.truths),
            plus_counts(self.n_answered, rows.answers[rows.answers != NO_CLASS]),
            plus_counts(self.n_right, rows.truths[rows.truths == rows.answers]),
            self.loss - float(np.log(np.maximum(of_truth, LOWEST_PROBABILITY)).sum()),
            self.ranking.plus(truths, odds, for_areas=for_areas),
        )

    def corrected(self, row: Rows, new: int) -> Tally:
        """With another label for one of its events."""
        old = row.truths.item()
        before, after = (
            Tally().plus(row),
            Tally().plus(row._replace(truths=np.array([new], np.int32))),
        )
        width = max(len(self.n_right), old + 1, new + 1)
        gained, lost = padded(after.n_right, width), padded(before.n_right, width)
        return self._replace(
            n_true=moved_count(self.n_true, old, new),
            n_right=padded(self.n_right, width) + gained - lost,
            loss=self.loss + after.loss - before.loss,
            ranking=self.ranking.corrected(old, new, row.odds[0])
            if row.has_odds[0]
            else self.ranking,
        )

    def merged(self) -> Tally:
        return self._replace(ranking=self.ranking.merged())

    def figures(self, codes: Mapping[Any, int], n_classes: int) -> ClassFigures:
        """`codes` holds the classes to list, out of the `n_classes` that are numbered."""
        n_true, n_answered, n_right = (
            padded(counts, n_classes).tolist()
            for counts in (self.n_true, self.n_answered, self.n_right)
        )
        roc_auc, pr_auc = (areas.tolist() for areas in self.ranking.areas(n_classes))
        per_class: list[ClassScores] = [
            {
                "label": label,
                "n": n_true[code],
                "precision": _ratio(n_right[code], n_answered[code]),
                "recall": _ratio(n_right[code], n_true[code]),
                "roc_auc": None if math.isnan(roc_auc[code]) else roc_auc[code],
                "pr_auc": None if math.isnan(pr_auc[code]) else pr_auc[code],
            }
            for label, code in codes.items()
        ]
        n = sum(n_true)
        by_chance = sum(a * b for a, b in zip(n_true, n_answered, strict=True))
        f1 = [2 * n_right[c] / (n_true[c] + n_answered[c]) for c in range(n_classes) if n_true[c]]
        return {
            "kappa": _ratio(sum(n_right) * n - by_chance, n * n - by_chance),
            "macro_f1": _ratio(math.fsum(f1), len(f1)),
            "log_loss": _ratio(self.loss, int(self.ranking.label_counts.sum())),
            "per_class": per_class,
        }

    def thresholds(self, code: int, n_classes: int) -> list[ThresholdRow]:
        positives, events, expected = (c.tolist() for c in self.ranking.bands(code, n_classes))
        return [
            {
                "threshold": threshold,
                "n_flagged": int(sum(events[i:])),
                "share_flagged": _ratio(sum(events[i:]), sum(events)),
                "precision": _ratio(sum(positives[i:]), sum(events[i:])),
                "recall": _ratio(sum(positives[i:]), sum(positives)),
                "n_in_band": int(events[i]),
                "mean_probability": _ratio(expected[i], events[i]),
                "observed_rate": _ratio(positives[i], events[i]),
            }
            for i, threshold in enumerate(THRESHOLDS)
        ]


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
