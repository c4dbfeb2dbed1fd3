"""Let a stored model go on splitting a feature as it did, if it learned words beyond ASCII there.

Its examples hold only the hashes of their words, so they cannot be split anew.
"""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from yails_stream.rules.conditions import Condition, Contains
from yails_stream.rules.json_form import rule_from_json, rule_to_json
from yails_stream.yails.kernels.records import WORD
from yails_stream.yails.spelling import read_entry
from yails_stream.yails.storing.layout import Content


def upgrade(saved: dict[str, Any], values: Content) -> dict[str, Any]:
    """Return the header with those features listed, and the rules on the others made today's."""
    spellings = np.split(values["spellings"], np.cumsum(values["length"], dtype=np.int64))
    held = [read_entry(spellings[at].tobytes()) for at in np.flatnonzero(values["kind"] == WORD)]
    written = {
        key: list(map(rule_from_json, saved[key])) for key in ("expert_rules", "banned_rules")
    }
    conditions = [each for rules in written.values() for rule in rules for each in rule.conditions]
    held += [(each.feature, each.word) for each in conditions if isinstance(each, Contains)]
    former = {name for name, word in held if not str(word).isascii()}

    def as_split(condition: Condition) -> Condition:
        if not isinstance(condition, Contains) or condition.feature in former:
            return condition
        return Contains(condition.feature, condition.word, condition.negated)

    header = saved | {"split_as_before": sorted(former, key=repr)}
    for key, rules in written.items():
        header[key] = [
            rule_to_json(dataclasses.replace(rule, conditions=(*map(as_split, rule.conditions),)))
            for rule in rules
        ]
    return header
