"""What has become of the foreground between two moments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from yails_stream.rules.rule import Rule
from yails_stream.yails.engine import Engine
from yails_stream.yails.reading.rules import reader_of

Kind = Literal["promotion", "addition", "wake", "rewording", "demotion", "removal", "sleep"]


class Change(NamedTuple):
    """A rule that came has no `before`, and one that went has no `after`."""

    kind: Kind
    id: int
    before: Rule | None
    after: Rule | None


class Mark(NamedTuple):
    """The foreground at one moment, by id and in order, with what explains its changes."""

    rules: dict[int, Rule]
    asleep: frozenset[int]  # experts' rules that test a banned feature
    version: int
    n_promotions: int
    n_demotions: int
    n_recalls: int

    def changes_since(self, earlier: Mark) -> Iterator[Change]:
        """Yield the rules that came or were reworded, and then those that went."""
        for id, rule in self.rules.items():
            before = earlier.rules.get(id)
            if before and before.version != rule.version:
                yield Change("rewording", id, before, rule)
            elif not before:
                is_promoted = not rule.expert and self.n_promotions > earlier.n_promotions
                kind: Kind = "promotion" if is_promoted else "addition"
                yield Change("wake" if id in earlier.asleep else kind, id, None, rule)
        for id, rule in earlier.rules.items():
            if id not in self.rules:
                is_demoted = not rule.expert and self.n_demotions > earlier.n_demotions
                kind = "demotion" if is_demoted else "removal"
                yield Change("sleep" if id in self.asleep else kind, id, rule, None)


def mark(engine: Engine) -> Mark:
    state, banned = engine.state, engine.schema.banned
    rules = {rule.id: rule for rule in reader_of(engine).foreground()}
    asleep = frozenset(
        rule.id
        for rule in engine.expert_rules
        if any(condition.feature in banned for condition in rule.conditions)
    )
    counts = state.n_promotions, state.n_demotions, state.n_recalls
    return Mark(rules, asleep, state.foreground_version, *counts)
