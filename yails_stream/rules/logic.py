"""What conditions imply, so that a rule which could never decide is known before it is added."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from yails_stream.rules.conditions import Condition, Contains, Interval, Known, ValueSet


def contradiction(conditions: Sequence[Condition]) -> list[Condition]:
    """Return the conditions on some feature that no value meets together, or none."""
    for feature in dict.fromkeys(each.feature for each in conditions):
        own = [each for each in conditions if each.feature == feature]
        if not _can_hold(own):
            return own
    return []


def implies(conditions: Sequence[Condition], others: Sequence[Condition]) -> bool:
    """Tell whether every row that meets some conditions is sure to meet others."""
    return all(
        _implies([each for each in conditions if each.feature == other.feature], other)
        for other in others
    )


def _can_hold(own: list[Condition]) -> bool:
    if all(each.allows_absent() for each in own):
        return True
    if Known(own[0].feature, negated=True) in own:
        return False
    if (listed := _listed(own)) is not None:
        return bool(listed)
    words = [each for each in own if isinstance(each, Contains)]
    lowest, highest = _bounds(own)
    return lowest <= highest and len(set(words)) == len({each.word for each in words})


def _implies(own: list[Condition], other: Condition) -> bool:
    if other in own:
        return True
    if all(each.allows_absent() for each in own) and not (own and other.allows_absent()):
        return False
    if (listed := _listed(own)) is not None:
        return all(map(other.allows, listed))
    if isinstance(other, Contains) and not other.negated:  # a longer word may have it
        words = (each.word for each in own if isinstance(each, Contains) and not each.negated)
        return any(map(other.allows, words))
    if isinstance(other, Known):
        return not other.negated
    has_range, (lowest, highest) = any(isinstance(each, Interval) for each in own), _bounds(own)
    if isinstance(other, Interval):
        return has_range and bool(other.spans(lowest) and other.spans(highest))
    if not (isinstance(other, ValueSet) and other.negated):
        return False
    is_known = Known(other.feature, negated=True) not in own
    return is_known and not any(all(each.allows(v) for each in own) for v in other.values)


def _listed(own: list[Condition]) -> list[Any] | None:
    """Return the only values that meet them all, if a list names those."""
    for condition in own:
        if isinstance(condition, ValueSet) and not condition.negated:
            return [v for v in condition.values if all(each.allows(v) for each in own)]
    return None


def _bounds(own: list[Condition]) -> tuple[float, float]:
    """Return the lowest and the highest number that the ranges leave."""
    closed = [each.closed_bounds() for each in own if isinstance(each, Interval)]
    lowers, uppers = zip(*closed, (-math.inf, math.inf), strict=True)
    return max(lowers), min(uppers)
