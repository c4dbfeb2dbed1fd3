"""Read the answer that a query holds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from yails_stream.data.columns import Indices
from yails_stream.data.values import Features, Label
from yails_stream.rules.rule import Contribution, Explanation, Source, format_rule
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import calls
from yails_stream.yails.kernels.records import IN_EXPERTS, IN_POOL, IN_VALUES, NONE, Doubles
from yails_stream.yails.reading.rules import reader_of

SOURCES: tuple[Source, ...] = ("prior", "foreground", "background", "expert")
MAX_TEXTS = 4096


class RuleText(NamedTuple):
    id: int
    text: str


class Answer(NamedTuple):
    """An answer with the rule that decided it or added most for it."""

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

    def label(self) -> Label | None:
        index = self._engine.query.label
        return None if index == NONE else self._engine.classes[index]

    def probabilities(self) -> dict[Label, float]:
        engine = self._engine
        return dict(zip(engine.classes, engine.query.probabilities.tolist()))  # noqa: B905

    def answered(self) -> Answered:
        query = self._engine.query
        probabilities = query.probabilities.tolist()[: query.n_classes]
        return Answered(self.label(), SOURCES[query.source], probabilities)

    def answer(self) -> Answer:
        query = self._engine.query
        rule = None if query.decider == NONE else self._text(query.decider_in, query.decider)
        return Answer(self.label(), self.probabilities(), SOURCES[query.source], rule)

    def clear(self) -> None:
        self._texts.clear()

    def _text(self, kept_in: int, place: int) -> RuleText:
        """Wording a rule takes longer than answering, so its text is kept until it changes."""
        engine, (rule_id, version, label) = self._engine, self._identify(kept_in, place)
        text = self._texts.get((rule_id, version))
        if text is not None:
            return text
        conditions = reader_of(engine).conditions(kept_in, place)
        text = RuleText(rule_id, format_rule(conditions, engine.classes[label]))
        if len(self._texts) >= MAX_TEXTS:
            self.clear()
        self._texts[rule_id, version] = text
        return text

    def _identify(self, kept_in: int, place: int) -> tuple[int, int, int]:
        state = self._engine.state
        if kept_in == IN_EXPERTS:
            rule = self._engine.expert_rules[place]
            return rule.id, rule.version, state.experts.label.item(place)
        if kept_in == IN_VALUES:
            entry = state.values.entries[place]
            return int(entry["rule_id"]), int(entry["version"]), int(entry["label"])
        rules = state.pool if kept_in == IN_POOL else state.foreground.rules
        return rules.rule_id.item(place), rules.version.item(place), rules.label.item(place)

    def explanation(self, x: Features) -> Explanation:
        query, reader = self._engine.query, reader_of(self._engine)
        answer = self.label(), self.probabilities(), SOURCES[query.source]
        if query.decider == NONE:
            return Explanation(*answer, None, ())
        leader = reader.rule(query.decider_in, query.decider)
        if not query.by_points:
            score = reader.matching_score(query.decider_in, query.decider)
            return Explanation(*answer, leader, (Contribution.of(leader, x, score, 1.0),))
        figures = np.empty((len(query.rules) + query.n_counted + query.n_words, 5))
        figures = figures[: calls.weigh_rules(*self._engine.addresses, figures)]
        shown, parts = figures[figures[:, 4] > 0], []
        total, total_shown = (float(np.abs(each[:, 3]).sum()) for each in (figures, shown))
        for kept_in in (IN_POOL, IN_VALUES):
            _, places, matches, added, _ = shown[shown[:, 0] == kept_in].T
            rules = reader.rules(kept_in, places.astype(np.int64))
            for rule, match, points in zip(rules, matches.tolist(), added.tolist(), strict=True):
                share = points / total_shown if total_shown else 1 / len(shown)
                parts.append(Contribution.of(rule, x, round(match, 5), share, points))
        parts.sort(key=lambda part: -part.share)
        withheld = 1 - total_shown / total if total and len(shown) < len(figures) else 0.0
        return Explanation(*answer, leader, tuple(parts), withheld)
