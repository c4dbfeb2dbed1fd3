"""Takes in answers with their true labels, and tells how good they were."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from yails_service.metrics import storing
from yails_service.metrics.accuracy import BLOCK, N_RECENT_BLOCKS, Accuracy
from yails_service.metrics.rows import NO_CLASS, NO_ROWS, Codes, Rows, join, padded, to_odds
from yails_service.metrics.tally import Tally
from yails_service.metrics.timeline import Timeline

if TYPE_CHECKING:
    from yails_service.schemas.metrics import ClassTimeline, Scores, Shares, Thresholds

Span = Literal["recent", "lifetime"]

MOST_RECENT_ROWS = (N_RECENT_BLOCKS + 1) * BLOCK
# The rows of one fold: enough to share NumPy's cost per call, and few enough to be quick.
MOST_ROWS_PER_FOLD = 4000
PROBABILITIES_PER_FOLD = 64_000
MOST_PARTS = 16


class Scoreboard:
    """Events wait in a buffer, and are folded into the lifetime's figures many at a time.

    Only the events decide when a fold happens. So the figures do not depend on how events were
    batched, nor on when the scoreboard was read or saved.

    >>> board = Scoreboard()
    >>> board.add("fraud", "ok", "background", ["ok", "fraud"], [0.7, 0.3])
    >>> board.add("ok", "ok", "foreground", ["ok", "fraud"], [0.9, 0.1])
    >>> board.scores("lifetime")["per_class"][1]
    {'label': 'fraud', 'n': 1, 'precision': None, 'recall': 0.0, 'roc_auc': 1.0, 'pr_auc': 1.0}
    """

    def __init__(self) -> None:
        self.n = 0
        self._codes: dict[Any, int] = {}
        self._accuracy, self._tally = Accuracy(), Tally()  # as of the last fold
        self._timeline = Timeline()  # likewise
        self._parts = [NO_ROWS]  # the latest rows: all since the last fold, and the recent ones
        self._positions: dict[int, int] = {}  # of those rows that may be corrected, by their keys
        self._array_bytes: int | None = None
        self._plan_fold()
        # The latest single events, which all have probabilities of the same classes, or none.
        self._columns: list[Any] | None = None
        self._singles = array("i")  # for each: its label, its answer, whether the foreground's
        self._probabilities = array("d")

    def add(
        self,
        label: Any,
        answer: Any,
        source: str,
        classes: list[Any] | None = None,
        probabilities: list[float] | None = None,
        key: int | None = None,
    ) -> None:
        """`probabilities` are those of the first of `classes`: all that the model knew then.

        By its `key`, `correct` finds the event again.
        """
        if key is not None:
            self._positions[key] = self.n
        if classes is None or probabilities is None:
            classes = probabilities = None
        elif len(probabilities) < len(classes):
            classes = classes[: len(probabilities)]
        if classes != self._columns:
            self._gather_singles()
            self._columns = None if classes is None else list(classes)
            self._number(classes or ())
        codes = self._codes
        truth = codes.setdefault(label, len(codes))
        given = NO_CLASS if answer is None else codes.setdefault(answer, len(codes))
        self._singles.fromlist([truth, given, source == "foreground"])
        if probabilities:
            self._probabilities.fromlist(probabilities)
        self.n += 1
        if self.n == self._next_fold:
            self._fold()

    def correct(
        self,
        old: Any,
        new: Any,
        answer: Any,
        source: str,
        classes: list[Any] | None = None,
        probabilities: list[float] | None = None,
        key: int | None = None,
    ) -> None:
        """Give another label to an event that `add` got with `old` and the same other arguments."""
        self._gather_singles()
        columns = self._number(classes or ())
        was, now = self._number([old, new]).tolist()
        given = NO_CLASS if answer is None else self._number([answer]).item()
        position = None if key is None else self._positions.get(key)
        if position is not None:
            rows = join(self._parts)  # a copy
            if rows.truths[position - self.n] != was:
                return
            rows.truths[position - self.n] = now
            self._parts = [rows]
        is_folded = position is None or position < self._accuracy.n
        if is_folded and self._tally.n_true[was : was + 1].any():
            codes = np.array([[was], [given]], np.int32)
            odds = None if probabilities is None else [probabilities]
            row = self._rows(codes[0], codes[1], source == "foreground", columns, odds)
            self._accuracy = self._accuracy.corrected(was, now, given, position)
            self._tally = self._tally.corrected(row, now)
            self._timeline = self._timeline.corrected(row, now, position)

    def add_many(
        self,
        classes: Sequence[Any],
        labels: ArrayLike,
        answers: ArrayLike,
        by_foreground: ArrayLike = False,
        probabilities: ArrayLike | None = None,
    ) -> None:
        """`labels` and `answers` are positions in `classes`, with -1 for no answer.

        `probabilities` has a row for each event, and a column for each of the first classes.
        """
        self._gather_singles()
        codes = np.append(self._number(classes), np.int32(NO_CLASS))
        truths, given = codes[np.asarray(labels, np.intp)], codes[np.asarray(answers, np.intp)]
        rows = self._rows(truths, given, by_foreground, codes, probabilities)
        while rows.n:
            part = rows.part(0, self._next_fold - self.n)
            self._keep(part)
            self.n += part.n
            if self.n == self._next_fold:
                self._fold()
            rows = rows.part(part.n)

    def scores(self, span: Span, classes: Iterable[Any] = ()) -> Scores:
        """`per_class` lists `classes` first, and then any other label that has come."""
        unfolded = self._unfolded()
        accuracy = self._accuracy.plus(unfolded)
        if span == "recent":
            shares, tally = accuracy.recent(), Tally().plus(self._recent(), for_areas=True)
        else:
            shares, tally = accuracy.lifetime(), self._tally.plus(unfolded)
        codes = self._codes_with(classes)
        listed = {label: codes[label] for label in classes}
        listed |= {label: codes[label] for label in self._labels_seen(accuracy)}
        return {**shares, **tally.figures(listed, len(codes))}

    def history(self) -> list[Shares]:
        return self._accuracy.plus(self._unfolded()).history()

    def timeline(self, label: Any) -> ClassTimeline:
        code = self._codes_with([label])[label]
        return {"label": label, "blocks": self._timeline.plus(self._unfolded()).of_class(code)}

    def thresholds(self, label: Any, span: Span = "lifetime") -> Thresholds:
        codes = self._codes_with([label])
        is_recent = span == "recent"
        tally, rows = (Tally(), self._recent()) if is_recent else (self._tally, self._unfolded())
        is_asked = np.arange(rows.odds.shape[1]) == codes[label]  # the others would only take time
        tally = tally.plus(rows._replace(odds=rows.odds * is_asked))
        n_true = padded(tally.ranking.label_counts, len(codes))
        return {
            "label": label,
            "span": span,
            "n": int(n_true.sum()),
            "n_positive": int(n_true[codes[label]]),
            "thresholds": tally.thresholds(codes[label], len(codes)),
        }

    @property
    def n_bytes(self) -> int:
        if self._array_bytes is None:
            held = [self._accuracy, self._tally, self._timeline, self._parts]
            self._array_bytes = storing.n_bytes(held)
        return self._array_bytes + 4 * len(self._singles) + 8 * len(self._probabilities)

    def to_json(self) -> dict[str, Any]:
        """It changes nothing, so it may run in a thread while the scoreboard is being read."""
        return {
            "labels": list(self._codes),
            "accuracy": storing.pack(self._accuracy),
            "tally": storing.pack(self._tally),
            "timeline": storing.pack(self._timeline),
            "rows": storing.pack(self._latest()),
            "n": self.n,
            "next_fold": self._next_fold,  # a correction may have changed what it was planned by
            "positions": list(self._positions.items()),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        board = cls()
        if "totals" in saved:
            board._read_format_1(saved)
        else:
            board.n = saved["n"]
            board._number(saved["labels"])
            board._accuracy = storing.unpack(Accuracy(), saved["accuracy"])
            board._tally = storing.unpack(Tally(), saved["tally"])
            board._parts = [storing.unpack(NO_ROWS, saved["rows"])]
            board._positions = dict(saved.get("positions", ()))
        board._timeline = Timeline(board._accuracy.n, board._accuracy.n)  # formats 1 and 2 had none
        if "timeline" in saved:
            board._timeline = storing.unpack(Timeline(), saved["timeline"])
        board._plan_fold()
        board._next_fold = saved.get("next_fold", board._next_fold)
        return board

    def _read_format_1(self, saved: dict[str, Any]) -> None:
        """It kept accuracy alone, so the figures of each class begin here."""
        counts = dict(saved["counts"])
        self._number(counts)
        self._accuracy = Accuracy(
            np.array(saved["totals"], np.int64),
            np.array(saved["marks"], np.int64),
            np.array(list(counts.values()), np.int64),
            self._codes.get(saved["majority"], NO_CLASS),
            self._codes.get(saved["last"], NO_CLASS),
        )
        self.n = self._accuracy.n

    def _number(self, labels: Iterable[Any]) -> Codes:
        codes = self._codes
        return np.array([codes.setdefault(label, len(codes)) for label in labels], np.int32)

    def _codes_with(self, labels: Iterable[Any]) -> dict[Any, int]:
        codes = dict(self._codes)
        for label in labels:
            codes.setdefault(label, len(codes))
        return codes

    def _labels_seen(self, accuracy: Accuracy) -> list[Any]:
        counts = accuracy.label_counts.tolist()
        return [label for label, n in zip(self._codes, counts, strict=False) if n]

    def _rows(
        self,
        truths: Codes,
        answers: Codes,
        by_foreground: ArrayLike,
        columns: Codes,
        probabilities: ArrayLike | None,
    ) -> Rows:
        n, has_odds = len(truths), probabilities is not None
        odds = np.zeros((n, len(self._codes) if has_odds else 0), np.float32)
        if probabilities is not None:
            given = to_odds(probabilities)
            odds[:, columns[: given.shape[1]]] = given
        return Rows(
            truths, answers, np.full(n, by_foreground, np.bool_), np.full(n, has_odds), odds
        )

    def _single_rows(self) -> Rows:
        truths, answers, by_foreground = np.array(self._singles, np.int32).reshape(-1, 3).T
        columns = np.array([self._codes[label] for label in self._columns or ()], np.int32)
        probabilities = None
        if self._columns is not None:
            probabilities = np.array(self._probabilities).reshape(len(truths), len(columns))
        return self._rows(truths, answers, by_foreground, columns, probabilities)

    def _gather_singles(self) -> None:
        if self._singles:
            self._keep(self._single_rows())
            del self._singles[:], self._probabilities[:]

    def _keep(self, rows: Rows) -> None:
        self._parts.append(rows)
        self._array_bytes = None
        # A slice of a large batch would keep all of the batch alive.
        if len(self._parts) > MOST_PARTS or rows.odds.base is not None:
            self._parts = [join(self._parts)]

    def _latest(self) -> Rows:
        return join([*self._parts, self._single_rows()])

    def _unfolded(self) -> Rows:
        rows = self._latest()
        return rows.part(rows.n - (self.n - self._accuracy.n))

    def _recent(self) -> Rows:
        return self._latest().part(-(N_RECENT_BLOCKS * BLOCK + self.n % BLOCK))

    def _fold(self) -> None:
        self._gather_singles()
        rows = join(self._parts)
        new = rows.part(self._accuracy.n - self.n)
        self._accuracy, self._tally = self._accuracy.plus(new), self._tally.plus(new).merged()
        self._timeline = self._timeline.plus(new)
        self._parts = [join([rows.part(-MOST_RECENT_ROWS)])]
        first = self.n - MOST_RECENT_ROWS
        self._positions = {key: at for key, at in self._positions.items() if at >= first}
        self._plan_fold()

    def _plan_fold(self) -> None:
        """A young model may yet meet many classes, so its folds start small."""
        n_classes = max(1, int(np.count_nonzero(self._accuracy.label_counts)))
        n_rows = min(PROBABILITIES_PER_FOLD // n_classes, MOST_ROWS_PER_FOLD, self._accuracy.n)
        self._next_fold = self._accuracy.n + max(BLOCK, n_rows)
