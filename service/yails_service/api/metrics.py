"""A model's live metrics beyond its info: thresholds, its traffic, and gauges for Prometheus."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from time import monotonic
from typing import Annotated, Any, NamedTuple, get_args

from fastapi import APIRouter, Query
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import TypeAdapter

from yails_service.api.dependencies import Called, Model
from yails_service.api.parsing import parse_object
from yails_service.core import monitoring
from yails_service.core.live_model import LiveModel
from yails_service.core.service import Service
from yails_service.core.time_slices import Scheduler
from yails_service.core.validation import find_class
from yails_service.errors import ServiceError
from yails_service.metrics.scoreboard import Span
from yails_service.schemas.metrics import ClassTimeline, Thresholds, TrafficInfo
from yails_service.schemas.values import label_text

REFRESH_SECONDS = 2.0  # of one scrape; the models that are left come first in the next
MOST_GAUGED_CLASSES = MOST_GAUGED_FEATURES = 200
MODEL_GAUGES = {
    "accuracy": "Accuracy before learning",
    "foreground_share": "Answers by the foreground",
    "log_loss": "Log-loss",
}
CLASS_GAUGES = {
    "precision": "Precision",
    "recall": "Recall",
    "roc_auc": "Area under the ROC curve",
    "pr_auc": "Average precision",
}
TRAFFIC_GAUGES = {"n": "Latest queries"}
SHARE_GAUGES = {"share": "Queries given the class", "mean_probability": "Its mean probability"}
FEATURE_GAUGES = {"drift": "Population stability index", "unknown_share": "Queries that lack it"}
_COSTS = TypeAdapter(dict[str, float])
_SOME_COSTS = '{"fraud": 20}'

ClassName = Annotated[str, Query(description="A class: text as it is, or `1` or `true`")]

router = APIRouter(tags=["models"])


@router.get("/models/{name}/thresholds")
async def thresholds(live: Model, label: ClassName, span: Span = "lifetime") -> Thresholds:
    """What flagging this class from each probability upwards would have done."""
    return live.state.scoreboard.thresholds(
        find_class(live.state.model.classes, label, "label"), span
    )


@router.get("/models/{name}/timeline")
async def timeline(live: Model, label: ClassName) -> ClassTimeline:
    """How many of each 100 events had this class, were answered with it, and both."""
    return live.state.scoreboard.timeline(find_class(live.state.model.classes, label, "label"))


@router.get("/models/{name}/traffic")
async def traffic(
    live: Model,
    caller: Called,
    costs: Annotated[
        str | None,
        Query(description="Add what the live model answers at these costs", examples=[_SOME_COSTS]),
    ] = None,
) -> TrafficInfo:
    """The labels that the latest queries were given, and how far their features have drifted."""
    tried = parse_object(_COSTS, costs, "costs", "classes and numbers", _SOME_COSTS)
    return await caller.service.traffic_summary(live, tried)


class _Reading(NamedTuple):
    head: object  # where the model stood
    time: float
    scores: dict[Span, Any]


class ScoreGauges(Collector):
    """Scores take a millisecond or more to work out, so they are kept until a model changes."""

    def __init__(self) -> None:
        self._readings: dict[str, _Reading] = {}
        self._refreshing = asyncio.Lock()

    async def refresh(self, loaded: Mapping[str, LiveModel]) -> None:
        async with self._refreshing:
            never, deadline = _Reading(None, 0.0, {}), monotonic() + REFRESH_SECONDS
            readings = {name: self._readings.get(name, never) for name in loaded}
            stale = [live for name, live in loaded.items() if live.head != readings[name].head]

            def read(part: Sequence[LiveModel], _: int) -> None:
                for live in part:
                    if monotonic() < deadline:
                        scores = {s: live.state.scoreboard.scores(s) for s in get_args(Span)}
                        readings[live.name] = _Reading(live.head, monotonic(), scores)

            stale.sort(key=lambda live: readings[live.name].time)
            await Scheduler().in_slices(stale, read)
            self._readings = readings

    def collect(self) -> Iterator[Metric]:
        for span in get_args(Span):
            scores = {name: r.scores[span] for name, r in self._readings.items() if r.scores}
            by_model = {(name,): figures for name, figures in scores.items()}
            by_class = {
                (name, label_text(figures["label"])): figures
                for name in scores
                for figures in scores[name]["per_class"][:MOST_GAUGED_CLASSES]
            }
            yield from _gauges(span, MODEL_GAUGES, ["model"], by_model)
            yield from _gauges(span, CLASS_GAUGES, ["model", "class"], by_class)


class TrafficGauges(Collector):
    """Other replicas add queries too, so each scrape reads the store."""

    def __init__(self) -> None:
        self._readings: dict[str, TrafficInfo | None] = {}  # the longest unread first
        self._refreshing = asyncio.Lock()

    async def refresh(self, service: Service) -> None:
        async with self._refreshing:
            loaded, deadline = dict(service.registry.loaded), monotonic() + REFRESH_SECONDS
            known = {name: found for name, found in self._readings.items() if name in loaded}
            readings = dict.fromkeys(loaded.keys() - known.keys()) | known
            for name in list(readings):
                if monotonic() > deadline or not service.database.is_up:
                    break
                live, readings[name] = loaded[name], readings.pop(name)
                with suppress(ServiceError, TimeoutError):  # a slow store must not fail the scrape
                    reading = monitoring.latest_queries(service.database, live)
                    queries = await asyncio.wait_for(reading, REFRESH_SECONDS)
                    readings[name] = await monitoring.summary(live, queries)
            self._readings = readings

    def collect(self) -> Iterator[Metric]:
        found = {name: traffic for name, traffic in self._readings.items() if traffic}
        by_class = {
            (name, label_text(each["label"])): each
            for name in found
            for each in found[name]["shares"][:MOST_GAUGED_CLASSES]
        }
        by_feature = {
            (name, each["name"]): each
            for name in found
            for each in found[name]["features"][:MOST_GAUGED_FEATURES]
        }
        yield from _gauges("traffic", TRAFFIC_GAUGES, ["model"], {(n,): found[n] for n in found})
        yield from _gauges("traffic", SHARE_GAUGES, ["model", "class"], by_class)
        yield from _gauges("traffic", FEATURE_GAUGES, ["model", "feature"], by_feature)


def _gauges(
    prefix: str, titles: dict[str, str], labels: list[str], series: Mapping[Any, Any]
) -> Iterator[Metric]:
    for key, title in titles.items():
        family = GaugeMetricFamily(f"yails_{prefix}_{key}", title, labels=labels)
        for label_values, figures in series.items():
            if figures[key] is not None:
                family.add_metric(label_values, figures[key])
        yield family
