"""A frozen model, which predicts on its own: rules that decide, or else a sum of points."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from yails_stream.data.frames import NO_LABEL, Frame, Indices, Series
from yails_stream.data.values import Features, Label, check_label, flatten
from yails_stream.errors import ModelFileError
from yails_stream.rules import printing, sql, validation
from yails_stream.rules.batches import Batch
from yails_stream.rules.differences import Differences, between
from yails_stream.rules.explanations import Deferred, Explanation, contributions_of, points_for
from yails_stream.rules.json_form import label_from_json, rule_from_json, rule_to_json
from yails_stream.rules.literals import format_value
from yails_stream.rules.matcher import Matcher
from yails_stream.rules.parsing import parse_rule
from yails_stream.rules.reasons import Reason, Term, check_n_reasons, odds_of, of_points
from yails_stream.rules.rule import Rule, Source
from yails_stream.rules.scores import (
    TICKS_PER_POINT,
    Scores,
    Sum,
    is_between,
    softmax_many,
    softmax_one,
)

LIST_FORMAT, SCORECARD_FORMAT = 1, 2
_LEAST_PROBABILITY = 1e-12  # keeps the base of an ordered list finite


class RuleSet:
    """The first rule without points that a row meets decides. Otherwise the points add up.

    The constructor makes an ordered list, in which no rule has points and the sum is a fixed
    default. `RuleSet.scorecard` makes the other kind.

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

    Attributes
    ----------
    probabilities, labels
        What a row gets that meets one rule and no other, for each rule, and last for no rule.
    base
        Each class's points before any rule adds to them.
    """

    #: For each rule of a scorecard, the share of examples that met each of its conditions.
    shares: list[tuple[float, ...]] | None = None
    #: A scorecard's rare class.
    rare: Label | None = None

    def __init__(
        self,
        rules: Iterable[Rule],
        classes: Iterable[Label],
        probabilities: ArrayLike,
        costs: Mapping[Label, float] | None = None,
    ) -> None:
        self._set_rules(rules, classes, costs, LIST_FORMAT)
        if any(rule.points is not None for rule in self.rules):
            raise ValueError("rules with points need RuleSet.scorecard")
        self.probabilities = np.array(probabilities, float)
        if self.probabilities.shape != (len(self.rules) + 1, len(self.classes)):
            raise ValueError(
                "probabilities needs a column per class, and a row per rule and default"
            )
        if not np.all((self.probabilities >= 0) & (self.probabilities <= 1)):
            raise ValueError("a probability must be from 0 to 1")
        self._set_base(np.log(self.probabilities[-1].clip(_LEAST_PROBABILITY)))
        weighed = self.probabilities * [self.costs.get(label, 1.0) for label in self.classes]
        answers = weighed.argmax(axis=1) if self.classes else np.array([NO_LABEL])
        self._set_answers(answers, [i for i, rule in enumerate(self.rules) if rule.expert])

    @classmethod
    def scorecard(
        cls,
        rules: Iterable[Rule],
        classes: Iterable[Label],
        base: Mapping[Label, float],
        costs: Mapping[Label, float] | None = None,
        *,
        shares: Iterable[Sequence[float]] | None = None,
        rare: Label | None = None,
    ) -> Self:
        """Make a rule set whose probabilities are the softmax of each class's points.

        `rules` has first those without points, which are certain of their label and decide in
        order, and then those with points. `base` has the starting points of every class.
        """
        self = cls.__new__(cls)
        self._set_rules(rules, classes, costs, SCORECARD_FORMAT)
        deciding = [i for i, rule in enumerate(self.rules) if rule.points is None]
        if deciding != list(range(len(deciding))):
            raise ValueError("the rules that decide must come before those with points")
        if set(base) != set(self.classes):
            raise ValueError("base needs points for each class, and for no other label")
        if rare is not None and rare not in self.classes:
            raise ValueError(f"the rare class {format_value(rare)} is not one of the classes")
        self._set_base([base[label] for label in self.classes])
        self.rules[len(deciding) :] = map(_with_plain_figures, self.rules[len(deciding) :])
        self.shares = None if shares is None else _checked_shares(shares, self.rules)
        self.rare = None if rare is None else self.classes[self._columns[rare]]

        if not self.classes:
            self.probabilities = np.zeros((1, 0))
            self._set_answers(np.array([NO_LABEL]), deciding)
            return self
        scores = self._sum.base_scores(len(self.rules) + 1)
        for position, (column, ticks) in self._sum.terms.items():
            scores[column, position] += ticks
        self.probabilities = softmax_many(scores)
        for position in deciding:
            self.probabilities[position] = [c == self.rules[position].label for c in self.classes]
        self._set_answers(self._sum.answer_many(scores), deciding)
        return self

    @property
    def default_label(self) -> Label | None:
        """The answer when no rule matches. None if nothing had been learned."""
        return self.labels[-1]

    def match_one(self, x: Features) -> int:
        """Return the position of the rule that decides outright, or else `len(rules)`."""
        met = self._matcher.rules_met(x)
        return met[0] if met and met[0] not in self._sum.terms else len(self.rules)

    def predict_one(self, x: Features) -> Label | None:
        return self._label(self._matcher.rules_met(x))

    def predict_proba_one(self, x: Features) -> dict[Label, float]:
        return self._distribution(self._matcher.rules_met(x))

    def match_many(self, X: Frame) -> Indices:
        """Return `match_one` of every row, as a NumPy array."""
        return self._outcomes(self._batch(X))[0]

    def predict_many(self, X: Frame) -> Series:
        batch = self._batch(X)
        positions, scores = self._outcomes(batch)
        answers = self._answers[positions]
        if self._sum.terms:
            answers = np.where(positions < len(self.rules), answers, self._sum.answer_many(scores))
        return batch.table.label_series(self.classes, answers)

    def predict_proba_many(self, X: Frame) -> Frame:
        batch = self._batch(X)
        positions, scores = self._outcomes(batch)
        if self._sum.terms:
            probabilities, decided = softmax_many(scores), positions < len(self.rules)
            probabilities[decided] = self.probabilities[positions[decided]]
        else:
            probabilities = self.probabilities[positions]
        return batch.table.probability_frame(self.classes, probabilities)

    def explain_one(self, x: Features, label: Label | None = None) -> Explanation:
        """Return the answer with its reasons: for a label, or the rare class, or the answer."""
        x = dict(flatten(x))  # the contributions read it later
        conditions = self._matcher.conditions_met(x)
        met = self._matcher.rules_within(conditions)
        rules = [self.rules[position] for position in met]
        answer, probabilities = self._label(met), self._distribution(met)
        label = self.rare if label is None else label
        source: Source = "foreground" if met else "prior"
        if not self._sum.terms or (rules and rules[0].points is None):
            rule = rules[0] if rules else None
            source = "expert" if rule and rule.expert else source
            return Explanation.outright((answer, probabilities, source), rule, x, label)

        runner_up = odds_of(probabilities, answer, answer).rival
        added = [(rule, 1.0, points_for(rule, answer, runner_up)) for rule in rules]
        # If none added anything for the answer, the strongest leads.
        leading = max(added, key=lambda each: (max(each[2], 0), each[0].points), default=[None])[0]
        parts = Deferred(lambda: contributions_of(added, x))
        target, rival, _ = odds_of(probabilities, label, answer)
        reasons = tuple(of_points(self._terms(conditions, target, rival), x))
        scores = self._sum.scores_one(met)
        log_odds = (scores[self._columns[target]] - scores[self._columns[rival]]) / TICKS_PER_POINT
        base = log_odds - sum(reason.points for reason in reasons)
        return Explanation(
            answer, probabilities, source, leading, parts, 0.0, target, rival, base, reasons
        )

    def reasons_one(
        self, x: Features, n: int | None = 3, label: Label | None = None
    ) -> list[Reason]:
        """Return the `n` strongest of the reasons that `explain_one` gives."""
        return list(self.explain_one(x, label).reasons[: check_n_reasons(n)])

    def reasons_many(
        self, X: Frame, n: int | None = 3, label: Label | None = None
    ) -> list[list[Reason]]:
        table = self._batch(X).table
        return [self.reasons_one(table.row(row), n, label) for row in range(table.n_rows)]

    def validate(self, X: Frame, y: Series) -> Frame:
        """Return a pandas frame of each rule's `text`, `n_matched`, `stated` and `delivered`.

        A rule with points is judged on the labelled rows that meet it, and states its
        `consistency`. Any other is judged on those that it decides, and states its probability.
        """
        stated = list(map(self.stated, range(len(self.rules))))
        return validation.validate(self.rules, self.classes, stated, self._batch(X), y)

    def stated(self, position: int) -> float:
        """Return the share of its rows that a rule claims will have its label."""
        rule = self.rules[position]
        if rule.points is None:
            return float(self.probabilities[position, self._columns[rule.label]])
        return rule.consistency

    def differences_from(self, earlier: RuleSet) -> Differences:
        """Return the rules that were added and removed, and the points and costs that changed."""
        return between(earlier, self)

    def to_sql(self, dialect: str = "sqlite", *, probability_of: Label | None = None) -> str:
        """Return one SQL expression that gives the label, or one class's probability.

        The dialects are "sqlite", "postgres", "duckdb" and "spark".
        """
        query = sql.Query(dialect, self.rules, self._sum)
        if probability_of is None:
            return query.label(self.classes, self._answers.tolist())
        if probability_of not in self.classes:
            classes = ", ".join(map(format_value, self.classes[:20]))
            raise ValueError(f"{format_value(probability_of)} is not one of the classes: {classes}")
        column = self._columns[probability_of]
        return query.probability(self.classes, column, self.probabilities[:, column].tolist())

    def to_json(self) -> str:
        saved: dict[str, Any] = {
            "format": self._format,
            "classes": self.classes,
            "costs": [{"label": label, "cost": cost} for label, cost in self.costs.items()],
        }
        rules = [dict(rule_to_json(rule)) for rule in self.rules]
        if self._format == SCORECARD_FORMAT:
            saved |= {"base": list(self.base.values()), "rare": self.rare}
            return json.dumps(saved | {"rules": rules, "shares": self.shares})
        *outcomes, default = (
            {"answer": label, "probabilities": row}
            for label, row in zip(self.labels, self.probabilities.tolist(), strict=True)
        )
        rules = [rule | outcome for rule, outcome in zip(rules, outcomes, strict=True)]
        return json.dumps(saved | {"rules": rules, "default": default})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read what `to_json` wrote, or raise a `ModelFileError`."""
        try:
            return cls._read(json.loads(text))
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
        if self._format == SCORECARD_FORMAT:
            return printing.format_scorecard(self.rules, self.base, self.costs)
        return printing.format_list(self.rules, self.classes, self.probabilities, self.labels)

    def _terms(self, conditions: int, target: Label, rival: Label) -> Iterator[Term]:
        """Failing a rule is a reason too, unless the usual example has no chance of meeting it."""
        for position in sorted(self._rules_of[target] + self._rules_of[rival]):
            rule, outcomes = self.rules[position], self._matcher.outcomes(position, conditions)
            shares = self.shares[position] if self.shares else (0.0,) * len(outcomes)
            if (all(outcomes) or all(shares)) and (points := points_for(rule, target, rival)):
                yield rule, outcomes, shares, points

    def _label(self, met: list[int]) -> Label | None:
        """Answer a row that meets these rules."""
        first = met[0] if met else len(self.rules)
        if first in self._sum.terms:
            return self.classes[self._sum.answer_one(self._sum.scores_one(met))]
        return self.labels[first]

    def _distribution(self, met: list[int]) -> dict[Label, float]:
        first = met[0] if met else len(self.rules)
        if first in self._sum.terms:
            row = softmax_one(self._sum.scores_one(met))
        else:
            row = self.probabilities[first].tolist()
        return dict(zip(self.classes, row, strict=True))

    def _batch(self, X: Frame) -> Batch:
        return Batch(X, self.rules, self._matcher)

    def _outcomes(self, batch: Batch) -> tuple[Indices, Scores]:
        """Return each row's `match_one` and, if any rule has points, its scores."""
        positions = np.full(batch.table.n_rows, len(self.rules))
        scores = self._sum.base_scores(len(positions) if self._sum.terms else 0)
        for position, rows in batch.matches():
            if term := self._sum.terms.get(position):
                scores[term.column][rows] += term.ticks
            else:
                positions[rows] = np.minimum(positions[rows], position)
        return positions, scores

    def _set_rules(
        self,
        rules: Iterable[Rule],
        classes: Iterable[Label],
        costs: Mapping[Label, float] | None,
        json_format: int,
    ) -> None:
        self.rules = list(rules)
        self.classes = list(map(check_label, classes))
        self.costs = {check_label(label): float(cost) for label, cost in (costs or {}).items()}
        self._format = json_format
        self._columns = {label: column for column, label in enumerate(self.classes)}
        self._matcher = Matcher(self.rules)
        if not all(0 <= cost < math.inf for cost in self.costs.values()):
            raise ValueError("a cost must be finite and not negative")
        if len(self._columns) < len(self.classes):
            raise ValueError("a class is repeated")
        self._rules_of: dict[Label, list[int]] = {label: [] for label in self.classes}
        for position, rule in enumerate(self.rules):
            if rule.label not in self._columns:
                raise ValueError(f"the label of rule {rule.id} is not one of the classes")
            self._rules_of[rule.label].append(position)

    def _set_base(self, points: Iterable[float]) -> None:
        base = dict(zip(self.classes, points, strict=True))
        self._sum = Sum(self.rules, base, self.costs)
        self.base = {label: float(each) for label, each in base.items()}

    def _set_answers(self, answers: Indices, experts: Iterable[int]) -> None:
        for position in experts:
            answers[position] = self._columns[self.rules[position].label]
        self._answers = answers
        self.labels = [self.classes[i] if self.classes else None for i in answers.tolist()]

    @classmethod
    def _read(cls, saved: Mapping[str, Any]) -> Self:
        if saved["format"] not in (LIST_FORMAT, SCORECARD_FORMAT):
            raise ValueError(f"its format is {saved['format']!r}, and this release reads 1 and 2")
        rules = [_read_rule(each) for each in saved["rules"]]
        classes = [label_from_json(each) for each in saved["classes"]]
        costs = {label_from_json(entry["label"]): entry["cost"] for entry in saved["costs"]}
        if saved["format"] == SCORECARD_FORMAT:
            if len(saved["base"]) != len(classes):
                raise ValueError("its base needs points for each class")
            base = dict(zip(classes, saved["base"], strict=True))
            rare = _read_answer(saved["rare"])
            return cls.scorecard(rules, classes, base, costs, shares=saved["shares"], rare=rare)
        outcomes = [*saved["rules"], saved["default"]]
        self = cls(rules, classes, [each["probabilities"] for each in outcomes], costs)
        if self.labels != [_read_answer(each["answer"]) for each in outcomes]:
            raise ValueError("an answer does not follow from its probabilities and the costs")
        return self


