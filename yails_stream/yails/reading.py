"""Turn the kernels' numbers into rules, answers and explanations, in the user's own names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from yails_stream.data import cells
from yails_stream.data.values import Category, Features, Label
from yails_stream.data.vocabulary import NUMBER
from yails_stream.rules.conditions import Condition, Interval, ValueSet
from yails_stream.rules.rule import Contribution, Explanation, Rule, Source, format_rule
from yails_stream.yails.engine import Engine, members_of
from yails_stream.yails.kernels.entries import calls
from yails_stream.yails.kernels.state import NONE, OTHER_BIN

SOURCES: tuple[Source, ...] = ("prior", "foreground", "background")


class RuleText(NamedTuple):
    id: int
    text: str


class Answer(NamedTuple):
    """An answer with the rule that decided it or led the vote."""

    label: Label | None
    probabilities: dict[Label, float]
    source: Source
    rule: RuleText | None


class Score(NamedTuple):
    """The answer given just before learning, and the probability that the true label got."""

    label: Label | None
    source: Source
    probability: float


class Feature(NamedTuple):
    """What the window holds of a feature. Categories come most frequent first."""

    name: Any
    kind: Literal["numeric", "nominal", "mixed", "unknown"]
    categories: list[Category]
    minimum: float | None
    maximum: float | None


class Reader:
    """Reads an engine whose lock the caller holds."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._revision = engine.state.revision
        self._texts: dict[int, tuple[int, RuleText]] = {}

    def label(self, index: int) -> Label | None:
        return None if index == NONE else self._engine.classes[index]

    def probabilities(self) -> dict[Label, float]:
        """Of the query that was answered last."""
        engine = self._engine
        return dict(zip(engine.classes, engine.work.probabilities.tolist()))  # noqa: B905

    def answer(self, label: int) -> Answer:
        work = self._engine.work
        decider = work.decider
        rule = None if decider == NONE else self._text(decider)
        return Answer(self.label(label), self.probabilities(), SOURCES[work.source], rule)

    def explanation(self, x: Features, label: int) -> Explanation:
        state, work = self._engine.state, self._engine.work
        probabilities, source, decider = self.probabilities(), SOURCES[work.source], work.decider
        if decider == NONE:
            return Explanation(self.label(label), probabilities, source, None, ())
        slots = work.voters[: work.n_voters].tolist() if work.voted else [decider]
        figures = np.empty((len(slots), 2))
        calls.weigh_voters(state.address, work.address, label, figures)
        total = float(np.abs(figures[:, 1]).sum()) or 1.0
        rules = self.rules(slots)
        contributions = [
            Contribution.of(rule, x, score, pull / total)
            for rule, (score, pull) in zip(rules, figures.tolist(), strict=True)
        ]
        contributions.sort(key=lambda contribution: -contribution.share)
        leader = rules[slots.index(decider)]
        return Explanation(self.label(label), probabilities, source, leader, tuple(contributions))

    def tier(self, *, foreground: bool) -> list[Rule]:
        state = self._engine.state
        members = state.foreground if foreground else state.alive & ~state.foreground
        rules = self.rules(members_of(members).tolist())
        return sorted(rules, key=lambda rule: (-rule.quality, rule.id))

    def rules(self, slots: Sequence[int]) -> list[Rule]:
        state, classes = self._engine.state, self._engine.classes
        chosen = np.array(slots, np.int64)
        by_class, figures = (
            np.argsort(state.rule_label[chosen], kind="stable"),
            np.empty((len(slots), 2)),
        )
        if slots:
            calls.judge_rules(state.address, self._engine.work.address, chosen[by_class], figures)
        columns = (state.rule_id, state.rule_label, state.correct, state.covered)
        return [
            Rule(
                rule_id,
                self._conditions(slot),
                classes[label],
                quality,
                correct / (support or 1),
                support,
                utility,
            )
            for slot, (quality, utility), rule_id, label, correct, support in zip(
                slots,
                figures[np.argsort(by_class)].tolist(),
                *(column[chosen].tolist() for column in columns),
                strict=True,
            )
        ]

    def features(self) -> list[Feature]:
        vocabulary, window = self._engine.vocabulary, self._engine.window
        return [
            self._feature(name, window[:, column]) for column, name in enumerate(vocabulary.names)
        ]

    def _feature(self, name: Any, values: cells.Cells) -> Feature:
        codes, counts = np.unique(
            values[cells.is_category(values)].view(np.int64), return_counts=True
        )
        spellings = self._engine.vocabulary.categories
        categories = [
            spellings[code] for code in codes[np.argsort(-counts, kind="stable")].tolist()
        ]
        numbers = values[~np.isnan(values)]
        if not len(numbers):
            return Feature(name, "nominal" if categories else "unknown", categories, None, None)
        low, high = float(numbers.min()), float(numbers.max())
        return Feature(name, "mixed" if categories else "numeric", categories, low, high)

    def _text(self, slot: int) -> RuleText:
        """Wording a rule takes longer than answering, so its text is kept until it changes."""
        state = self._engine.state
        if state.revision != self._revision:
            self._revision, self._texts = state.revision, {}
        rule_id, born = state.rule_id.item(slot), state.born.item(slot)
        known = self._texts.get(slot)
        if known is None or known[0] != born or known[1].id != rule_id:
            text = format_rule(self._conditions(slot), self._engine.classes[state.rule_label[slot]])
            known = self._texts[slot] = born, RuleText(rule_id, text)
        return known[1]

    def _conditions(self, slot: int) -> tuple[Condition, ...]:
        state = self._engine.state
        tested = state.tested[slot].tolist()[: state.n_conditions.item(slot)]
        return tuple(map(self._condition, tested, state.allowed[slot].tolist()))

    def _condition(self, column: int, allowed: int) -> Condition:
        state, vocabulary = self._engine.state, self._engine.vocabulary
        name, n_cuts = vocabulary.names[column], state.n_cuts.item(column)
        last = allowed.bit_length() - 1
        if last <= n_cuts:
            first = (allowed & -allowed).bit_length() - 1
            lower = state.cuts.item(column, first - 1) if first else None
            upper = state.cuts.item(column, last) if last < n_cuts else None
            if ranked := vocabulary.ranked_between(column, lower, upper):
                return ValueSet(name, ranked)
            return Interval(name, lower, upper, vocabulary.units[column] or NUMBER)
        negated = last == OTHER_BIN
        bins = self._engine.category_bins(column)
        listed = [code for code, position in bins.items() if allowed >> position & 1 != negated]
        values = sorted((vocabulary.categories[code] for code in listed), key=str)
        return ValueSet(name, tuple(values), negated)
