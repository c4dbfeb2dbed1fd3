"""A model's live metrics beyond its info: the table of thresholds, and gauges for Prometheus."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from time import monotonic
from typing import Annotated, Any, NamedTuple, get_args

from fastapi import APIRouter, Query
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from yails_service.api.dependencies import Model
from yails_service.core.live_model import LiveModel
from yails_service.core.time_slices import in_slices
from yails_service.core.validation import find_class
from yails_service.metrics.scoreboard import Span
from yails_service.schemas.metrics import Thresholds
from yails_service.schemas.values import label_text

REFRESH_SECONDS = 2.0  # of one scrape; the models that are left come first in the next
MOST_GAUGED_CLASSES = 200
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

router = APIRouter(tags=["models"])


@router.get("/models/{name}/thresholds")
async def thresholds(
    live: Model,
    label: Annotated[str, Query(description="A class: text as it is, or `1` or `true`")],
    span: Span = "lifetime",
) -> Thresholds:
    """What flagging this class from each probability upwards would have done."""
    return live.state.scoreboard.thresholds(
        find_class(live.state.model.classes, label, "label"), span
    )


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

            await in_slices(sorted(stale, key=lambda live: readings[live.name].time), read)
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


def _gauges(
    span: Span, titles: dict[str, str], labels: list[str], series: Mapping[Any, Any]
) -> Iterator[Metric]:
    for key, title in titles.items():
        family = GaugeMetricFamily(f"yails_{span}_{key}", title, labels=labels)
        for label_values, figures in series.items():
            if figures[key] is not None:
                family.add_metric(label_values, figures[key])
        yield family
