"""Rules, and the explanations made of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from yails_stream.data.values import Features, Label, flatten
from yails_stream.rules.conditions import Condition
from yails_stream.rules.literals import format_value

Source = Literal["foreground", "background", "prior", "expert"]


def format_rule(conditions: Iterable[Condition | str], label: Label) -> str:
    return f"IF {' AND '.join(map(str, conditions))} THEN {format_value(label)}"


@dataclass(frozen=True, slots=True)
class Rule:
    """A conjunction of conditions that concludes one class, as it stood when it was read.

    `support` counts the remembered examples that it matches, `consistency` is the share of those
    that have its label, and `utility` the share that no other foreground rule covers. `lift`
    is how many times commoner the label is among its matches than overall. An `id` and a `version`
    always mean one wording; `n_matched` and `n_right` count the examples learned since it was made.
    """

    id: int
    conditions: tuple[Condition, ...]
    label: Label
    quality: float
    consistency: float
    support: int
    utility: float
    version: int = 1
    lift: float = 1.0
    n_matched: int = 0
    n_right: int = 0
    expert: bool = False

    def matches(self, x: Features) -> bool:
        """Return whether `x` is known to meet every condition."""
        x = flatten(x)
        return all(condition.holds(x) for condition in self.conditions)

    @property
    def summary(self) -> str:
        """The printed form with long lists cut short, for display only."""
        return format_rule((condition.summary for condition in self.conditions), self.label)

    def __str__(self) -> str:
        return format_rule(self.conditions, self.label)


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


@dataclass(frozen=True, slots=True)
class Explanation:
    """An answer with the rules behind it, largest share first.

    `withheld` is the share of the points that came from values too rare to be shown.
    """

    label: Label | None
    probabilities: dict[Label, float]
    source: Source
    rule: Rule | None
    contributions: tuple[Contribution, ...]
    withheld: float = 0.0

    def __str__(self) -> str:
        if self.label is None:
            return "No answer: nothing has been learned yet."
        answer = f"{format_value(self.label)} ({self.probabilities[self.label]:.1%})"
        if self.rule is None:
            return f"{answer}, from the class frequencies: no rule matches."
        source = "an expert" if self.source == "expert" else f"the {self.source}"
        heading = f"{answer}, from {source}: #{self.rule.id} {self.rule.summary}"
        lines = [heading, *map(str, self.contributions)]
        if self.withheld:
            lines.append(f"{self.withheld:7.1%}  from values too rare to be shown")
        return "\n".join(lines)
