"""Live metrics. Each event is scored before it is learned, beside two learners that do no work."""

from collections import deque
from typing import Any, Self

from yails_service.schemas.metrics import Scores
from yails_service.schemas.values import Label

BLOCK = 100  # events between two points of the history
N_RECENT_BLOCKS = 10
N_POINTS = 200

Totals = tuple[int, int, int, int, int]  # events, right, majority, last label, foreground
_ZERO: Totals = (0, 0, 0, 0, 0)


class Scoreboard:
    """Keeps running totals and marks them after each block; any period is then a difference."""

    def __init__(self) -> None:
        self._n = self._right = self._majority_right = self._last_right = self._foreground = 0
        self._marks = deque([_ZERO], maxlen=N_POINTS + N_RECENT_BLOCKS)
        self._counts: dict[Label, int] = {}
        self._majority: Label | None = None
        self._last: Label | None = None

    def add(self, label: Label, answer: object, source: str) -> None:
        self._n += 1
        if answer == label:
            self._right += 1
        if source == "foreground":
            self._foreground += 1
        if label == self._last:
            self._last_right += 1
        self._last = label
        count = self._counts[label] = self._counts.get(label, 0) + 1
        if label == self._majority:
            self._majority_right += 1
        elif self._majority is None or count > self._counts[self._majority]:
            self._majority = label
        if self._n % BLOCK == 0:
            self._marks.append(self._totals())

    def lifetime(self) -> Scores:
        return _scores(_ZERO, self._totals())

    def recent(self) -> Scores:
        """Over the last ten whole blocks and the one that is being filled."""
        return _scores(self._marks[max(0, len(self._marks) - 1 - N_RECENT_BLOCKS)], self._totals())

    def history(self) -> list[Scores]:
        marks = list(self._marks)
        first = max(1, len(marks) - N_POINTS)
        return [
            {**_scores(marks[max(0, i - N_RECENT_BLOCKS)], marks[i]), "n": marks[i][0]}
            for i in range(first, len(marks))
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "totals": self._totals(),
            "marks": list(self._marks),
            "counts": list(self._counts.items()),  # as pairs, so that labels keep their types
            "majority": self._majority,
            "last": self._last,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        new = cls()
        new._n, new._right, new._majority_right, new._last_right, new._foreground = saved["totals"]
        new._marks = deque(saved["marks"], maxlen=new._marks.maxlen)
        new._counts = dict(saved["counts"])
        new._majority, new._last = saved["majority"], saved["last"]
        return new

    def _totals(self) -> Totals:
        return self._n, self._right, self._majority_right, self._last_right, self._foreground


def _scores(start: Totals, end: Totals) -> Scores:
    n, *counts = (after - before for before, after in zip(start, end, strict=True))
    right, majority, last, foreground = (count / n if n else None for count in counts)
    return {
        "n": n,
        "accuracy": right,
        "majority_accuracy": majority,
        "last_label_accuracy": last,
        "foreground_share": foreground,
    }
