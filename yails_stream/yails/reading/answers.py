"""Read the answer that a query holds."""

from __future__ import annotations

from typing import NamedTuple

from yails_stream.data.columns import Indices
from yails_stream.data.values import Label
from yails_stream.rules.rule import Source, format_rule
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import (
    IN_EXPERTS,
    IN_POOL,
    IN_VALUES,
    NONE,
    Doubles,
    Records,
)
from yails_stream.yails.reading.conditions import Conditions
from yails_stream.yails.reading.rules import reader_of

SOURCES: tuple[Source, ...] = ("prior", "foreground", "background", "expert")
MAX_WORDINGS = 4096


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
        # Wording a rule takes longer than answering, so that is kept, by its id and version.
        self._texts: dict[tuple[int, int], RuleText] = {}
        self._wordings: dict[tuple[int, int], Conditions] = {}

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
        self._wordings.clear()

    def wordings(self, records: Records) -> list[Conditions]:
        """Return the conditions of the rules that a kernel has weighed."""
        keys = list(zip(records["rule_id"].tolist(), records["version"].tolist(), strict=True))
        if len(self._wordings) >= MAX_WORDINGS:
            self.clear()
        for index in [at for at, key in enumerate(keys) if key not in self._wordings]:
            self._wordings[keys[index]] = reader_of(self._engine).conditions(
                *records.item(index)[:2]
            )
        return list(map(self._wordings.__getitem__, keys))

    def _text(self, kept_in: int, place: int) -> RuleText:
        engine, (rule_id, version, label) = self._engine, self._identify(kept_in, place)
        text = self._texts.get((rule_id, version))
        if text is not None:
            return text
        conditions = reader_of(engine).conditions(kept_in, place)
        text = RuleText(rule_id, format_rule(conditions, engine.classes[label]))
        if len(self._texts) >= MAX_WORDINGS:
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
