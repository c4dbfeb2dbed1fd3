"""Health checks and Prometheus metrics."""

import asyncio
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from yails_service.api.dependencies import Called
from yails_service.api.lifespan import Lifespan
from yails_service.api.metrics import ScoreGauges, TrafficGauges
from yails_service.errors import UnavailableError
from yails_service.schemas.status import Health

BUCKETS = (0.0005, 0.002, 0.01, 0.05, 0.25, 1.0, 5.0, math.inf)


class Timings:
    """Of one route and status. Prometheus's own histogram takes two locks for each request."""

    def __init__(self) -> None:
        self.counts = [0] * len(BUCKETS)
        self.seconds = 0.0


class Monitor(Collector):
    """Times requests. All other figures are read from the service when Prometheus asks."""

    def __init__(self, lifespan: Lifespan):
        self._lifespan = lifespan
        self._scores, self._traffic = ScoreGauges(), TrafficGauges()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self._registry.register(self._scores)
        self._registry.register(self._traffic)
        ProcessCollector(registry=self._registry)
        self._timings: defaultdict[tuple[str, int], Timings] = defaultdict(Timings)

    def observe(self, route: str, status: int, seconds: float) -> None:
        timings = self._timings[route, status]
        timings.counts[bisect_left(BUCKETS, seconds)] += 1
        timings.seconds += seconds

    async def report(self) -> bytes:
        await self._scores.refresh(self._lifespan.service().registry.loaded)
        await self._traffic.refresh(self._lifespan.service())
        # The text of thousands of models takes seconds to write.
        return await asyncio.to_thread(generate_latest, self._registry)

    def collect(self) -> Iterator[Metric]:
        service = self._lifespan.service()
        gauge, counter = GaugeMetricFamily, CounterMetricFamily
        yield gauge("yails_store_up", "Whether the store works", service.database.is_up)
        yield gauge("yails_models_loaded", "Models in memory", len(service.registry.loaded))
        yield gauge("yails_queued_events", "Events not yet learned", service.committer.n_queued)
        yield counter("yails_commits", "Groups of writes committed", service.committer.n_commits)
        yield gauge("yails_models_memory_bytes", "Memory of the models", service.registry.n_bytes)
        yield counter(
            "yails_queries_cut_short",
            "Queries whose wait for a label was ended for lack of room",
            service.committer.n_cut_short,
        )
        per_model = [
            gauge("yails_seq", "The model's place in its log", labels=["model"]),
            counter("yails_learned", "Events learned", labels=["model"]),
            counter("yails_promotions", "Rules promoted", labels=["model"]),
            counter("yails_demotions", "Rules demoted", labels=["model"]),
        ]
        for name, live in list(service.registry.loaded.items()):
            state = live.state
            values = (state.seq, state.model.n_learned, *state.history.moves)
            for family, value in zip(per_model, values, strict=True):
                family.add_metric([name], value)  # type: ignore[attr-defined]
        yield from per_model
        yield self._request_seconds()

    def _request_seconds(self) -> Metric:
        labels, bounds = ["route", "status"], [*map(str, BUCKETS[:-1]), "+Inf"]
        family = HistogramMetricFamily("yails_request_seconds", "Time to answer", labels=labels)
        for (route, status), timings in list(self._timings.items()):
            buckets = list(zip(bounds, accumulate(timings.counts), strict=True))
            family.add_metric([route, str(status)], buckets, timings.seconds)
        return family


health_router = APIRouter(tags=["monitoring"])
router = APIRouter(tags=["monitoring"])


@health_router.get("/healthz")
async def healthz(caller: Called) -> Health:
    """The process is alive."""
    return {"status": "ok", "store": "up" if caller.service.database.is_up else "down"}


@health_router.get("/readyz")
async def readyz(caller: Called) -> Health:
    """Kernels and models are loaded. It stays ready without its store, since queries go on."""
    if not caller.service.ready.is_set():
        raise UnavailableError("kernels and models are still loading")
    return await healthz(caller)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Prometheus metrics of this process and of the models that it has loaded."""
    return Response(await request.scope["monitor"].report(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
