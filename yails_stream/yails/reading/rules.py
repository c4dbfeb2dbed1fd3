"""Read a model's rules, each with its figures."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import cached_property, singledispatch
from typing import Any

import numpy as np

from yails_stream.errors import UnknownRuleError
from yails_stream.rules.rule import Rule
from yails_stream.rules.rule_set import RuleSet
from yails_stream.yails import exact_form, parameters, storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import calls, shared
from yails_stream.yails.kernels.records import (
    CATEGORY,
    IN_EXPERTS,
    IN_FOREGROUND,
    IN_POOL,
    IN_VALUES,
    NONE,
    Doubles,
    Longs,
    Rules,
)
from yails_stream.yails.reading.conditions import ConditionReader, Conditions

MAX_LISTED_VALUE_RULES = 1000
SMOOTHING = 4.0  # imaginary examples at the base rate, in a rule's quality

# A row of figures for each rule
FIGURES = np.dtype(
    [
        *((name, np.int64) for name in ("kept_in", "place", "id", "version", "label", "support")),
        *((name, np.int64) for name in ("n_matched", "n_right")),
        *((name, np.float64) for name in ("quality", "consistency", "utility", "lift")),
    ]
)


class RuleReader:
    """Reads an engine that does not change meanwhile."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._state = engine, engine.state
        self._conditions = ConditionReader(engine)

    # The tiers

    def foreground(self) -> list[Rule]:
        return [*self.experts(), *self.learned_foreground()]

    def learned_foreground(self) -> list[Rule]:
        listed = self._state.foreground
        return self.rules(IN_FOREGROUND, listed.order[: listed.n_members])

    def experts(self) -> list[Rule]:
        return self.rules(IN_EXPERTS, np.arange(len(self._engine.expert_rules)))

    def background(self, limit: int | None = None) -> list[Rule]:
        figures = [self._figures(kept_in, places) for kept_in, places in self.background_places()]
        return self._best_first(np.concatenate(figures), limit)

    def background_places(self) -> Iterator[tuple[int, Longs]]:
        state = self._state
        listed, values = state.foreground, state.values
        yield IN_POOL, np.flatnonzero(state.pool.n_conditions)
        yield (
            IN_FOREGROUND,
            np.flatnonzero((listed.rules.n_conditions > 0) & (listed.is_member == 0)),
        )
        entries = values.entries[: values.n_entries]
        strength = storage.strength_of_values(self._engine) * np.log1p(entries["n_seen"])
        strongest = np.argsort(-strength, kind="stable")
        strongest = strongest[self._are_rules(entries)[strongest]][:MAX_LISTED_VALUE_RULES]
        yield IN_VALUES, strongest[self._engine.find_values(entries["code"][strongest])[1] > 0]

    def _are_rules(self, entries: Any) -> Any:
        """A category of a few-valued feature has an entry for its spelling, and no points."""
        columns = self._state.columns[: self._state.n_columns]
        of_ids = columns["name_code"][columns["is_many_valued"]].astype(np.int32)
        has_points = (entries["kind"] != CATEGORY) | np.isin(entries["owner"], of_ids)
        return has_points & ~entries["is_banned"]

    def _best_first(self, figures: Any, limit: int | None = None) -> list[Rule]:
        rows = figures[np.lexsort((figures["id"], -figures["quality"]))[:limit]].tolist()
        return [self._rule(*row) for row in rows]

    # Single rules

    def find(self, rule_id: int) -> tuple[int, int]:
        """Return where a rule is kept, and its place there."""
        state = self._state
        entries = state.values.entries[: state.values.n_entries]
        ids = {
            IN_EXPERTS: np.array([rule.id for rule in self._engine.expert_rules], np.int64),
            IN_FOREGROUND: state.foreground.rules.rule_id
            * (state.foreground.rules.n_conditions > 0),
            IN_POOL: state.pool.rule_id * (state.pool.n_conditions > 0),
            IN_VALUES: entries["rule_id"] * self._are_rules(entries),
        }
        for kept_in, own in (
            ids.items() if isinstance(rule_id, int | np.integer) and 0 < rule_id < 2**63 else ()
        ):
            for place in np.flatnonzero(own == rule_id).tolist():
                may_show = (
                    kept_in != IN_VALUES or self._engine.find_values([entries["code"][place]])[1]
                )
                if may_show:
                    return kept_in, place
        raise UnknownRuleError(rule_id)

    def rule(self, kept_in: int, place: int) -> Rule:
        return self.rules(kept_in, np.array([place]))[0]

    def rules(self, kept_in: int, places: Any) -> list[Rule]:
        return [self._rule(*row) for row in self._figures(kept_in, places).tolist()]

    def conditions(self, kept_in: int, place: int) -> Conditions:
        if kept_in == IN_EXPERTS:
            return self._engine.expert_rules[place].conditions
        if kept_in == IN_VALUES:
            return self._conditions.of_entry(place)
        rules = self._state.pool if kept_in == IN_POOL else self._state.foreground.rules
        return self._conditions.of_slot(rules, place)

    def matching_score(self, kept_in: int, place: int) -> float:
        """Return how well a rule that decided the last answer outright matched its row."""
        return 1.0

    def _rule(
        self, kept_in: int, place: int, rule_id: int, version: int, label: int, *rest: Any
    ) -> Rule:
        support, n_matched, n_right, quality, consistency, utility, lift = rest
        conditions, label = self.conditions(kept_in, place), self._engine.classes[label]
        figures = quality, consistency, support, utility, version, lift, n_matched, n_right
        return Rule(rule_id, conditions, label, *figures, expert=kept_in == IN_EXPERTS)

    # Figures

    def _figures(self, kept_in: int, places: Any) -> Any:
        figures = np.zeros(len(places), FIGURES)
        figures["kept_in"], figures["place"] = kept_in, places
        if not len(places):
            return figures
        if kept_in in (IN_EXPERTS, IN_FOREGROUND):
            self._describe_listed(figures, kept_in, places)
            return figures
        held = self._state.values.entries if kept_in == IN_VALUES else vars(self._state.pool)
        figures["id"] = held["rule_id"][places]
        for name in ("version", "label", "n_matched", "n_right"):
            figures[name] = held[name][places]
        self._judge(figures)
        return figures

    def _judge(self, figures: Any) -> None:
        """Judge rules of the pool or on one value by their records."""
        base_rates = self._base_rates[figures["label"]]
        figures["support"] = figures["n_matched"]
        figures["consistency"] = figures["n_right"] / np.maximum(figures["n_matched"], 1)
        figures["quality"] = (figures["n_right"] + SMOOTHING * base_rates) / (
            figures["n_matched"] + SMOOTHING
        )
        figures["lift"] = figures["consistency"] / base_rates

    @cached_property
    def _base_rates(self) -> Doubles:
        return self._state.classes.shares[: self._state.n_classes] + 1e-12

    def _describe_listed(self, figures: Any, kept_in: int, places: Any) -> None:
        state, listed = self._state, self._state.foreground
        rules = state.experts if kept_in == IN_EXPERTS else listed.rules
        for name in ("label", "n_matched", "n_right"):
            figures[name] = getattr(rules, name)[places]
        for row, place in zip(figures, places.tolist(), strict=True):
            if kept_in == IN_EXPERTS:
                own = self._engine.expert_rules[place]
                row["id"], row["version"] = own.id, own.version
                row["support"], row["consistency"], row["lift"] = self._on_memory(rules, place)
                row["quality"], row["utility"] = row["consistency"], 1.0
                continue
            row["id"], row["version"] = rules.rule_id[place], rules.version[place]
            row["lift"], row["support"], row["utility"] = (
                listed.lift[place],
                listed.n_decided[place],
                listed.utility[place],
            )
            if listed.is_member[place]:
                row["consistency"] = row["quality"] = self.stated_probabilities(place)[row["label"]]
            else:
                row["support"], row["consistency"], row["lift"] = self._on_memory(rules, place)
                row["quality"], row["utility"] = row["consistency"], 0.0

    def _on_memory(self, rules: Rules, slot: int) -> tuple[int, float, float]:
        """Return the support, consistency and lift of a rule on its own."""
        labels, weights = self._memory_rows
        matches = np.empty(len(labels), np.int32)
        shared.match_memory(self._state.address, rules.address, slot, matches)
        own_weights = weights * (labels == rules.label[slot])
        if not own_weights @ matches:
            return int(matches.sum()), 0.0, 0.0
        consistency = float(own_weights @ matches / (weights @ matches))
        return (
            int(matches.sum()),
            consistency,
            consistency * float(weights.sum() / own_weights.sum()),
        )

    @cached_property
    def _memory_rows(self) -> tuple[Any, Doubles]:
        """The label of each row, newest first, and its weight in the stream."""
        memory = self._state.memory
        order = storage.newest_first(memory)
        return memory.labels[order], memory.weights[order] * memory.stands_for[order]

    def judged(self, rule: Rule) -> Rule:
        """Return any rule with its figures on the remembered examples."""
        compiled = tables.new_table()
        exact_form.fill(self._engine, compiled, [rule])
        support, consistency, lift = self._on_memory(compiled, 0)
        figures = {
            "quality": consistency,
            "consistency": consistency,
            "support": support,
            "lift": lift,
        }
        return dataclasses.replace(rule, **figures)  # type: ignore[arg-type]

    def stated_probabilities(self, slot: int) -> Doubles:
        probabilities = np.empty(self._state.n_classes)
        calls.state_probabilities(self._state.address, slot, probabilities)
        return probabilities

    # The frozen list

    def freeze(self) -> RuleSet:
        engine = self._engine
        classes, experts = engine.classes, self.experts()
        certain = [[float(label == rule.label) for label in classes] for rule in experts]
        learned = self.learned_foreground()
        stated = self._stated_in_order(learned)
        costs = zip(classes, parameters.class_costs(engine.params["costs"], classes), strict=True)
        named_costs = {label: cost for label, cost in costs if cost != 1}
        return RuleSet(
            [*experts, *learned],
            classes,
            [*certain, *(row.tolist() for row in stated)],
            named_costs,
        )

    def _stated_in_order(self, learned: list[Rule]) -> list[Doubles]:
        """Return the probabilities of each rule of the learned foreground, and of its default."""
        slots = [*self._state.foreground.order[: len(learned)].tolist(), NONE]
        return [self.stated_probabilities(slot) for slot in slots]


@singledispatch
def reader_of(engine: Engine) -> RuleReader:
    """Return the reader for an engine. Another kind of engine registers its own."""
    return RuleReader(engine)
