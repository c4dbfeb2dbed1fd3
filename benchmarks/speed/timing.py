"""What the parts of the speed benchmark share."""

import timeit
from collections.abc import Callable, Iterable
from typing import Any

from benchmarks.datasets import Dataset, Row


def seconds(work: Callable[[], object], repeat: int = 5) -> float:
    """The quickest of a few runs, on the wall clock, so that using several cores counts."""
    return min(timeit.repeat(work, repeat=repeat, number=1))


def call_on_each(method: Callable[[Row], object], rows: Iterable[Row]) -> None:
    for x in rows:
        method(x)


def seconds_per_call(method: Callable[[Row], object], rows: list[Row]) -> float:
    return seconds(lambda: call_on_each(method, rows)) / len(rows)


def trained(model: Any, stream: Dataset) -> Any:
    for x, y in stream:
        model.learn_one(x, y)
    return model


def duration(time: float) -> str:
    """Seconds in the unit that suits them, to three digits."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if time >= 0.9995 * size:
            return f"{time / size:.3g} {unit}"
    return f"{time / 1e-6:.3g} µs"


def megabytes(model: Any) -> float:
    return float(model.memory_used / 1e6)
