"""A stream with a rare class and many ids: card payments, about 2% of them fraud."""

import heapq
import random
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from yails_service.schemas.models import ProfileOptions

MERCHANTS = tuple(f"shop-{number:03}" for number in range(400))
BREACHED = ("shop-042", "shop-117", "shop-256", "shop-309")

N_CARDS = 20_000
PAYMENTS_PER_DAY = 1000
SHARE_OF_BURSTS = 0.003
PROFILES: ProfileOptions = {
    "time": "ts",
    "entities": ["card"],
    "amounts": ["amount"],
    "label_delay": "1d",
}


@dataclass(frozen=True)
class Payment:
    amount: float
    merchant: str
    channel: str
    country: str
    card_age_days: int
    hour: int


def _chance_of_fraud(payment: Payment) -> float:
    if payment.merchant in BREACHED:
        return 0.85
    if payment.channel == "online" and payment.country == "abroad" and payment.amount > 150:
        return 0.6
    if payment.card_age_days <= 60 and payment.hour <= 5:
        return 0.3
    return 0.002


def _draw(chance: random.Random) -> Payment:
    return Payment(
        amount=round(chance.lognormvariate(3.8, 1.1), 2),
        merchant=chance.choice(MERCHANTS),
        channel=chance.choices(("chip", "online", "phone"), (5, 4, 1))[0],
        country=chance.choices(("home", "abroad"), (4, 1))[0],
        card_age_days=chance.randint(1, 1000),
        hour=chance.randint(0, 23),
    )


def payment_stream(seed: int = 0) -> Iterator[tuple[dict[str, Any], str]]:
    """Endless (features, label) pairs, in which each row shows its own risk."""
    chance = random.Random(seed)
    while True:
        payment = _draw(chance)
        yield asdict(payment), "fraud" if chance.random() < _chance_of_fraud(payment) else "ok"


def payment_log(seed: int = 0) -> Iterator[tuple[dict[str, Any], str]]:
    """The same as a raw log, with a time and a card. One more risk shows in no one row: a card
    that has paid twice already within the hour.
    """
    chance = random.Random(seed)
    latest: dict[int, deque[datetime]] = defaultdict(lambda: deque(maxlen=2))
    for time, card in _uses(chance):
        payment = replace(_draw(chance), hour=time.hour)
        is_burst = len(latest[card]) == 2 and time - latest[card][0] < timedelta(hours=1)
        latest[card].append(time)
        risk = 0.8 if is_burst else _chance_of_fraud(payment)
        features = {"ts": f"{time:%Y-%m-%dT%H:%M:%SZ}", "card": f"card-{card:05}"} | asdict(payment)
        del features["hour"]
        yield features, "fraud" if chance.random() < risk else "ok"


def _uses(chance: random.Random) -> Iterator[tuple[datetime, int]]:
    """When which card pays, in order of time."""
    now, coming = datetime(2026, 1, 1, tzinfo=UTC), list[tuple[datetime, int]]()
    while True:
        now += timedelta(seconds=round(chance.expovariate(PAYMENTS_PER_DAY / 86_400)))
        card, time = chance.randrange(N_CARDS), now
        for _ in range(5 if chance.random() < SHARE_OF_BURSTS else 1):
            heapq.heappush(coming, (time, card))
            time += timedelta(seconds=chance.randint(20, 600))
        while coming and coming[0][0] <= now:
            yield heapq.heappop(coming)
