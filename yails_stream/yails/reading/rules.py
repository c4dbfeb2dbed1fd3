"""Read a model's rules, each with its figures."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import cached_property, singledispatch
from typing import Any

import numpy as np

from yails_stream.data.values import Label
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
    Doubles,
    Longs,
    Rules,
    Scorecard,
)
from yails_stream.yails.kernels.scorecard.card import PINNED
from yails_stream.yails.reading.conditions import ConditionReader, Conditions

MAX_LISTED_VALUE_RULES = 1000
SMOOTHING = 4.0  # imaginary examples at the base rate, in a rule's quality

# A row of figures for each rule
FIGURES = np.dtype(
    [
        *((name, np.int64) for name in ("kept_in", "place", "id", "version", "label", "support")),
        *((name, np.int64) for name in ("n_matched", "n_right")),
        *((name, np.float64) for name in ("quality", "consistency", "utility", "lift", "points")),
    ]
)


class RuleReader:
    """Reads an engine that does not change meanwhile."""

    def __init__(self, engine: Engine, card: Scorecard | None = None) -> None:
        """With a scorecard, that is read in place of the engine's own."""
        self._engine, self._state = engine, engine.state
        self._card = card or engine.state.foreground
        self._conditions = ConditionReader(engine)

    # The tiers

    def foreground(self) -> list[Rule]:
        return [*self._awake_experts(), *self.learned_foreground()]

    def learned_foreground(self) -> list[Rule]:
        return self.rules(IN_FOREGROUND, self._members())

    def _members(self) -> Longs:
        slots = np.flatnonzero(self._card.rules.n_conditions)
        most_first = np.lexsort((self._card.rules.rule_id[slots], -self._card.points[slots]))
        return slots[most_first]

    def experts(self) -> list[Rule]:
        """One that is banned itself is listed with the banned rules."""
        return self.rules(IN_EXPERTS, np.flatnonzero(self._expert_ids()))

    def banned(self) -> list[Rule]:
        return [
            dataclasses.replace(rule, points=None, asleep=self._tests_banned(rule))
            for rule in self._engine.banned_rules
        ]

    def _awake_experts(self) -> list[Rule]:
        return [rule for rule in self.experts() if not rule.asleep]

    def _expert_ids(self) -> Longs:
        return np.array(
            [rule.id * (not rule.asleep) for rule in self._engine.expert_rules], np.int64
        )

    def _tests_banned(self, rule: Rule) -> bool:
        return any(each.feature in self._engine.schema.banned for each in rule.conditions)

    def background(self, limit: int | None = None) -> list[Rule]:
        figures = [self._figures(kept_in, places) for kept_in, places in self.background_places()]
        return self._best_first(np.concatenate(figures), limit)

    def background_places(self) -> Iterator[tuple[int, Longs]]:
        state = self._state
        values = state.values
        yield IN_POOL, np.flatnonzero(state.pool.n_conditions)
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
            IN_EXPERTS: self._expert_ids(),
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
        rules = self._state.pool if kept_in == IN_POOL else self._card.rules
        return self._conditions.of_slot(rules, place)

    def matching_score(self, kept_in: int, place: int) -> float:
        """Return how well a rule that decided the last answer outright matched its row."""
        return 1.0

    def _rule(
        self, kept_in: int, place: int, rule_id: int, version: int, label: int, *rest: Any
    ) -> Rule:
        support, n_matched, n_right, quality, consistency, utility, lift, points = rest
        conditions, label = self.conditions(kept_in, place), self._engine.classes[label]
        figures = quality, consistency, support, utility, version, lift, n_matched, n_right
        more: dict[str, Any] = {}
        if kept_in == IN_FOREGROUND:
            more = {"points": points, "pinned": self._card.safe_until.item(place) == PINNED}
        elif kept_in == IN_EXPERTS:
            own = self._engine.expert_rules[place]
            more = {"expert": True, "asleep": self._tests_banned(own)}
            more |= {"note": own.note, "author": own.author}
        return Rule(rule_id, conditions, label, *figures, **more)

    # Figures

    def _figures(self, kept_in: int, places: Any) -> Any:
        figures = np.zeros(len(places), FIGURES)
        figures["kept_in"], figures["place"] = kept_in, places
        if not len(places):
            return figures
        if kept_in == IN_EXPERTS:
            self._describe_experts(figures)
            return figures
        rules = self._card.rules if kept_in == IN_FOREGROUND else self._state.pool
        held = self._state.values.entries if kept_in == IN_VALUES else vars(rules)
        figures["id"] = held["rule_id"][places]
        for name in ("version", "label", "n_matched", "n_right"):
            figures[name] = held[name][places]
        if kept_in == IN_FOREGROUND:
            self._rate(figures, self._card.support[places], self._card.n_agreeing[places])
            figures["points"], figures["utility"] = self._card.points[places], 1.0
        else:
            self._judge(figures)
        return figures

    def _judge(self, figures: Any) -> None:
        """Judge rules of the pool or on one value by their records."""
        self._rate(figures, figures["n_matched"], figures["n_right"])

    def _rate(self, figures: Any, support: Longs, n_agreeing: Longs) -> None:
        rates = _rates(support, n_agreeing, self._state.classes.shares[figures["label"]])
        figures["support"], (figures["quality"], figures["consistency"], figures["lift"]) = (
            support,
            rates,
        )

    @cached_property
    def _base_rates(self) -> Doubles:
        return self._state.classes.shares[: self._state.n_classes] + 1e-12

    def _describe_experts(self, figures: Any) -> None:
        rules, places = self._state.experts, figures["place"]
        for name in ("label", "n_matched", "n_right"):
            figures[name] = getattr(rules, name)[places]
        for row, place in zip(figures, places.tolist(), strict=True):
            own = self._engine.expert_rules[place]
            row["id"], row["version"] = own.id, own.version
            on_memory = self._on_memory(rules, place)
            if exact_form.phrases_of([own]):
                on_memory = (judged := self.judged(own)).support, judged.consistency, judged.lift
            row["support"], row["consistency"], row["lift"] = on_memory
            row["quality"], row["utility"] = row["consistency"], 1.0

    def _on_memory(self, rules: Rules, slot: int) -> tuple[int, float, float]:
        """Return the support, consistency and lift of a rule on its own."""
        labels, weights, stands_for = self._memory_rows
        matches = np.empty(len(labels), np.int32)
        shared.match_memory(self._state.address, rules.address, slot, matches)
        support, own = round(float(stands_for @ matches)), weights * (labels == rules.label[slot])
        if not own @ matches:
            return support, 0.0, 0.0
        consistency = float(own @ matches / (weights @ matches))
        return support, consistency, consistency * float(weights.sum() / own.sum())

    @cached_property
    def _memory_rows(self) -> tuple[Any, Doubles, Doubles]:
        """Of each row, newest first: its label, its weight in the stream, and its count there."""
        memory = self._state.memory
        order = storage.newest_first(memory)
        stands_for = memory.stands_for[order].astype(float)
        return memory.labels[order], memory.weights[order] * stands_for, stands_for

    def judged(self, rule: Rule) -> Rule:
        """Return any rule with its figures on the remembered examples."""
        compiled = tables.new_table()
        exact_form.fill(self._engine, compiled, [exact_form.without_phrases(rule)])
        support, consistency, lift = self._on_memory(compiled, 0)
        figures = {
            "quality": consistency,
            "consistency": consistency,
            "support": support,
            "lift": lift,
        }
        return dataclasses.replace(rule, **figures)  # type: ignore[arg-type]

    # Frozen rules

    def freeze(self) -> RuleSet:
        classes = self._engine.classes
        base = dict(zip(classes, self._card.base.tolist(), strict=False))
        experts, slots, rules = self._awake_experts(), self._members(), self._card.rules
        shares = [[0.0] * len(rule.conditions) for rule in experts]
        for slot, length in zip(slots.tolist(), rules.n_conditions[slots].tolist(), strict=True):
            arguments = self._state.address, rules.address, slot
            shares.append([round(calls.usual_share(*arguments, at), 4) for at in range(length)])
        rare, learned = rare_class(self._engine), self.learned_foreground()
        return RuleSet.scorecard(
            [*experts, *learned], classes, base, self._costs(), shares=shares, rare=rare
        )

    def _costs(self) -> dict[Label, float]:
        engine = self._engine
        costs = parameters.class_costs(engine.params["costs"], engine.classes)
        return {label: cost for label, cost in zip(engine.classes, costs, strict=True) if cost != 1}


