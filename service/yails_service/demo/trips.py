"""A drifting stream: how people get to work, in a town whose habits change."""

import random
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import cycle
from typing import Any

TRIPS_PER_HABIT = 6000
NOISE = 0.02  # share of trips made some other way, on a whim
UNKNOWN = 0.02  # share of trips with no temperature


@dataclass(frozen=True)
class Trip:
    distance_km: float
    weather: str
    temperature: int
    luggage: str
    hour: int


def _usual(trip: Trip) -> str:
    if trip.luggage == "heavy":
        return "car"
    if trip.distance_km <= 2:
        return "walk"
    if trip.weather == "rain" or trip.temperature <= 5 or trip.distance_km > 9:
        return "bus"
    return "bike"


def _bus_strike(trip: Trip) -> str:
    usual = _usual(trip)
    if usual != "bus":
        return usual
    return "walk" if trip.distance_km <= 4 else "car"


def _rush_hour_toll(trip: Trip) -> str:
    if trip.distance_km <= 2:
        return "walk"
    if trip.hour > 9:
        return "car"
    return "bus" if trip.weather == "rain" or trip.luggage == "heavy" else "bike"


HABITS: tuple[Callable[[Trip], str], ...] = (_usual, _bus_strike, _rush_hour_toll)


def drifting_stream(seed: int = 0) -> Iterator[tuple[dict[str, Any], str]]:
    """Endless (features, label) pairs. Each habit holds for a while, and the next takes over."""
    chance = random.Random(seed)
    for habit in cycle(HABITS):
        for _ in range(TRIPS_PER_HABIT):
            trip = Trip(
                distance_km=round(chance.triangular(0.2, 14, 0.2), 1),
                weather=chance.choice(("sun", "cloud", "rain")),
                temperature=round(chance.triangular(-5, 32)),
                luggage=chance.choices(("none", "light", "heavy"), (5, 3, 2))[0],
                hour=chance.randint(6, 12),
            )
            features = asdict(trip)
            if chance.random() < UNKNOWN:
                features["temperature"] = None
            whim = chance.random() < NOISE
            yield features, chance.choice(("walk", "bike", "bus", "car")) if whim else habit(trip)
