"""The shape of the expression: the rules that decide, or else the sum of points."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from yails_stream.data.values import Label
from yails_stream.rules.literals import format_value
from yails_stream.rules.rule import Rule
from yails_stream.rules.scores import TICKS_PER_POINT, Sum
from yails_stream.rules.sql.duckdb import DuckDBWriter
from yails_stream.rules.sql.postgres import PostgresWriter
from yails_stream.rules.sql.spark import SparkWriter
from yails_stream.rules.sql.sqlite import SQLiteWriter
from yails_stream.rules.sql.writer import Writer, grouped

_WRITERS: Mapping[str, Callable[[Sequence[Rule]], Writer]] = {
    "sqlite": SQLiteWriter,
    "postgres": PostgresWriter,
    "duckdb": DuckDBWriter,
    "spark": SparkWriter,
}
_MOST_LOG_ODDS = 600  # PostgreSQL's exp() fails where a double would overflow or underflow


class Query:
    """Writes one expression, so each is used once."""

    def __init__(self, dialect: str, rules: Sequence[Rule], total: Sum) -> None:
        name = str(dialect).lower().replace("postgresql", "postgres")
        if name not in _WRITERS:
            known = ", ".join(_WRITERS)
            raise ValueError(f"{dialect!r} is not an SQL dialect on offer; choose from {known}")
        self._writer, self._rules, self._sum = _WRITERS[name](rules), rules, total
        # The coarsest power of ten that keeps all points whole, so that 2.31 reads as 231.
        ticks = [*total.base, *(term.ticks for term in total.terms.values())]
        self._unit = TICKS_PER_POINT
        while math.gcd(*ticks) % self._unit:
            self._unit //= 10
        self._per_point = TICKS_PER_POINT // self._unit

    def label(self, classes: Sequence[Label], answers: Sequence[int]) -> str:
        """`answers` has the class's column for each rule, and last for no rule."""
        if not classes:
            return "NULL"
        labels = self._labels(classes)
        results = [labels[column] for column in answers]
        if self._sum.terms:
            results[-1] = self._with_scores(classes, lambda scores: self._best(scores, labels))
        return self._decide(results)

    def probability(self, classes: Sequence[Label], column: int, chances: Sequence[float]) -> str:
        """`chances` has the class's probability for each rule, and last for no rule."""
        results = [self._writer.number(chance) for chance in chances]
        if self._sum.terms:
            results[-1] = self._with_scores(classes, lambda scores: self._softmax(scores, column))
        return self._writer.double(self._decide(results))

    def _decide(self, results: Sequence[str]) -> str:
        writer = self._writer
        branches = [
            f"  WHEN {writer.rule(rule)} THEN {result}"
            for rule, result in zip(self._rules, results[:-1], strict=True)
            if rule.points is None
        ]
        case = "\n".join(["CASE", *branches, f"  ELSE {results[-1]}", "END"])
        return writer.with_readings(case if branches else results[-1])

    def _with_scores(self, classes: Sequence[Label], use: Callable[[list[str]], str]) -> str:
        writer = self._writer
        terms = [[str(ticks // self._unit)] for ticks in self._sum.base]
        for position, (column, ticks) in self._sum.terms.items():
            test = writer.rule(self._rules[position])
            terms[column].append(f"CASE WHEN {test} THEN {ticks // self._unit} ELSE 0 END")
        scores = {
            writer.name(column, format_value(label)): grouped(terms[column], _add_in_64_bits)
            for column, label in enumerate(classes)
        }
        result = use([f"_scores.{name}" for name in scores])
        note = f"/* a score of {self._per_point} is one point of log-odds */"
        return writer.let("_scores", scores, f"{note} {result}")

    def _best(self, scores: Sequence[str], labels: Sequence[str]) -> str:
        log_costs = self._sum.log_costs
        weighed = {column: scores[column] for column in log_costs}
        if any(log_costs.values()):
            weighed = {
                c: f"{score} * {self._unit} + {log_costs[c]}" for c, score in weighed.items()
            }
        highest = grouped(list(weighed.values()), self._writer.greatest)
        branches = (f"  WHEN {score} THEN {labels[column]}" for column, score in weighed.items())
        case = "\n".join(["CASE _highest.score", *branches, "END"])
        return self._writer.let("_highest", {"score": highest}, case)  # or each WHEN gets a copy

    def _softmax(self, scores: Sequence[str], column: int) -> str:
        writer = self._writer
        odds = ["1"]
        for other in (*scores[:column], *scores[column + 1 :]):
            lead = writer.double(f"{other} - {scores[column]}")
            odds.append(f"exp({writer.clamped(f'{lead} / {self._per_point}', _MOST_LOG_ODDS)})")
        return f"1 / {grouped(odds, _add)}"

    def _labels(self, classes: Sequence[Label]) -> list[str]:
        """A CASE has one type, so labels of several kinds, and tuples, become text."""
        kinds = {type(label) for label in classes}
        if tuple in kinds or (len(kinds) > 1 and kinds != {int, float}):
            classes = [c if isinstance(c, str) else format_value(c) for c in classes]
        return [self._writer.literal(label) for label in classes]


def _add(terms: Sequence[str]) -> str:
    return "(" + "\n    + ".join(terms) + ")"


def _add_in_64_bits(terms: Sequence[str]) -> str:
    return _add([f"CAST({terms[0]} AS BIGINT)", *terms[1:]])
