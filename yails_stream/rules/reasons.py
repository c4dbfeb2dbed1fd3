"""Reasons: each feature's points in an answer, with a text that a customer could be told."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from yails_stream.arguments import check_whole
from yails_stream.data.values import Features, Label, plain
from yails_stream.errors import InputError
from yails_stream.rules.conditions import COUNT, Condition, Contains, Interval
from yails_stream.rules.literals import format_name, format_number, format_value, quote
from yails_stream.rules.rule import Rule
from yails_stream.rules.shapley import share_out


class Reason(NamedTuple):
    """The log-odds that one feature's value, or one word, added for a class over its rival."""

    feature: Any
    value: Any
    points: float
    text: str


class Odds(NamedTuple):
    """Two classes, and the log of the first's probability over the second's."""

    target: Label
    rival: Label
    log_odds: float


def odds_of(probabilities: Mapping[Label, float], label: Label | None, default: Label) -> Odds:
    """Set a class beside the likeliest other, or beside itself if it is the only one."""
    target = default if label is None else label
    if target not in probabilities:
        some = ", ".join(map(format_value, list(probabilities)[:20]))
        raise InputError("label", f"is {format_value(target)}, not one of the classes: {some}")
    others = dict(probabilities)
    own = others.pop(target)
    rival = max(others, key=others.__getitem__, default=target)
    other = probabilities[rival]
    if own and other:
        return Odds(target, rival, math.log(own) - math.log(other))
    return Odds(target, rival, math.inf if own else -math.inf)


def check_n_reasons(n: int | None) -> int | None:
    return None if n is None else check_whole("n", n, 0, 2**31)


def strongest_first(reasons: Iterable[Reason]) -> list[Reason]:
    return sorted(reasons, key=lambda reason: -abs(reason.points))


def reason_for(name: Any, x: Features, points: float, among: Interval | None = None) -> Reason:
    """Word a feature's value, with the range that made it count."""
    value = x.get(name)
    known = value if type(value) in (str, int) else plain(name, value)
    if known is None and among and among.unit == COUNT and name not in x:
        value = known = 0
    if known is None:
        return Reason(name, None, points, f"{format_name(name)} is unknown")
    if type(known) is float:
        short = float(f"{known:.6g}") if abs(known) < 1e4 else round(known, 2)
        spelled = format_number(short if not among or among.spans(short) else known)
    else:
        spelled = format_value(known)
    note = _word_range(among, among.unit) if among else ""
    return Reason(name, value, points, f"{format_name(name)} is {spelled}{note}")


def reason_for_word(name: Any, word: str, points: float, is_there: bool = True) -> Reason:
    operator = "contains" if is_there else "does not contain"
    return Reason(name, word, points, f"{format_name(name)} {operator} {quote(word)}")


@functools.lru_cache(maxsize=4096)
def _word_range(among: Interval, unit: str) -> str:
    sides = []
    if among.lower is not None:
        words = "at least" if among.includes_lower else "over"
        sides.append(f"{words} {among.format_bound(among.lower)}")
    if among.upper is not None:
        words = "at most" if among.includes_upper else "under"
        sides.append(f"{words} {among.format_bound(among.upper)}")
    return f" ({' and '.join(sides)})" if sides else ""


def side_of(condition: Condition, x: Features) -> Interval | None:
    """Return the range of a condition, or that beside it, which holds a row's number."""
    if not isinstance(condition, Interval):
        return None
    name, lower, upper, unit = condition.feature, condition.lower, condition.upper, condition.unit
    sides = [condition]
    if lower is not None:
        sides.append(Interval(name, None, lower, unit, False, not condition.includes_lower))
    if upper is not None:
        sides.append(Interval(name, upper, None, unit, not condition.includes_upper))
    return next((side for side in sides if side.holds(x)), None)


def of_deciding_rule(rule: Rule, x: Features) -> list[Reason]:
    """A rule that decides outright has no points to share, so its features get none."""
    by_feature = {
        (each.feature, getattr(each, "word", None)): _of_condition(each, x, 0.0)
        for each in rule.conditions
    }
    return list(by_feature.values())


def of_points(terms: Iterable[tuple[Rule, Sequence[float], float]], x: Features) -> list[Reason]:
    """Add up each feature's part in some rules, each given with its `shares` and its points."""
    totals: dict[Any, float] = defaultdict(float)
    strongest: dict[Any, tuple[float, Condition]] = {}
    for rule, shares, points in terms:
        met, parts = [bool(each.holds(x)) for each in rule.conditions], [0.0] * len(shares)
        share_out(met, shares, len(met), parts)
        for condition, part in zip(rule.conditions, parts, strict=True):
            key, own = (condition.feature, getattr(condition, "word", None)), part * points
            totals[key] += own
            if abs(own) > strongest.get((key, own > 0), (0.0,))[0]:
                strongest[key, own > 0] = abs(own), condition
    return strongest_first(
        _of_condition(strongest[key, points > 0][1], x, points)
        for key, points in totals.items()
        if points
    )


def _of_condition(condition: Condition, x: Features, points: float) -> Reason:
    if not isinstance(condition, Contains):
        return reason_for(condition.feature, x, points, side_of(condition, x))
    holds = condition.holds(x) if condition.feature in x else None
    is_there = holds is not None and holds != condition.negated
    return reason_for_word(condition.feature, condition.word, points, is_there)
