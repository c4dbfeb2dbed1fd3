"""`yails serve --demo`: models that learn from made-up streams, for the dashboard to show."""

import asyncio
from collections import deque
from contextlib import suppress
from itertools import count, islice

from yails_service.core.service import DEFAULT_MODEL, Service
from yails_service.demo.payments import PROFILES, payment_log
from yails_service.demo.trips import TRIPS_PER_HABIT, drifting_stream
from yails_service.errors import ServiceError
from yails_service.schemas.traffic import Event, LateLabel, Query

PAYMENTS = "payments"
CHALLENGER = "payments-challenger"
CHALLENGER_COST = 5

TICK_SECONDS = 0.2
TRIPS_PER_TICK = 40
PAYMENTS_PER_TICK = 20
PAST_PAYMENTS = 30_000  # learned at the start, so that there are frauds to score
LABEL_DELAY = 1000  # payments, which is about the profiles' delay of a day

STORIES = {
    DEFAULT_MODEL: (
        f"Made-up trips to work arrive all the time. Every {TRIPS_PER_HABIT:,} trips the town's "
        "habits change: as usual, a bus strike, a rush-hour toll, and round again. Watch the rules "
        f"follow. For a rare class, choose the model “{PAYMENTS}” above."
    ),
    PAYMENTS: (
        "Made-up card payments, about 3% of them fraud: at four breached merchants, on large "
        "online payments abroad, on new cards at night, and in bursts on one card, which the "
        "model's profiles count. Each label comes "
        f"{LABEL_DELAY:,} payments late. Under Queue, look up the case “payment-1”."
    ),
    CHALLENGER: (
        f"It sees the same made-up payments as “{PAYMENTS}”, but takes a missed fraud to cost "
        f"{CHALLENGER_COST} times as much as a false alarm. Compare the two under Scores."
    ),
}


async def feed(service: Service) -> None:
    """Runs until it is cancelled. A stream whose model a visitor has deleted goes to waste."""
    await asyncio.gather(_feed_trips(service), _feed_payments(service))


async def _feed_trips(service: Service) -> None:
    trips = drifting_stream()
    while True:
        events: list[Event] = [
            {"features": x, "label": y} for x, y in islice(trips, TRIPS_PER_TICK)
        ]
        with suppress(ServiceError):
            await service.learn_batch(DEFAULT_MODEL, events)
        await asyncio.sleep(TICK_SECONDS)


async def _feed_payments(service: Service) -> None:
    """As a fraud team would: learn the past, then answer each payment and label it later."""
    payments = payment_log()
    past: list[Event] = [{"features": x, "label": y} for x, y in islice(payments, PAST_PAYMENTS)]
    with suppress(ServiceError):
        await service.models.create(PAYMENTS, {"profiles": PROFILES})
        costs = {"costs": {"fraud": CHALLENGER_COST}}
        await service.models.create(
            CHALLENGER, {"params": costs, "follows": PAYMENTS, "profiles": PROFILES}
        )
        await service.learn_batch(PAYMENTS, past)

    numbers = count(1)
    waiting: deque[LateLabel] = deque()
    while True:
        queries: list[Query] = []
        for features, label in islice(payments, PAYMENTS_PER_TICK):
            id = f"payment-{next(numbers)}"
            queries.append({"id": id, "features": features, "reasons": 3})
            waiting.append({"id": id, "label": label, "correct": True})  # a visitor may be first
        due = [waiting.popleft() for _ in range(len(waiting) - LABEL_DELAY)]
        with suppress(ServiceError):
            await service.predict_batch(PAYMENTS, queries, min_seq=None, may_write=True)
            await service.label_batch(PAYMENTS, due)
        await asyncio.sleep(TICK_SECONDS)
