"""Read the theory's rules, each with its figures on the window."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from yails_stream.errors import UnknownRuleError
from yails_stream.paper.calls import calls
from yails_stream.paper.engine import PaperEngine
from yails_stream.rules.rule import Rule
from yails_stream.rules.rule_set import RuleSet
from yails_stream.yails.kernels.calls import shared
from yails_stream.yails.kernels.records import IN_POOL, IN_VALUES, Doubles, Longs
from yails_stream.yails.reading.rules import RuleReader, reader_of


class PaperReader(RuleReader):
    def __init__(self, engine: PaperEngine) -> None:
        super().__init__(engine)
        self._theory = engine.theory

    def learned_foreground(self) -> list[Rule]:
        return self._best_first(self._figures(IN_POOL, np.flatnonzero(self._theory.in_foreground)))

    def background_places(self) -> Iterator[tuple[int, Longs]]:
        is_in_use = self._state.pool.n_conditions > 0
        yield IN_POOL, np.flatnonzero(is_in_use & (self._theory.in_foreground == 0))

    def find(self, rule_id: int) -> tuple[int, int]:
        kept_in, place = super().find(rule_id)
        if kept_in == IN_VALUES:  # here they only spell values
            raise UnknownRuleError(rule_id)
        return kept_in, place

    def matching_score(self, kept_in: int, place: int) -> float:
        if kept_in != IN_POOL:
            return 1.0
        return calls.matching_score(self._theory.address, self._engine.query.address, place)

    def _judge(self, figures: Any) -> None:
        theory, memory, slots = self._theory, self._state.memory, figures["place"]
        for label in np.unique(figures["label"]).tolist():
            own = np.flatnonzero(figures["label"] == label)
            found = np.empty((len(own), 2))
            calls.judge(theory.address, label, slots[own], found)
            figures["quality"][own], figures["utility"][own] = found.T
        figures["support"] = theory.covered[slots]
        figures["consistency"] = theory.correct[slots] / np.maximum(theory.covered[slots], 1)
        n_of_class = np.maximum(memory.class_size[figures["label"]], 1)
        figures["lift"] = figures["consistency"] * memory.n_rows / n_of_class

    def freeze(self) -> RuleSet:
        """The first rule that matches decides."""
        classes, experts, learned = (
            self._engine.classes,
            self._awake_experts(),
            self.learned_foreground(),
        )
        certain = [[float(label == rule.label) for label in classes] for rule in experts]
        stated = [row.tolist() for row in self._stated_in_order(learned)]
        return RuleSet([*experts, *learned], classes, [*certain, *stated], self._costs())

    def _stated_in_order(self, learned: list[Rule]) -> list[Doubles]:
        """Each rule states the classes' shares of the examples that the rules before it leave."""
        state, (labels, weights, _) = self._state, self._memory_rows
        weights = weights / (state.classes.mean_weight or 1.0)
        stated, matches = [], np.empty(len(labels), np.int32)
        for rule in [*learned, None]:
            matches[:] = True
            if rule:
                slot = self.find(rule.id)[1]
                shared.match_memory(state.address, state.pool.address, slot, matches)
            counts = np.bincount(labels, weights * matches, state.n_classes) + self._base_rates
            stated.append(counts / counts.sum())
            weights = weights * (1 - matches)
        return stated


reader_of.register(PaperEngine, PaperReader)
