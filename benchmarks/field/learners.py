"""Every learner of the field benchmark, the jobs that it takes, and how it is measured."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.datasets import JOBS, FieldStream
from benchmarks.field import online, protocols, retrained
from benchmarks.streams.protocols import Figures, events_per_second
from benchmarks.streams.river_peers import new_arf

TIMED_ROWS_OF_ARF = 10_000


@dataclass(frozen=True)
class Learner:
    title: str
    new: Callable[[FieldStream], Any]
    jobs: Collection[str] = JOBS


@dataclass(frozen=True)
class Online(Learner):
    timed_rows: int | None = None

    def run(self, stream: FieldStream) -> Figures:
        """Speed has a pass of its own, with `predict_one` and `learn_one` and nothing else."""
        model = self.new(stream)
        figures = protocols.score(stream, protocols.answer_online(model, stream))
        if stream.job == "rare":
            figures |= protocols.score_in_files(self.new, stream)
        timed = stream.take(range(len(stream))[: self.timed_rows])
        figures["events_per_second"] = events_per_second(self.new(stream), timed)
        figures["bytes"] = getattr(model, "memory_used", None) or model._raw_memory_usage
        return figures


@dataclass(frozen=True)
class Retrained(Learner):
    def run(self, stream: FieldStream) -> Figures:
        answers, costs = protocols.answer_retrained(*self.new(stream), stream)
        return protocols.score(stream, answers) | costs


LEARNERS: dict[str, Online | Retrained] = {
    "yails": Online("YAILS", online.yails),
    "yails-full": Online(
        "YAILS, promotion off", partial(online.yails, redundancy="full"), ["recurring"]
    ),
    "logistic": Online("River logistic", online.Logistic),
    "vw": Online("Vowpal Wabbit", online.VowpalWabbit),
    "arf": Online("River ARF", new_arf, ["recurring"], TIMED_ROWS_OF_ARF),
    "lightgbm": Retrained("LightGBM, retrained", retrained.lightgbm, ["rare", "long"]),
    "svm": Retrained("TF-IDF SVM, retrained", retrained.svm, ["text"]),
}
