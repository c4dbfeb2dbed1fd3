"""A rule, as people read it."""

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

    `support` counts the examples that it was judged on and matches, and `consistency` is the share
    of those that have its label. `lift` is how many times commoner the label is among them than
    overall. An `id` and a `version` always mean one wording; `n_matched` and `n_right` count the
    examples learned since it was made.
    `points` are the log-odds that it adds to its label, or None if it decides outright. A
    `pinned` rule keeps its wording, and one that is `asleep` does nothing until a ban is lifted.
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
    points: float | None = None
    pinned: bool = False
    asleep: bool = False
    note: str | None = None
    author: str | None = None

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
