"""A frozen model: an ordered list of rules with a default, which predicts on its own."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from yails_stream.data.frames import NO_LABEL, Frame, Indices, Series
from yails_stream.data.values import Features, Label, flatten
from yails_stream.errors import ModelFileError
from yails_stream.rules.batches import match_frame
from yails_stream.rules.json_form import label_from_json, rule_from_json, rule_to_json
from yails_stream.rules.literals import format_value
from yails_stream.rules.parsing import parse_rule
from yails_stream.rules.rule import Rule

JSON_FORMAT = 1


class RuleSet:
    """The first rule that a row meets decides, or else the default.

    An unknown or absent value meets only `is unknown`. The answer is the class with the highest
    probability times cost, so a rule that only raises a rare class's chance may answer with
    another. An expert's rule always gives its own label.

    Parameters
    ----------
    rules
        In the order in which they decide.
    classes
        The labels, in the order of the probabilities.
    probabilities
        One row for each rule, and a last one for the default.
    costs
        The cost of missing each class, 1 if not named.
    """

    def __init__(
        self,
        rules: Iterable[Rule],
        classes: Iterable[Label],
        probabilities: ArrayLike,
        costs: Mapping[Label, float] | None = None,
    ) -> None:
        self.rules = list(rules)
        self.classes = list(classes)
        self.probabilities = np.array(probabilities, float)
        self.costs = {label: float(cost) for label, cost in (costs or {}).items()}
        self._check()
        self._answers = self._choose_answers()
        #: The answer of each rule, and last the default's.
        self.labels = [self.classes[i] if self.classes else None for i in self._answers.tolist()]

    @property
    def default_label(self) -> Label | None:
        """The answer when no rule matches. None if nothing had been learned."""
        return self.labels[-1]

    def match_one(self, x: Features) -> int:
        """Return the position of the rule that decides, or `len(rules)` for the default."""
        x = flatten(x)
        for position, rule in enumerate(self.rules):
            for condition in rule.conditions:
                if not condition.holds(x):
                    break
            else:
                return position
        return len(self.rules)

    def predict_one(self, x: Features) -> Label | None:
        return self.labels[self.match_one(x)]

    def predict_proba_one(self, x: Features) -> dict[Label, float]:
        row = self.probabilities[self.match_one(x)]
        return dict(zip(self.classes, row.tolist(), strict=True))

    def match_many(self, X: Frame) -> Indices:
        """Return `match_one` of every row, as a NumPy array."""
        return match_frame(self.rules, X)[1]

    def predict_many(self, X: Frame) -> Series:
        table, matches = match_frame(self.rules, X)
        return table.label_series(self.classes, self._answers[matches])

    def predict_proba_many(self, X: Frame) -> Frame:
        table, matches = match_frame(self.rules, X)
        return table.probability_frame(self.classes, self.probabilities[matches])

    def to_sql(self, dialect: str = "sqlite", *, probability_of: Label | None = None) -> str:
        """Return one SQL expression that gives the label, or one class's probability."""
        from yails_stream.rules import sql  # sqlglot is slow to import

        if probability_of is None:
            return sql.first_match(self.rules, self.labels, dialect)
        if probability_of not in self.classes:
            classes = ", ".join(map(format_value, self.classes[:20]))
            raise ValueError(f"{format_value(probability_of)} is not one of the classes: {classes}")
        column = self.probabilities[:, self.classes.index(probability_of)]
        return sql.first_match(self.rules, column.tolist(), dialect)

    def to_json(self) -> str:
        saved = {
            "format": JSON_FORMAT,
            "classes": self.classes,
            "costs": [{"label": label, "cost": cost} for label, cost in self.costs.items()],
            "rules": [
                {**rule_to_json(rule), **self._outcome(position)}
                for position, rule in enumerate(self.rules)
            ],
            "default": self._outcome(len(self.rules)),
        }
        return json.dumps(saved)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read what `to_json` wrote, or raise a `ModelFileError`."""
        try:
            saved = json.loads(text)
            if saved["format"] != JSON_FORMAT:
                raise ValueError(f"its format is {saved['format']!r}, not {JSON_FORMAT}")
            return cls(
                map(_read_rule, saved["rules"]),
                map(label_from_json, saved["classes"]),
                [entry["probabilities"] for entry in (*saved["rules"], saved["default"])],
                {label_from_json(entry["label"]): entry["cost"] for entry in saved["costs"]},
            )
        except KeyError as error:
            raise ModelFileError(f"not a rule set: {error} is missing") from None
        except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
            raise ModelFileError(f"not a rule set: {error}") from None

    def __len__(self) -> int:
        return len(self.rules)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleSet) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"<RuleSet of {len(self.rules)} rules and {len(self.classes)} classes>"

    def __str__(self) -> str:
        if not self.classes:
            return "No rules: nothing has been learned yet."
        lines = [f"{rule}  {self._note(i, rule.label)}" for i, rule in enumerate(self.rules)]
        default = self.default_label
        return "\n".join([*lines, f"ELSE {format_value(default)}  {self._note(-1, default)}"])

    def _note(self, position: int, label: Label) -> str:
        notes = [f"{self.probabilities[position, self.classes.index(label)]:.1%}"]
        if position >= 0 and self.rules[position].expert:
            notes.append("expert")
        if self.labels[position] != label:
            notes.append(f"answers {format_value(self.labels[position])}")
        return f"[{'; '.join(notes)}]"

    def _outcome(self, position: int) -> dict[str, Any]:
        probabilities = self.probabilities[position].tolist()
        return {"answer": self.labels[position], "probabilities": probabilities}

    def _check(self) -> None:
        if self.probabilities.shape != (len(self.rules) + 1, len(self.classes)):
            raise ValueError(
                "probabilities needs a column per class, and a row per rule and default"
            )
        if not np.all((self.probabilities >= 0) & (self.probabilities <= 1)):
            raise ValueError("a probability must be from 0 to 1")
        if not all(0 <= cost < np.inf for cost in self.costs.values()):
            raise ValueError("a cost must be finite and not negative")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is repeated")
        for rule in self.rules:
            if rule.label not in self.classes:
                raise ValueError(f"the label of rule {rule.id} is not one of the classes")

    def _choose_answers(self) -> Indices:
        if not self.classes:
            return np.array([NO_LABEL])
        costs = [self.costs.get(label, 1.0) for label in self.classes]
        answers: Indices = np.argmax(self.probabilities * costs, axis=1)
        for position, rule in enumerate(self.rules):
            if rule.expert:
                answers[position] = self.classes.index(rule.label)
        return answers


def _read_rule(saved: Mapping[str, Any]) -> Rule:
    """A reviewer reads the text, so it must be what runs."""
    rule, text = rule_from_json(saved), saved["text"]
    if text != str(rule) and parse_rule(text) != (rule.conditions, rule.label):
        raise ValueError(f"the text of rule {rule.id} does not say what its other fields do")
    return rule
