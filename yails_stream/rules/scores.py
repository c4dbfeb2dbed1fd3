"""Add up points in whole numbers, so that any order of adding, here or in SQL, gives one total."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.frames import NO_LABEL, Indices
from yails_stream.data.values import Label
from yails_stream.rules.literals import format_value
from yails_stream.rules.rule import Rule

TICKS_PER_POINT = 10**9
MOST_POINTS = 1e9  # of one class, so that the gap between two scores fits in 64 bits

Scores = NDArray[np.int64]  # in ticks, with a class for each place of the last axis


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
        self.base: Scores = np.array([_ticks(points) for points in base.values()], np.int64)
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
        self._columns = np.array(list(self.log_costs))
        self._log_costs = np.array(list(self.log_costs.values()))

    def scores(self, positions: Iterable[int]) -> Scores:
        """Return the scores of a row that meets these rules."""
        scores = self.base.copy()
        for position in positions:
            column, ticks = self.terms[position]
            scores[column] += ticks
        return scores

    def answers(self, scores: Scores) -> Indices:
        """Return the column with the highest probability times cost, and the first of equals."""
        if not len(self.base):
            return np.full(scores.shape[:-1], NO_LABEL)
        weighed = scores.take(self._columns, axis=-1) + self._log_costs
        return np.asarray(self._columns[weighed.argmax(axis=-1)])


def softmax(scores: Scores) -> NDArray[np.float64]:
    if not scores.size:
        return np.zeros(scores.shape)
    odds = np.exp((scores - scores.max(axis=-1, keepdims=True)) / TICKS_PER_POINT)
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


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
