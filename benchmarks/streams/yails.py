"""The default YAILS model: its scores, its speed, and how readable it is along the way."""

import itertools
import math
from collections.abc import Iterable
from statistics import fmean

from benchmarks import metrics
from benchmarks.datasets import Dataset
from benchmarks.streams import protocols
from benchmarks.streams.protocols import Figures
from yails_stream import YAILSClassifier, compile_kernels

LOOK_EVERY = 250  # Events between two looks at the foreground.
TURNOVER_SPAN = 1_000  # Events between the two foregrounds that are compared.


def run(stream: Dataset) -> Figures:
    compile_kernels()
    figures = _score(stream)
    model = YAILSClassifier()
    figures["events_per_second"] = protocols.events_per_second(model, stream)
    return figures | {"bytes": model.memory_used}


def _score(stream: Dataset) -> Figures:
    model = YAILSClassifier()
    hard = protocols.HardQueries(stream, protocols.with_unknowns(stream))
    answers, probabilities, foreground_right, foregrounds = [], [], [], []
    for count, (x, y) in enumerate(stream, start=1):
        answer = model.answer_one(x)
        answers.append(answer.label)
        probabilities.append(answer.probabilities.get(y, 0.0))
        if answer.source == "foreground":
            foreground_right.append(answer.label == y)
        hard.ask(model)
        model.learn_one(x, y)
        if count % LOOK_EVERY == 0:
            foregrounds.append({str(rule): len(rule.conditions) for rule in model.foreground})

    return {
        **metrics.scores(stream.labels, answers, probabilities),
        **readability(foregrounds),
        **hard.figures(),
        "foreground_share": len(foreground_right) / len(stream),
        "foreground_accuracy": _mean(foreground_right),
        "rules": len(model.foreground) + len(model.background),
    }


def readability(foregrounds: list[dict[str, int]]) -> Figures:
    """Summarise successive foregrounds, each a map from a rule's wording to its length."""
    lengths = list(itertools.chain.from_iterable(each.values() for each in foregrounds))
    span = TURNOVER_SPAN // LOOK_EVERY
    pairs = list(zip(foregrounds, foregrounds[span:], strict=False))
    settled = pairs[len(pairs) // 2 :]  # A young model is meant to change.
    return {
        "foreground_rules": _mean(map(len, foregrounds)),
        "conditions": _mean(lengths),
        "most_conditions": max(lengths, default=0),
        "turnover": _mean(metrics.turnover(set(a), set(b)) for a, b in settled),
    }


def _mean(values: Iterable[float]) -> float:
    return fmean(list(values) or [math.nan])
