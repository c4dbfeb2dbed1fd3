"""What a fit leaves behind: rules in the user's own terms, and the answer that each gives."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from yails_stream.bexa.attributes import Attribute, Examples, Integers, Nominal
from yails_stream.bexa.conjunctions import Steps, keeps
from yails_stream.bexa.matching import Matcher
from yails_stream.bexa.rule_sets import Coverage, RuleSet, estimate_probabilities, measure_coverage
from yails_stream.data.values import NUMBER, Category, Features, Label, check_label, check_name
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.rules.conditions import Condition, Interval, ValueSet
from yails_stream.rules.rule import Rule
from yails_stream.storage.model_file import Arrays


class Theory:
    """Rules, best first. `probabilities` and `answers` have one more entry: the default's."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        classes: Sequence[Label],
        class_counts: Integers,
        conjunctions: Sequence[tuple[Condition, ...]],
        coverage: Coverage,
    ) -> None:
        self.vocabulary, self.classes = vocabulary, list(classes)
        self._class_counts, self._coverage = class_counts, coverage
        self.probabilities = estimate_probabilities(coverage.counts, class_counts)
        self.answers = self.probabilities.argmax(axis=1) if classes else np.array([-1])
        self.labels = [classes[index] if classes else None for index in self.answers.tolist()]
        qualities = coverage.laplace(self.answers[:-1])
        self.rules = [
            self._rule(index, conditions, float(qualities[index]))
            for index, conditions in enumerate(conjunctions)
        ]
        self.matcher = Matcher(self.rules, vocabulary)

    @classmethod
    def empty(cls) -> Theory:
        no_counts = np.zeros((1, 0), np.int32)
        coverage = Coverage(no_counts, np.zeros(1, np.int32), no_counts)
        return cls(Vocabulary(), [], np.zeros(0, np.int64), [], coverage)

    @classmethod
    def translate(
        cls,
        rules: RuleSet,
        examples: Examples,
        attributes: Sequence[Attribute],
        vocabulary: Vocabulary,
        classes: Sequence[Label],
    ) -> Theory:
        """Turn steps on slots into conditions on features."""
        nominal = (attribute for attribute in attributes if isinstance(attribute, Nominal))
        codes = {code for attribute in nominal for code in attribute.codes.tolist()}
        own = Vocabulary.from_json(vocabulary.to_json(codes), vocabulary.nominal)
        conjunctions = [
            tuple(_conditions(rules.steps[start:end], examples, attributes, vocabulary))
            for start, end in zip(rules.starts[:-1], rules.starts[1:], strict=True)
        ]
        class_counts = np.bincount(examples.labels, minlength=len(classes))
        return cls(own, classes, class_counts, conjunctions, measure_coverage(examples, rules))

    def match_one(self, x: Features) -> int:
        """Return the position of the rule that decides, or the default's."""
        return self.matcher.match_row(self.vocabulary.encode(x))

    def distribution(self, index: int) -> dict[Label, float]:
        return dict(zip(self.classes, self.probabilities[index].tolist(), strict=True))

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        saved = {
            "vocabulary": self.vocabulary.to_json(self.vocabulary.categories),
            "nominal": [name for name in self.vocabulary.names if name in self.vocabulary.nominal],
            "classes": self.classes,
            "rules": [list(map(self._dump_condition, rule.conditions)) for rule in self.rules],
        }
        return saved, {"class_counts": self._class_counts, **self._coverage._asdict()}

    @classmethod
    def restore(cls, saved: dict[str, Any], arrays: Arrays) -> Theory:
        vocabulary = Vocabulary.from_json(saved["vocabulary"], saved["nominal"])
        classes = [check_label(label) for label in saved["classes"]]
        conjunctions = [
            tuple(_restore_condition(condition, vocabulary) for condition in rule)
            for rule in saved["rules"]
        ]
        for condition in chain.from_iterable(conjunctions):
            if isinstance(condition, ValueSet):
                vocabulary.keep_dates_as_text(
                    vocabulary.columns[condition.feature], condition.values
                )
        class_counts = _counts(arrays["class_counts"], np.int64, len(classes))
        counts = _counts(arrays["counts"], np.int32, len(conjunctions) + 1, len(classes))
        alone = _counts(arrays["alone"], np.int32, len(conjunctions) + 1)
        # Format 1 did not count the rows that each rule decides.
        decided = _counts(arrays.get("decided", counts), np.int32, *counts.shape)
        if len(set(classes)) < len(classes) or (classes and not class_counts.any()):
            raise ValueError("a class is repeated, or no class has a row")
        if not all(conjunctions) or not counts[:-1].any(axis=1).all():
            raise ValueError("a rule has no condition or no row")
        for name in vocabulary.names:
            check_name(name)
        return cls(
            vocabulary, classes, class_counts, conjunctions, Coverage(counts, alone, decided)
        )

    def _rule(self, index: int, conditions: tuple[Condition, ...], quality: float) -> Rule:
        counts = self._coverage.counts[index]
        support = int(counts.sum())
        consistency = int(counts[self.answers[index]]) / support
        utility = int(self._coverage.alone[index]) / support
        label, lift = self.labels[index], self._lift(self.answers[index], consistency)
        return Rule(index, conditions, label, quality, consistency, support, utility, lift=lift)

    def rules_in_order(self) -> list[Rule]:
        rules = []
        for index, rule in enumerate(self.rules):
            counts, answer = self._coverage.decided[index], self.answers[index]
            support = int(counts.sum())
            consistency = int(counts[answer]) / max(1, support)
            lift = self._lift(answer, consistency)
            rules.append(replace(rule, support=support, consistency=consistency, lift=lift))
        return rules

    def _lift(self, answer: int, consistency: float) -> float:
        base_rate = self._class_counts[answer] / self._class_counts.sum()
        return float(consistency / base_rate) if consistency else 0.0

    def _dump_condition(self, condition: Condition) -> dict[str, Any]:
        column = self.vocabulary.columns[condition.feature]
        if isinstance(condition, Interval):
            return {"column": column, "lower": condition.lower, "upper": condition.upper}
        assert isinstance(condition, ValueSet)
        return {"column": column, "values": condition.values, "negated": condition.negated}


def _conditions(
    steps: Steps, examples: Examples, attributes: Sequence[Attribute], vocabulary: Vocabulary
) -> Iterable[Condition]:
    """One condition for each attribute, in the order in which the search first used them."""
    allowed: dict[int, Any] = {}
    for step in steps:
        index = int(step["attribute"])
        slots = np.arange(examples.first_slots[index] + 1, examples.first_slots[index + 1])
        allowed[index] = inspect.unwrap(keeps)(step, slots) & allowed.get(index, True)
    return (attributes[index].condition(flags, vocabulary) for index, flags in allowed.items())


def _restore_condition(saved: dict[str, Any], vocabulary: Vocabulary) -> Condition:
    name, unit = vocabulary.names[saved["column"]], vocabulary.units[saved["column"]]
    if "values" in saved:
        values = tuple(saved["values"])
        if values and all(isinstance(value, Category) for value in values):
            return ValueSet(name, values, bool(saved["negated"]))
    elif all(bound is None or bound >= -np.inf for bound in (saved["lower"], saved["upper"])):
        return Interval(name, saved["lower"], saved["upper"], unit or NUMBER)
    raise ValueError(f"a condition on {name!r} has no valid values or bounds")


def _counts(array: Any, dtype: type, *shape: int) -> Any:
    if array.dtype != dtype or array.shape != shape or ((array < 0) | (array >= 2**31)).any():
        raise ValueError("the counts do not fit the rules and classes")
    return array.copy()
