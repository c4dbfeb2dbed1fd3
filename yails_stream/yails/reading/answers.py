"""Read the answer that a query holds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from yails_stream.data.columns import Indices
from yails_stream.data.values import Features, Label
from yails_stream.rules.rule import Contribution, Explanation, Source, format_rule
from yails_stream.yails.calls import calls
from yails_stream.yails.engine import Engine
from yails_stream.yails.reading.rules import RuleReader
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.query import (
    IN_EXPERTS,
    IN_FOREGROUND,
    IN_RECENT,
    IN_VALUES,
)
from yails_stream.yails.state.types import Doubles

SOURCES: tuple[Source, ...] = ("prior", "foreground", "background", "expert")
MAX_TEXTS = 4096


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


class Answered(NamedTuple):
    """The answer given just before learning, with a probability for each class known then."""

    label: Label | None
    source: Source
    probabilities: list[float]


class AnsweredMany(NamedTuple):
    """For each row: an index into the classes or -1, an index into `SOURCES`, and probabilities."""

    labels: Indices
    sources: Indices
    probabilities: Doubles


class AnswerReader:
    """Reads an engine whose lock the caller holds."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._texts: dict[tuple[int, int], RuleText] = {}

    def label(self, index: int) -> Label | None:
        return None if index == NONE else self._engine.classes[index]

    def probabilities(self, _label: int = NONE) -> dict[Label, float]:
        engine = self._engine
        return dict(zip(engine.classes, engine.query.probabilities.tolist()))  # noqa: B905

    def answered(self, label: int) -> Answered:
        query = self._engine.query
        probabilities = query.probabilities.tolist()[: query.n_classes]
        return Answered(self.label(label), SOURCES[query.source], probabilities)

    def answer(self, label: int) -> Answer:
        query = self._engine.query
        rule = None if query.decider == NONE else self._text(query.decider_in, query.decider)
        return Answer(self.label(label), self.probabilities(), SOURCES[query.source], rule)

    def clear(self) -> None:
        self._texts.clear()

    def _text(self, kept_in: int, place: int) -> RuleText | None:
        """Wording a rule takes longer than answering, so its text is kept until it changes."""
        engine, (rule_id, version, label) = self._engine, self._identify(kept_in, place)
        text = self._texts.get((rule_id, version))
        if text is not None:
            return text
        conditions = RuleReader(engine).conditions(kept_in, place)
        if not conditions:
            return None
        text = RuleText(rule_id, format_rule(conditions, engine.classes[label]))
        if len(self._texts) >= MAX_TEXTS:
            self.clear()
        self._texts[rule_id, version] = text
        return text

    def _identify(self, kept_in: int, place: int) -> tuple[int, int, int]:
        state = self._engine.state
        if kept_in == IN_FOREGROUND:
            listed = state.foreground
            return (
                listed.rule_id.item(place),
                listed.version.item(place),
                listed.rules.label.item(place),
            )
        if kept_in == IN_EXPERTS:
            rule = self._engine.expert_rules[place]
            return rule.id, rule.version, state.experts.label.item(place)
        if kept_in == IN_VALUES:
            entry = state.values.entries[place]
            return int(entry["rule_id"]), int(entry["version"]), int(entry["label"])
        theory = state.recent if kept_in == IN_RECENT else state.lasting
        return theory.rule_id.item(place), theory.version.item(place), theory.label.item(place)

    def explanation(self, x: Features, label: int) -> Explanation:
        engine, query = self._engine, self._engine.query
        probabilities, source = self.probabilities(), SOURCES[query.source]
        if query.decider == NONE:
            return Explanation(self.label(label), probabilities, source, None, ())
        n_voters = calls.count_voters(query.address)
        figures = np.empty((n_voters, 4))
        calls.weigh_voters(engine.state.address, query.address, label, figures)
        reader, parts, leader = RuleReader(engine), [], None
        for kept_in in sorted(set(figures[:, 0].astype(int).tolist()) - {NONE}):
            _, places, scores, pulls = figures[figures[:, 0] == kept_in].T
            rules = reader.rules(kept_in, places.astype(np.int64))
            for rule, place, score, pull in zip(
                rules, places, scores.tolist(), pulls.tolist(), strict=True
            ):
                if rule.conditions:
                    parts.append((rule, score, pull))
                    leader = (
                        rule if (kept_in, place) == (query.decider_in, query.decider) else leader
                    )
        shown, total = sum(abs(pull) for _, _, pull in parts), float(np.abs(figures[:, 3]).sum())
        contributions = [
            Contribution.of(rule, x, score, pull / shown if shown else 1 / len(parts))
            for rule, score, pull in parts
        ]
        contributions.sort(key=lambda contribution: -contribution.share)
        withheld = 0.0 if len(parts) == n_voters or not total else max(1 - shown / total, 0.0)
        return Explanation(
            self.label(label), probabilities, source, leader, tuple(contributions), withheld
        )