def _rates(support: Any, n_agreeing: Any, base_rate: Any) -> tuple[Any, Any, Any]:
    """Return the quality, consistency and lift of a rule, or of arrays of them."""
    consistency = n_agreeing / (support + (support == 0))
    quality = (n_agreeing + SMOOTHING * base_rate) / (support + SMOOTHING)
    return quality, consistency, consistency / (base_rate + 1e-12)


def rule_of_record(
    conditions: Conditions, classes: list[Label], base_rates: Doubles, *record: Any
) -> Rule:
    """Make a learned rule from the figures that a kernel has gathered for it."""
    rule_id, version, label, n_matched, n_right, support, n_agreeing, is_pinned, points = record
    quality, consistency, lift = _rates(support, n_agreeing, base_rates.item(label))
    figures = quality, consistency, support, float(points > 0), version, lift, n_matched, n_right
    return Rule(
        rule_id, conditions, classes[label], *figures, points=points or None, pinned=bool(is_pinned)
    )


def rare_class(engine: Engine) -> Label | None:
    """Where one class dwarfs the others, return the commonest of those."""
    classes, n_classes = engine.state.classes, engine.state.n_classes
    if classes.n_common > 1 or not classes.rare_share:
        return None
    shares = classes.shares.tolist()[:n_classes]
    return engine.classes[sorted(range(n_classes), key=shares.__getitem__)[-2]]


@singledispatch
def reader_of(engine: Engine) -> RuleReader:
    """Return the reader for an engine. Another kind of engine registers its own."""
    return RuleReader(engine)
