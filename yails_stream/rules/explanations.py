"""An answer with the reasons for it, and the rules behind it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from yails_stream.data.values import Features, Label, flatten
from yails_stream.rules.conditions import Condition
from yails_stream.rules.literals import format_value
from yails_stream.rules.reasons import Reason, odds_of, of_deciding_rule
from yails_stream.rules.rule import Rule, Source

PRINTED = 10  # reasons, and rules


@dataclass(frozen=True, slots=True)
class Contribution:
    """One rule's part in an answer.

    `points` are the log-odds that it added for the answer over the likeliest other class, or None
    if it decided outright. `share` is that as a fraction of all the shown rules' points.
    """

    rule: Rule
    matching_score: float
    share: float
    met: tuple[Condition, ...]
    failed: tuple[Condition, ...]
    unknown: tuple[Condition, ...]
    points: float | None = None

    @classmethod
    def of(
        cls,
        rule: Rule,
        x: Features,
        matching_score: float,
        share: float,
        points: float | None = None,
    ) -> Contribution:
        x = flatten(x)
        outcomes = [(condition, condition.holds(x)) for condition in rule.conditions]
        met, failed, unknown = (
            tuple(condition for condition, outcome in outcomes if outcome is wanted)
            for wanted in (True, False, None)
        )
        return cls(rule, matching_score, share, met, failed, unknown, points)

    def __str__(self) -> str:
        line = f"{self.share:+7.1%}  #{self.rule.id} {self.rule.summary}"
        if not self.failed and not self.unknown:
            return line
        notes = [f"{condition.summary} failed" for condition in self.failed]
        notes += [f"{condition.summary} unknown" for condition in self.unknown]
        return f"{line}  (match {self.matching_score:.0%}: {'; '.join(notes)})"


def contributions_of(parts: Iterable[tuple[Rule, float, float]], x: Features) -> list[Contribution]:
    """Order some rules, each given with its matching score and the points that it added."""
    ordered = sorted(parts, key=lambda part: -part[2])
    total = sum(abs(points) for _, _, points in ordered)
    return [
        Contribution.of(rule, x, score, points / total if total else 1 / len(ordered), points)
        for rule, score, points in ordered
    ]


def points_for(rule: Rule, target: Label, rival: Label) -> float:
    """Return what a scorecard's rule adds to the log-odds of one class over another."""
    return (rule.points or 0.0) * (bool(rule.label == target) - bool(rule.label == rival))


class Deferred(Sequence[Contribution]):
    """Contributions that are made when first read. They take far longer than the rest."""

    def __init__(self, make: Callable[[], list[Contribution]]) -> None:
        self._make = make

    @cached_property
    def _made(self) -> tuple[Contribution, ...]:
        return tuple(self._make())

    def __getitem__(self, index: Any) -> Any:
        return self._made[index]

    def __len__(self) -> int:
        return len(self._made)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._made == tuple(other)

    def __repr__(self) -> str:
        return repr(self._made)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._made,)


@dataclass(frozen=True, slots=True)
class Explanation:
    """An answer, with its reasons and its rules.

    `base` and the points of all the `reasons` add up to the log of the probability of `target` over
    that of `rival`. The strongest reason comes first. `rule` added most for the answer, and
    `contributions` are the matching rules of its tier. `withheld` is the share of their points that
    came from values too rare to be shown.
    """

    label: Label | None
    probabilities: dict[Label, float]
    source: Source
    rule: Rule | None
    contributions: Sequence[Contribution]
    withheld: float = 0.0
    target: Label | None = None
    rival: Label | None = None
    base: float = 0.0
    reasons: tuple[Reason, ...] = ()

    @classmethod
    def outright(
        cls,
        answer: tuple[Label | None, dict[Label, float], Source],
        rule: Rule | None,
        x: Features,
        label: Label | None,
        matching_score: float = 1.0,
    ) -> Explanation:
        """Explain an answer that one rule gave, or none. All of its log-odds are in the base."""
        if answer[0] is None:
            return cls(*answer, None, ())
        odds = odds_of(answer[1], label, answer[0])
        if rule is None:
            return cls(*answer, None, (), 0.0, *odds)
        contribution = Contribution.of(rule, x, matching_score, 1.0)
        return cls(*answer, rule, (contribution,), 0.0, *odds, tuple(of_deciding_rule(rule, x)))

    def __str__(self) -> str:
        if self.label is None:
            return "No answer: nothing has been learned yet."
        answer = f"{format_value(self.label)} ({self.probabilities[self.label]:.1%})"
        source = "an expert" if self.source == "expert" else f"the {self.source}"
        if self.rule is None:
            lines = [f"{answer}, from the class frequencies: no rule matches."]
        elif self.contributions and self.contributions[0].points is not None:
            lines = [f"{answer}, from {source}."]
        else:
            lines = [f"{answer}, from {source}: #{self.rule.id} {self.rule.summary}"]
        if any(reason.points for reason in self.reasons):
            lines += self._lines_of_reasons()
        lines += map(str, self.contributions[:PRINTED])
        if len(self.contributions) > PRINTED:
            lines.append(f"{'':7}  and {len(self.contributions) - PRINTED} more rules")
        if self.withheld:
            lines.append(f"{self.withheld:7.1%}  from values too rare to be shown")
        return "\n".join(lines)

    def _lines_of_reasons(self) -> list[str]:
        terms = [(self.base, "the base")]
        terms += [(reason.points, reason.text) for reason in self.reasons[:PRINTED]]
        if rest := self.reasons[PRINTED:]:
            terms.append((sum(reason.points for reason in rest), f"{len(rest)} more reasons"))
        heading = f"Points for {format_value(self.target)} over {format_value(self.rival)}:"
        lines = [heading, *(f"{points:+7.2f}  {text}" for points, text in terms)]
        return [*lines, "Rules:"] if self.contributions else lines
