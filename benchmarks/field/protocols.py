"""How a learner is taken through a field stream, and which of its answers are scored."""

import itertools
import math
import pickle
import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import metrics
from benchmarks.datasets import FieldStream, Row
from benchmarks.streams.protocols import Figures

RARE_LABEL_DELAY = 1_000
FILE_ROWS = 5_000  # or a tenth of the stream, if that is less
FILE_ORDERS = {"mixed": 0, "rare last": 1, "rare first": -1}  # how the rare class sorts, beside 0
N_REFITS = 20
AFTER_RETURN, END_OF_SPAN = 500, 1_000


class Answer(NamedTuple):
    """A label, and the probability of that label, of the true one and of the positive class."""

    label: str | None = None
    of_label: float = math.nan
    of_truth: float = math.nan
    of_positive: float = math.nan

    @classmethod
    def of(cls, label: Any, chances: dict[str, float], truth: str, positive: Any) -> "Answer":
        if not chances:
            return cls(label)
        return cls(label, *(chances.get(key, 0.0) for key in (label, truth, positive)))


def label_delay(stream: FieldStream) -> int:
    return RARE_LABEL_DELAY if stream.job == "rare" else 0


def answer_online(model: Any, stream: FieldStream) -> list[Answer]:
    """Answer each row, and then learn the row whose label has just arrived."""
    delay, answers = label_delay(stream), []
    for position, (x, y) in enumerate(stream):
        answers.append(_ask(model, x, y, stream))
        if position >= delay:
            model.learn_one(stream.rows[position - delay], stream.labels[position - delay])
    return answers


def answer_in_files(model: Any, stream: FieldStream, order: str) -> list[Answer]:
    """Answer a block of rows, and then learn it, one row at a time in one of `FILE_ORDERS`."""
    examples, answers = list(stream), []
    size = max(1, min(FILE_ROWS, len(stream) // 10))
    for start in range(0, len(stream), size):
        block = examples[start : start + size]
        answers += [_ask(model, x, y, stream) for x, y in block]
        block.sort(key=lambda example: FILE_ORDERS[order] * (example[1] == stream.positive))
        for x, y in block:
            model.learn_one(x, y)
    return answers


def score_in_files(new: Callable[[FieldStream], Any], stream: FieldStream) -> Figures:
    """Take a new model through a rare stream in each order."""
    figures = {}
    for order in FILE_ORDERS:
        scored = score(stream, answer_in_files(new(stream), stream, order))
        figures |= {f"{name}, {order}": scored[name] for name in ("roc_auc", "score_over_rate")}
    return figures


def _ask(model: Any, x: Row, truth: str, stream: FieldStream) -> Answer:
    chances = model.predict_proba_one(x)
    label = max(chances, key=chances.get) if chances else model.predict_one(x)
    return Answer.of(label, chances, truth, stream.positive)


def answer_retrained(model: Any, X: Any, stream: FieldStream) -> tuple[list[Answer], Figures]:
    """Fit on every row whose label has arrived, answer the next twentieth in a batch, and so on."""
    labels, answers = np.array(stream.labels), []
    edges = [len(stream) * part // N_REFITS for part in range(N_REFITS + 1)]
    began = time.process_time()
    for start, stop in itertools.pairwise(edges):
        known = max(0, start - label_delay(stream))
        if len(set(labels[:known])) < 2:
            answers += [Answer()] * (stop - start)
            continue
        model.fit(X[:known], labels[:known])
        if not hasattr(model, "predict_proba"):
            answers += map(Answer, model.predict(X[start:stop]))
            continue
        for row, y in zip(model.predict_proba(X[start:stop]), labels[start:stop], strict=True):
            chances = dict(zip(model.classes_, row, strict=True))
            answers.append(Answer.of(model.classes_[row.argmax()], chances, y, stream.positive))
    rate = len(stream) / (time.process_time() - began)
    return answers, {"events_per_second": rate, "bytes": len(pickle.dumps(model))}


def score(stream: FieldStream, answers: Sequence[Answer]) -> Figures:
    if stream.job == "recurring":
        return _score_returns(stream, answers)
    start = len(stream) // 5 if stream.job == "rare" else len(stream) // 2
    truth = stream.labels[start:]
    labels, of_label, of_truth, of_positive = zip(*answers[start:], strict=True)
    figures = {"accuracy": metrics.accuracy(truth, labels)}
    if any(map(math.isnan, of_label)):
        return figures
    right = [y == label for y, label in zip(truth, labels, strict=True)]
    figures["log_loss"] = metrics.log_loss(of_truth)
    figures["calibration_error"] = metrics.calibration_error(of_label, right)
    if stream.job == "rare":
        is_positive = [y == stream.positive for y in truth]
        figures["roc_auc"] = float(roc_auc_score(is_positive, of_positive))
        figures["average_precision"] = float(average_precision_score(is_positive, of_positive))
        figures["score_over_rate"] = fmean(of_positive) / fmean(is_positive)
    return figures


def _score_returns(stream: FieldStream, answers: Sequence[Answer]) -> Figures:
    """Only the spans after the first round count: each is a concept that was seen before."""
    right = np.array([y == answer.label for y, answer in zip(stream.labels, answers, strict=True)])
    spans = right.reshape(-1, stream.span)[stream.concepts :]
    return {
        "after_return": float(spans[:, :AFTER_RETURN].mean()),
        "end_of_span": float(spans[:, -END_OF_SPAN:].mean()),
    }