def _read_answer(saved: Any) -> Label | None:
    return None if saved is None else label_from_json(saved)


def _read_rule(saved: Mapping[str, Any]) -> Rule:
    """A reviewer reads the text or the summary, so they must be what runs."""
    rule, text = rule_from_json(saved), saved["text"]
    if text == str(rule):
        agrees = saved["summary"] == rule.summary
    else:  # another release may have spelt it differently
        agrees = parse_rule(text) == (rule.conditions, rule.label)
    if not agrees:
        raise ValueError(f"the text of rule {rule.id} does not say what its other fields do")
    return rule


def _with_plain_figures(rule: Rule) -> Rule:
    """Check the figures that a scorecard states, and give them the types that JSON has."""
    if not is_between(rule.support, 0, 2**63) or not is_between(rule.consistency, 0, 1):
        raise ValueError(
            f"rule {rule.id} needs a support of 0 or more, and a consistency of 0 to 1"
        )
    assert rule.points is not None
    support, consistency = int(rule.support), float(rule.consistency)
    return replace(rule, points=float(rule.points), support=support, consistency=consistency)


def _checked_shares(
    shares: Iterable[Sequence[float]], rules: Sequence[Rule]
) -> list[tuple[float, ...]]:
    given = [tuple(each) for each in shares]
    if list(map(len, given)) != [len(rule.conditions) for rule in rules]:
        raise ValueError("shares needs a tuple for each rule, with a share for each condition")
    if not all(is_between(share, 0, 1) for each in given for share in each):
        raise ValueError("a share must be from 0 to 1")
    return [tuple(map(float, each)) for each in given]
