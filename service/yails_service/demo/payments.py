"""A stream with a rare class and many ids: card payments, about 2% of them fraud."""

import random
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

MERCHANTS = tuple(f"shop-{number:03}" for number in range(400))
BREACHED = ("shop-042", "shop-117", "shop-256", "shop-309")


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


def payment_stream(seed: int = 0) -> Iterator[tuple[dict[str, Any], str]]:
    """Endless (features, label) pairs."""
    chance = random.Random(seed)
    while True:
        payment = Payment(
            amount=round(chance.lognormvariate(3.8, 1.1), 2),
            merchant=chance.choice(MERCHANTS),
            channel=chance.choices(("chip", "online", "phone"), (5, 4, 1))[0],
            country=chance.choices(("home", "abroad"), (4, 1))[0],
            card_age_days=chance.randint(1, 1000),
            hour=chance.randint(0, 23),
        )
        yield asdict(payment), "fraud" if chance.random() < _chance_of_fraud(payment) else "ok"
