"""What the latest queries show before any label has come."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from yails_service.core.live_model import LiveModel
from yails_service.core.validation import refusing
from yails_service.schemas.metrics import LabelShare, TrafficInfo
from yails_service.store.database import Database
from yails_service.store.traffic import RecentQuery, read_queries
from yails_stream import YAILSClassifier


async def latest_queries(database: Database, live: LiveModel) -> list[RecentQuery]:
    await live.save_queries()
    return await database.read(read_queries, live.name)


async def summary(live: LiveModel, queries: list[RecentQuery]) -> TrafficInfo:
    def work() -> TrafficInfo:
        drifts: list[Any] = [
            each._asdict() | {"name": str(each.name)}
            for each in live.state.model.feature_drift(features for features, _, _ in queries)
        ]
        drifts.sort(key=lambda each: -each["drift"])
        return {"n": len(queries), "shares": _shares(queries), "features": drifts}

    with refusing():
        return await live.scheduler.in_thread(work)


@dataclass(frozen=True)
class WhatIf:
    """Answer the queries again, on a copy of the model that has these costs."""

    costs: dict[str, float]
    queries: list[RecentQuery]

    def __call__(self, model: YAILSClassifier) -> list[LabelShare]:
        model.mutate({"costs": self.costs})
        answered: list[Any] = []
        for features, _, _ in self.queries:
            label, odds, _source, _rule = model.answer_one(features)
            answered.append(({}, label, [{"label": k, "probability": p} for k, p in odds.items()]))
        return _shares(answered)


def _shares(queries: Sequence[RecentQuery]) -> list[LabelShare]:
    given, totals = Counter(label for _, label, _ in queries), defaultdict[Any, float](float)
    for _, _, probabilities in queries:
        for each in probabilities:
            totals[each["label"]] += each["probability"]
    n = len(queries)
    return [
        {"label": label, "share": given[label] / n, "mean_probability": total / n}
        for label, total in totals.items()
    ]
