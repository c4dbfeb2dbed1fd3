"""Add up points in whole numbers, so that any order of adding, here or in SQL, gives one total."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.frames import Indices
from yails_stream.data.values import Label
from yails_stream.rules.literals import format_value
from yails_stream.rules.rule import Rule

TICKS_PER_POINT = 10**9
MOST_POINTS = 1e9  # of one class, so that the gap between two scores fits in 64 bits
_NEVER = -(2**62)  # in place of the log of a cost of 0

Scores = NDArray[np.int64]  # in ticks, by class and row


class Term(NamedTuple):
    column: int
    ticks: int


class Sum:
    """A class's score is its base plus the points of its rules that a row meets."""

    def __init__(
        self, rules: Sequence[Rule], base: Mapping[Label, float], costs: Mapping[Label, float]
    ) -> None:
        _check_points(rules, base)
        columns = {label: column for column, label in enumerate(base)}
        self.base = [_ticks(points) for points in base.values()]
        #: By the position of each rule that has points.
        self.terms = {
            position: Term(columns[rule.label], _ticks(rule.points))
            for position, rule in enumerate(rules)
            if rule.points is not None
        }
        class_costs = [costs.get(label, 1.0) for label in base]
        #: The log of the cost of each class that can be the answer, by its column.
        self.log_costs = {
            column: _ticks(math.log(cost)) for column, cost in enumerate(class_costs) if cost > 0
        } or {0: 0}
        self._log_costs = [self.log_costs.get(column, _NEVER) for column in range(len(base))]

    def scores_one(self, positions: Iterable[int]) -> list[int]:
        """Return the scores of a row that meets these rules."""
        scores = self.base.copy()
        for position in positions:
            column, ticks = self.terms[position]
            scores[column] += ticks
        return scores

    def base_scores(self, n_rows: int) -> Scores:
        return np.array(self.base, np.int64)[:, None].repeat(n_rows, axis=1)

    def answer_one(self, scores: list[int]) -> int:
        """Return the column with the highest probability times cost, and the first of equals."""
        weighed = list(map(operator.add, scores, self._log_costs))
        return weighed.index(max(weighed))

    def answer_many(self, scores: Scores) -> Indices:
        return np.asarray((scores + np.array(self._log_costs)[:, None]).argmax(axis=0))


def softmax_one(scores: list[int]) -> list[float]:
    """Give the very bits that `softmax_many` does, which `math.exp` and `sum` might not."""
    highest = max(scores)
    odds = np.exp([(score - highest) / TICKS_PER_POINT for score in scores]).tolist()
    total = reduce(operator.add, odds)
    return [each / total for each in odds]


def softmax_many(scores: Scores) -> NDArray[np.float64]:
    """Return the probabilities by row and class."""
    odds = (scores - scores.max(axis=0)) / TICKS_PER_POINT
    np.exp(odds, out=odds)
    odds /= reduce(operator.add, odds)
    return np.asarray(odds.T)


def is_between(number: object, lowest: float, highest: float) -> bool:
    """Tell whether this is a number in the range. Text, a boolean and NaN are not."""
    if isinstance(number, bool) or not isinstance(number, numbers.Real):
        return False
    return lowest <= float(number) <= highest


def _ticks(points: float) -> int:
    return round(float(points) * TICKS_PER_POINT)


def _check_points(rules: Sequence[Rule], base: Mapping[Label, float]) -> None:
    totals = dict.fromkeys(base, 0.0)
    of_rules = [(rule.label, rule.points) for rule in rules if rule.points is not None]
    for label, points in [*base.items(), *of_rules]:
        room = MOST_POINTS - totals[label]
        if not is_between(points, -room, room):
            raise ValueError(
                f"the points of {format_value(label)} must be numbers whose sizes add up to"
                f" at most {MOST_POINTS:,.0f}; one is {points!r}"
            )
        totals[label] += abs(points)
