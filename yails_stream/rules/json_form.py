"""The one JSON form of a condition and of a rule, for exports, model files and the service.

JSON has no infinity, time or tuple. A bound that is one of the first two is its printed text, a
listed value is `{"literal": its printed text}`, and a tuple is a list.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NotRequired

from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12

from yails_stream.data.values import Category, check_label, check_name
from yails_stream.rules.conditions import (
    UNITS,
    Condition,
    Contains,
    FormerContains,
    Interval,
    Known,
    ValueSet,
)
from yails_stream.rules.literals import Time, format_value, read_bare
from yails_stream.rules.rule import Rule, format_rule

MOST_VALUES_WHEN_CUT = 500


class ConditionJSON(TypedDict):
    """`operator` decides the other keys.

    `=`, `!=`, `in` and `not in` have `values` and `n_values`, which is larger if the list is
    cut. `contains` and `does not contain` have `word`. `is known` and `is unknown` have none.
    `<`, `<=`, `>`, `>=`, `between` and `is a number` have the bounds and their `unit`.
    """

    feature: Any
    text: str
    operator: str
    values: NotRequired[list[Any]]
    n_values: NotRequired[int]
    word: NotRequired[str]
    split_as_before: NotRequired[bool]
    lower: NotRequired[float | str | None]
    upper: NotRequired[float | str | None]
    includes_lower: NotRequired[bool]
    includes_upper: NotRequired[bool]
    unit: NotRequired[str]


class RuleJSON(TypedDict):
    """`text` is whole and exact unless a condition is cut. `summary` is always short."""

    id: int
    version: int
    text: str
    summary: str
    conditions: list[ConditionJSON]
    label: Any
    expert: bool
    support: int
    consistency: float
    quality: float
    utility: float
    lift: float
    n_matched: int
    n_right: int
    # Rules that an earlier release stored lack these.
    points: NotRequired[float | None]
    pinned: NotRequired[bool]
    asleep: NotRequired[bool]
    note: NotRequired[str | None]
    author: NotRequired[str | None]


def rule_to_json(rule: Rule, *, cut: bool = False) -> RuleJSON:
    """With `cut`, a very long list has only its first values, and its summary as its text."""
    conditions = [condition_to_json(condition, cut=cut) for condition in rule.conditions]
    return {
        "id": rule.id,
        "version": rule.version,
        "text": format_rule((condition["text"] for condition in conditions), rule.label),
        "summary": rule.summary,
        "conditions": conditions,
        "label": rule.label,
        "expert": rule.expert,
        "support": rule.support,
        "consistency": rule.consistency,
        "quality": rule.quality,
        "utility": rule.utility,
        "lift": rule.lift,
        "n_matched": rule.n_matched,
        "n_right": rule.n_right,
        "points": rule.points,
        "pinned": rule.pinned,
        "asleep": rule.asleep,
        "note": rule.note,
        "author": rule.author,
    }


def rule_from_json(saved: Mapping[str, Any]) -> Rule:
    origin = {} if "points" in saved else {"split_as_before": True}  # an earlier release
    return Rule(
        conditions=tuple(condition_from_json(origin | each) for each in saved["conditions"]),
        label=label_from_json(saved["label"]),
        expert=bool(saved["expert"]),
        points=saved.get("points"),
        pinned=bool(saved.get("pinned")),
        asleep=bool(saved.get("asleep")),
        note=_optional_text(saved.get("note")),
        author=_optional_text(saved.get("author")),
        **{key: saved[key] for key in ("id", "version", "support", "n_matched", "n_right")},
        **{key: saved[key] for key in ("quality", "consistency", "utility", "lift")},
    )


def condition_to_json(condition: Condition, *, cut: bool = False) -> ConditionJSON:
    is_cut = (
        cut and isinstance(condition, ValueSet) and len(condition.values) > MOST_VALUES_WHEN_CUT
    )
    saved: ConditionJSON = {
        "feature": condition.feature,
        "text": condition.summary if is_cut else str(condition),
        "operator": condition.operator,
    }
    if isinstance(condition, Contains):
        saved["word"] = condition.word
        if isinstance(condition, FormerContains):
            saved["split_as_before"] = True
    elif isinstance(condition, ValueSet):
        listed = condition.values[:MOST_VALUES_WHEN_CUT] if is_cut else condition.values
        saved["values"] = [_value_to_json(value) for value in listed]
        saved["n_values"] = len(condition.values)
    elif isinstance(condition, Interval):
        saved["lower"] = _bound_to_json(condition, condition.lower)
        saved["upper"] = _bound_to_json(condition, condition.upper)
        saved["includes_lower"] = condition.includes_lower
        saved["includes_upper"] = condition.includes_upper
        saved["unit"] = condition.unit
    return saved


def condition_from_json(saved: Mapping[str, Any]) -> Condition:
    feature, operator = check_name(_tuples(saved["feature"])), saved["operator"]
    if operator in ("is known", "is unknown"):
        return Known(feature, negated=operator == "is unknown")
    if operator in ("contains", "does not contain"):
        kind = FormerContains if saved.get("split_as_before") else Contains
        return kind(feature, saved["word"], negated=operator != "contains")
    if operator in ("=", "!=", "in", "not in"):
        values = tuple(map(_value_from_json, saved["values"]))
        if saved.get("n_values", 0) > len(values):
            raise ValueError(f"the list of {feature!r} is cut short")
        return ValueSet(feature, values, negated=operator in ("!=", "not in"))
    if saved["unit"] not in UNITS:
        raise ValueError(f"{saved['unit']!r} is not a unit")
    lower, upper = _bound_from_json(saved["lower"]), _bound_from_json(saved["upper"])
    includes = bool(saved["includes_lower"]), bool(saved["includes_upper"])
    return Interval(feature, lower, upper, saved["unit"], *includes)


def label_from_json(saved: Any) -> Any:
    return check_label(_tuples(saved))


def _optional_text(saved: Any) -> str | None:
    if saved is not None and not isinstance(saved, str):
        raise ValueError(f"{saved!r} is not text")
    return saved


def _tuples(saved: Any) -> Any:
    return tuple(map(_tuples, saved)) if isinstance(saved, list | tuple) else saved


def _bound_to_json(interval: Interval, bound: float | None) -> float | str | None:
    if bound is None:
        return None
    text = interval.format_bound(bound)
    return text if math.isinf(bound) or isinstance(read_bare(text), Time) else float(bound)


def _bound_from_json(saved: float | str | None) -> float | None:
    return None if saved is None else float(read_bare(saved) if isinstance(saved, str) else saved)


def _value_to_json(value: Category) -> Any:
    if isinstance(value, Time) or (isinstance(value, float) and math.isinf(value)):
        return {"literal": format_value(value)}
    return value


def _value_from_json(saved: Any) -> Category:
    value = read_bare(saved["literal"]) if isinstance(saved, dict) else saved
    if not isinstance(value, Category):
        raise ValueError(f"{saved!r} is not a value")
    return value
