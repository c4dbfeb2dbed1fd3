"""Answers beside their true labels, as arrays. Classes are numbered by the scoreboard."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

NO_CLASS = -1

Codes = NDArray[np.int32]
Counts = NDArray[np.int64]
Odds = NDArray[np.float32]


class Rows(NamedTuple):
    truths: Codes
    answers: Codes  # `NO_CLASS` where there was none
    by_foreground: NDArray[np.bool_]
    has_odds: NDArray[np.bool_]  # false where only the label that was answered is known
    odds: Odds  # rows by classes; those of classes beyond the last column are 0

    @property
    def n(self) -> int:
        return len(self.truths)

    def part(self, start: int, stop: int | None = None) -> "Rows":
        columns: list[Any] = [column[start:stop] for column in self]
        return Rows(*columns)


NO_ROWS = Rows(
    np.zeros(0, np.int32),
    np.zeros(0, np.int32),
    np.zeros(0, np.bool_),
    np.zeros(0, np.bool_),
    np.zeros((0, 0), np.float32),
)


def join(parts: Sequence[Rows]) -> Rows:
    width = max(part.odds.shape[1] for part in parts)
    widened = (part._replace(odds=padded(part.odds, width)) for part in parts)
    return Rows(*map(np.concatenate, zip(*widened, strict=True)))


def padded(array: NDArray[Any], width: int) -> NDArray[Any]:
    """With zeros for the classes that have come since."""
    if array.shape[-1] >= width:
        return array
    wider = np.zeros((*array.shape[:-1], width), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


def plus_counts(counts: Counts, codes: Codes) -> Counts:
    """`counts`, with one more for each of the codes."""
    more = np.bincount(codes, minlength=len(counts))
    total: Counts = padded(counts, len(more)) + more
    return total


def moved_count(counts: Counts, old: int, new: int) -> Counts:
    moved = plus_counts(counts, np.array([new], np.int32))
    moved[old] -= 1
    return moved


def to_odds(probabilities: ArrayLike) -> Odds:
    """In 32 bits, odds tell probabilities apart near 1 as well as near 0."""
    p = np.clip(probabilities, 0.0, 1.0)
    odds: Odds = (p / np.maximum(1 - p, 2.0**-60)).astype(np.float32)
    return odds


def to_probabilities(odds: Odds) -> NDArray[np.float64]:
    exact = odds.astype(np.float64)
    return exact / (1 + exact)
