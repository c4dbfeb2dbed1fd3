"""Score a learner on a stream: it answers each row, and then, or later, learns it."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from yails_service.cli.commands.answers import answer, placed_errors, refusal
from yails_service.cli.reading.batches import Batch, as_list
from yails_service.cli.reading.reader import Reader
from yails_service.metrics import Scoreboard
from yails_stream import InputError, YAILSClassifier
from yails_stream.data.columns import Coded, read_column
from yails_stream.profiles import read_span
from yails_stream.profiles.labels import Delayed, Delays

MOST_PROBABILITIES = 4_000_000  # held at once

Row = dict[str, Any]
Event = tuple[int, Row, Any, Any]  # its number in the file, its features, label and weight


class Prediction(NamedTuple):
    """An answer. The probabilities are those of the first of the learner's classes."""

    label: Any
    probabilities: list[float]


class Learner(Protocol):
    @property
    def classes(self) -> list[Any]: ...

    def answer(self, x: Row) -> Prediction: ...

    def learn(self, x: Row, y: Any, w: Any) -> None: ...


class Yails:
    def __init__(self, model: YAILSClassifier) -> None:
        self.model = model

    @property
    def classes(self) -> list[Any]:
        return self.model.classes

    def answer(self, x: Row) -> Prediction:
        found = answer(self.model, x)
        return Prediction(found.label, list(found.probabilities.values()))

    def learn(self, x: Row, y: Any, w: Any) -> None:
        self.model.learn_one(x, y, w=w)


class Evaluation:
    """`delay` is a number of rows, or a span of time. The rows of the first are not scored.

    A row that is answered before anything is learned counts as wrong.
    """

    def __init__(self, learner: Learner, reader: Reader, delay: int | str) -> None:
        self.board, self.seconds = Scoreboard(), 0.0
        self.unscored: list[Any] = []  # their labels
        self._learner, self._reader = learner, reader
        self._in_rows = isinstance(delay, int)
        self._delay = read_span("--delay", delay)
        self._waiting = Delays()
        self._now, self._scored_from = -1.0 if self._in_rows else math.nan, math.nan
        # Where a query changes nothing and its label follows at once, one call does both.
        model = learner.model if isinstance(learner, Yails) else None
        self._model = None if model is None or delay or model.queries_promote else model

    def take(self, batch: Batch, n_classes: int) -> None:
        for part in batch.parts(max(1, MOST_PROBABILITIES // n_classes)):
            if self._model is not None and part.columns:
                self._take_columns(self._model, part)
            else:
                self._take_rows(part)

    def finish(self) -> None:
        """Learn the rows whose labels were still to come."""
        self._learn(sorted(self._waiting.heap))

    def _take_columns(self, model: YAILSClassifier, batch: Batch) -> None:
        start = time.perf_counter()
        with placed_errors(self._reader, batch.numbers):
            given = model.answer_then_learn_many(batch.columns, batch.labels, w=batch.weights)
        self.seconds += time.perf_counter() - start

        labels = read_column("label", batch.labels, nominal=True)
        assert isinstance(labels, Coded)
        # A row of weight 0 adds no class to the model.
        positions = {
            label: at for at, label in enumerate(dict.fromkeys([*model.classes, *labels.values]))
        }
        truths = np.array([positions[label] for label in labels.values])[labels.indices]
        first = int(np.count_nonzero(given.labels < 0))
        self.board.add_many(list(positions), truths[:first], given.labels[:first])
        self.board.add_many(
            list(positions),
            truths[first:],
            given.labels[first:],
            False,
            given.probabilities[first:],
        )

    def _take_rows(self, batch: Batch) -> None:
        labels = as_list(batch.labels)
        weights = [1.0] * len(batch) if batch.weights is None else as_list(batch.weights)
        events = list(zip(batch.numbers, batch.rows(), labels, weights, strict=True))
        start = time.perf_counter()
        moments = list(map(self._advance, batch.times or [math.nan] * len(batch)))
        answers = self._answer_then_learn(events, moments)
        self.seconds += time.perf_counter() - start
        classes = self._learner.classes
        for label, given, moment in zip(labels, answers, moments, strict=True):
            if not self.board.n and not moment >= self._scored_from:  # which may be NaN
                self.unscored.append(label)
            else:
                self.board.add(label, given.label, "", classes, given.probabilities or None)

    def _advance(self, moment: float) -> float:
        """Return a row's place or its time. One that has no time takes that of the row before."""
        if self._in_rows or moment == moment:
            self._now = self._now + 1 if self._in_rows else moment
        if math.isnan(self._scored_from):
            self._scored_from = self._now + self._delay
        return self._now if self._now == self._now else -math.inf

    def _answer_then_learn(self, events: Sequence[Event], moments: list[float]) -> list[Any]:
        answers: list[Any] = []
        with placed_errors(self._reader, [event[0] for event in events], answers):
            for event, moment in zip(events, moments, strict=True):
                _, x, y, w = event
                if self._model is not None:
                    answers.append(self._model.answer_then_learn_one(x, y, w=w))
                    continue
                self._learn(self._waiting.advance(moment))
                answers.append(self._learner.answer(x))
                self._waiting.add(moment + self._delay + self._in_rows, moment, (), event)
        return answers

    def _learn(self, due: list[Delayed]) -> None:
        for number, x, y, w in (each.label for each in due):
            try:
                self._learner.learn(x, y, w)
            except InputError as error:
                raise refusal(error, self._reader.place(number)) from None
