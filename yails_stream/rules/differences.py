"""How one rule set differs from another."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from yails_stream.data.values import Label
from yails_stream.rules.rule import Rule

if TYPE_CHECKING:
    from yails_stream.rules.rule_set import RuleSet


class Differences(NamedTuple):
    """Rules are paired by what they say, whatever their ids. Each pair is (before, after).

    `changed` has the rules whose points differ. `reordered` tells whether the rules that decide
    outright, and that both sets have, come in another order. A class that one set lacks has None
    as its base there.
    """

    added: list[Rule]
    removed: list[Rule]
    changed: list[tuple[Rule, Rule]]
    reordered: bool
    base: dict[Label, tuple[float | None, float | None]]
    costs: dict[Label, tuple[float | None, float | None]]


def between(before: RuleSet, after: RuleSet) -> Differences:
    old, new = _by_meaning(before.rules), _by_meaning(after.rules)
    shared = [key for key in new if key in old]
    deciding = [key for key in shared if new[key].points is None]
    return Differences(
        added=[rule for key, rule in new.items() if key not in old],
        removed=[rule for key, rule in old.items() if key not in new],
        changed=[(old[key], new[key]) for key in shared if old[key].points != new[key].points],
        reordered=deciding != [key for key in old if key in new and old[key].points is None],
        base=_unequal(before.base, after.base, None),
        costs=_unequal(before.costs, after.costs, 1.0),
    )


def _by_meaning(rules: Sequence[Rule]) -> dict[Hashable, Rule]:
    found: dict[Hashable, Rule] = {}
    for rule in rules:
        key: Hashable = frozenset(rule.conditions), rule.label, rule.points is None
        while key in found:  # a rule that is there twice adds its points twice
            key = (key,)
        found[key] = rule
    return found


def _unequal(
    before: Mapping[Label, float], after: Mapping[Label, float], default: float | None
) -> dict[Label, tuple[float | None, float | None]]:
    pairs = {
        key: (before.get(key, default), after.get(key, default)) for key in {**before, **after}
    }
    return {label: pair for label, pair in pairs.items() if pair[0] != pair[1]}
