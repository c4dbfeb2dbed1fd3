"""Read the reasons and the rules behind the answer that a query holds."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from yails_stream.data.values import Features, Label
from yails_stream.rules.explanations import (
    Contribution,
    Deferred,
    Explanation,
    contributions_of,
    points_for,
)
from yails_stream.rules.reasons import Odds, Reason, odds_of
from yails_stream.rules.rule import Rule
from yails_stream.rules.rule_set import RuleSet
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import calls
from yails_stream.yails.kernels.records import (
    EXPERT,
    IN_FOREGROUND,
    NONE,
    STATIC,
    WEIGHED,
)
from yails_stream.yails.reading.answers import SOURCES, AnswerReader
from yails_stream.yails.reading.reasons import ReasonReader
from yails_stream.yails.reading.rules import rare_class, reader_of, rule_of_record


class Explainer:
    """Reads an engine whose lock the caller holds. `x` is flat."""

    def __init__(self, engine: Engine, answers: AnswerReader) -> None:
        self._engine, self._answers, self._reasons = engine, answers, ReasonReader(engine)
        self._frozen: tuple[int, RuleSet | None] = NONE, None

    def reasons(self, x: Features, label: Label | None, most: int | None) -> list[Reason]:
        if not self._is_by_all_rules():
            return list(self.explanation(x, label).reasons[:most])
        return self._reasons.read(x, self._odds(self._answers.probabilities(), label), most)[1]

    def explanation(self, x: Features, label: Label | None) -> Explanation:
        engine, query = self._engine, self._engine.query
        answer = self._answers.label(), self._answers.probabilities(), SOURCES[query.source]
        if self._is_by_all_rules():
            odds = self._odds(answer[1], label)
            rules = self._rules(dict(x), answer[0], answer[1])
            base, reasons = self._reasons.read(x, odds, None)
            return Explanation(*answer, *rules, odds.target, odds.rival, base, tuple(reasons))
        if answer[0] is not None and engine.pool_gives_points and query.source != EXPERT:
            # A rule set's own probabilities may differ in the last digit.
            return replace(self._scorecard().explain_one(x, label), probabilities=answer[1])
        rule, score, reader = None, 1.0, reader_of(engine)
        if query.decider != NONE:
            rule = reader.rule(query.decider_in, query.decider)
            score = reader.matching_score(query.decider_in, query.decider)
        label = rare_class(engine) if label is None and engine.pool_gives_points else label
        return Explanation.outright(answer, rule, x, label, score)

    def clear(self) -> None:
        self._frozen = NONE, None

    def _is_by_all_rules(self) -> bool:
        engine = self._engine
        is_summed = engine.pool_gives_points and engine.state.redundancy != STATIC
        return is_summed and engine.query.label != NONE and engine.query.source != EXPERT

    def _odds(self, probabilities: dict[Label, float], label: Label | None) -> Odds:
        rare = rare_class(self._engine)
        return odds_of(probabilities, label, self._answers.label() if rare is None else rare)

    def _scorecard(self) -> RuleSet:
        revision, rules = self._frozen
        if rules is None or revision != self._engine.state.revision:
            rules = reader_of(self._engine).freeze()
            self._frozen = self._engine.state.revision, rules
        return rules

    def _rules(
        self, x: Features, answer: Label, probabilities: dict[Label, float]
    ) -> tuple[Rule | None, Any, float]:
        """Return the leading rule, the contributions of its tier, and the share withheld."""
        engine, query = self._engine, self._engine.query
        if query.decider == NONE:
            return None, (), 0.0
        room = len(query.rules) + query.n_counted + query.n_words + query.n_listed
        records, withheld = np.empty(room, WEIGHED), np.zeros(1)
        n_found, leading = calls.weigh_rules(*engine.addresses, records, withheld)
        records, classes = records[:n_found], engine.classes.copy()
        wordings, rates = self._answers.wordings(records), engine.state.classes.shares.copy()
        is_listed = query.decider_in == IN_FOREGROUND

        def part(index: int) -> tuple[Rule, float, float]:
            *record, matching_score, added = records.item(index)[2:]
            rule = rule_of_record(wordings[index], classes, rates, *record)
            if is_listed:
                added = points_for(rule, answer, odds_of(probabilities, answer, answer).rival)
            return rule, round(matching_score, 5), added

        def make() -> list[Contribution]:
            return contributions_of(map(part, range(n_found)), x)

        return part(leading)[0], Deferred(make), withheld.item()
