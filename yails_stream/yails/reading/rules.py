"""Read a model's rules, each with its figures."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from yails_stream.compiled.bits import members_of
from yails_stream.errors import UnknownRuleError
from yails_stream.rules.rule import Rule
from yails_stream.rules.rule_set import RuleSet
from yails_stream.yails import parameters
from yails_stream.yails.calls import calls
from yails_stream.yails.engine import NO_EXACT_RULES, Engine
from yails_stream.yails.induce.quality import SMOOTHING
from yails_stream.yails.memory.storage import ring_order
from yails_stream.yails.reading.conditions import ConditionReader, Conditions
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import VOTE
from yails_stream.yails.state.query import (
    IN_EXPERTS,
    IN_FOREGROUND,
    IN_LASTING,
    IN_RECENT,
    IN_VALUES,
)
from yails_stream.yails.state.rules import ExactRules
from yails_stream.yails.state.types import Doubles, Longs
from yails_stream.yails.tiers import exact_form

MAX_LISTED_VALUE_RULES = 1000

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
        if self._state.is_selective:
            return self.members()
        return self._best_first(self._figures(IN_RECENT, members_of(self._state.recent.foreground)))

    def members(self) -> list[Rule]:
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
        yield IN_RECENT, members_of(state.recent.alive & ~state.recent.foreground)
        yield IN_LASTING, members_of(state.lasting.alive)
        yield (
            IN_FOREGROUND,
            np.flatnonzero((listed.rules.n_conditions > 0) & (listed.is_member == 0)),
        )
        entries = values.entries[: values.n_entries if state.combination == VOTE else 0]
        votes = values.votes[np.arange(len(entries)), entries["label"]]
        strongest = np.argsort(-votes * np.log1p(entries["n_seen"]), kind="stable")[
            :MAX_LISTED_VALUE_RULES
        ]
        may_show = self._engine.find_values(entries["code"][strongest])[1] > 0
        yield (
            IN_VALUES,
            strongest[may_show & ~entries["is_banned"][strongest]],
        )

    def _best_first(self, figures: Any, limit: int | None = None) -> list[Rule]:
        rows = figures[np.lexsort((figures["id"], -figures["quality"]))].tolist()
        worded = (rule for row in rows if (rule := self._rule(*row)).conditions)
        return list(itertools.islice(worded, limit))

    # Single rules

    def find(self, rule_id: int) -> tuple[int, int]:
        """Return where a rule is kept, and its place there."""
        state = self._state
        entries = state.values.entries[: state.values.n_entries]
        ids = {
            IN_EXPERTS: np.array([rule.id for rule in self._engine.expert_rules], np.int64),
            IN_FOREGROUND: state.foreground.rule_id * (state.foreground.rules.n_conditions > 0),
            IN_RECENT: state.recent.rule_id * (state.recent.n_conditions > 0),
            IN_LASTING: state.lasting.rule_id * (state.lasting.n_conditions > 0),
            IN_VALUES: entries["rule_id"] * ~entries["is_banned"],
        }
        for kept_in, own in (
            ids.items() if isinstance(rule_id, int | np.integer) and 0 < rule_id < 2**63 else ()
        ):
            for place in np.flatnonzero(own == rule_id).tolist():
                may_show = (
                    kept_in != IN_VALUES or self._engine.find_values([entries["code"][place]])[1]
                )
                if may_show and self.conditions(kept_in, place):
                    return kept_in, place
        raise UnknownRuleError(rule_id)

    def rule(self, kept_in: int, place: int) -> Rule:
        return self.rules(kept_in, np.array([place]))[0]

    def rules(self, kept_in: int, places: Any) -> list[Rule]:
        return [self._rule(*row) for row in self._figures(kept_in, places).tolist()]

    def conditions(self, kept_in: int, place: int) -> Conditions:
        if kept_in == IN_EXPERTS:
            return self._engine.expert_rules[place].conditions
        if kept_in == IN_FOREGROUND:
            return self._conditions.of_slot(place)
        if kept_in == IN_VALUES:
            return self._conditions.of_entry(place)
        theory = self._state.recent if kept_in == IN_RECENT else self._state.lasting
        return self._conditions.of_theory(theory, place)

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
        if kept_in == IN_VALUES:
            entries = self._state.values.entries[places]
            figures["id"] = entries["rule_id"]
            for name in ("version", "label", "n_matched", "n_right"):
                figures[name] = entries[name]
            self._judge_by_record(figures)
        elif kept_in in (IN_RECENT, IN_LASTING):
            self._describe_searched(figures, kept_in, places)
        else:
            self._describe_exact(figures, kept_in, places)
        return figures

    def _describe_searched(self, figures: Any, kept_in: int, places: Any) -> None:
        state = self._state
        theory = state.recent if kept_in == IN_RECENT else state.lasting
        figures["id"] = theory.rule_id[places]
        for name in ("version", "label", "n_matched", "n_right"):
            figures[name] = getattr(theory, name)[places]
        if kept_in == IN_LASTING:
            self._judge_by_record(figures)
            return
        by_class, judged = np.argsort(figures["label"], kind="stable"), np.empty((len(places), 2))
        calls.judge_recent(state.address, figures["place"][by_class], judged)
        figures["quality"][by_class], figures["utility"][by_class] = judged.T
        figures["support"] = theory.covered[places]
        figures["consistency"] = theory.correct[places] / np.maximum(figures["support"], 1)
        counts = theory.window.class_counts
        figures["lift"] = (
            figures["consistency"] * counts.sum() / np.maximum(counts[figures["label"]], 1)
        )

    def _judge_by_record(self, figures: Any) -> None:
        base_rates = self._base_rates[figures["label"]]
        figures["support"] = figures["n_matched"]
        figures["consistency"] = figures["n_right"] / np.maximum(figures["n_matched"], 1)
        figures["quality"] = (figures["n_right"] + SMOOTHING * base_rates) / (
            figures["n_matched"] + SMOOTHING
        )
        figures["lift"] = figures["consistency"] / base_rates

    @cached_property
    def _base_rates(self) -> Doubles:
        seen = self._state.reservoir.seen_by_class[: self._state.n_classes] + 1e-9
        return seen / seen.sum()

    def _describe_exact(self, figures: Any, kept_in: int, places: Any) -> None:
        state, listed = self._state, self._state.foreground
        rules = state.experts if kept_in == IN_EXPERTS else listed.rules
        for name in ("label", "n_matched", "n_right"):
            figures[name] = getattr(rules, name)[places]
        for row, place in zip(figures, places.tolist(), strict=True):
            if kept_in == IN_EXPERTS:
                own = self._engine.expert_rules[place]
                row["id"], row["version"] = own.id, own.version
                row["support"], row["consistency"], row["lift"] = self._on_reservoir(rules, place)
                row["quality"], row["utility"] = row["consistency"], 1.0
                continue
            row["id"], row["version"] = listed.rule_id[place], listed.version[place]
            row["lift"], row["support"], row["utility"] = (
                listed.lift[place],
                listed.n_decided[place],
                listed.utility[place],
            )
            if listed.is_member[place]:
                row["consistency"] = row["quality"] = self.stated_probabilities(place)[row["label"]]
            else:
                row["support"], row["consistency"], row["lift"] = self._on_reservoir(rules, place)
                row["quality"], row["utility"] = row["consistency"], 0.0

    def _on_reservoir(self, rules: ExactRules, slot: int) -> tuple[int, float, float]:
        """Return the support, consistency and lift of a rule on its own."""
        labels, weights = self._reservoir_rows
        matches = np.empty(len(labels), np.int32)
        calls.match_reservoir(self._state.address, rules.address, slot, matches)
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
    def _reservoir_rows(self) -> tuple[Any, Doubles]:
        """The label of each row, newest first, and its weight in the stream."""
        reservoir = self._state.reservoir
        order = ring_order(reservoir.n_rows, reservoir.next_row, len(reservoir.labels))[::-1]
        weights = reservoir.weights[order].astype(np.float64) * reservoir.stands_for[order]
        return reservoir.labels[order], weights

    def judged(self, rule: Rule) -> Rule:
        """Return any rule with its figures on the reservoir."""
        compiled = ExactRules(NO_EXACT_RULES)
        exact_form.fill(self._engine, compiled, [rule])
        support, consistency, lift = self._on_reservoir(compiled, 0)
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
        engine, listed = self._engine, self._state.foreground
        classes, experts = engine.classes, self.experts()
        certain = [[float(label == rule.label) for label in classes] for rule in experts]
        learned = self.learned_foreground()
        if self._state.is_selective:
            slots = [*listed.order[: listed.n_members].tolist(), NONE]
            stated = [self.stated_probabilities(slot) for slot in slots]
        else:
            stated = self._count_in_order(learned)
        costs = zip(classes, parameters.class_costs(engine.params["costs"], classes), strict=True)
        named_costs = {label: cost for label, cost in costs if cost != 1}
        return RuleSet(
            [*experts, *learned],
            classes,
            [*certain, *(row.tolist() for row in stated)],
            named_costs,
        )

    def _count_in_order(self, rules: Sequence[Rule]) -> list[Doubles]:
        """Return each class's share of the examples that each rule decides, then the default."""
        (labels, weights), compiled = self._reservoir_rows, ExactRules(NO_EXACT_RULES)
        exact_form.fill(self._engine, compiled, rules)
        shares, matches = [], np.empty(len(labels), np.int32)
        for slot in range(len(rules) + 1):
            matches[:] = 1
            if slot < len(rules):
                calls.match_reservoir(self._state.address, compiled.address, slot, matches)
            counts = (
                np.bincount(labels, weights * matches, self._state.n_classes) + self._base_rates
            )
            shares.append(counts / counts.sum())
            weights = weights * (1 - matches)
        return shares
