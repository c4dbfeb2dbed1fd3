"""Reasons: each feature's points in an answer, with a text that a customer could be told."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from yails_stream.arguments import check_whole
from yails_stream.data import text
from yails_stream.data.values import Features, Label, plain
from yails_stream.errors import InputError
from yails_stream.rules.conditions import COUNT, Condition, Contains, Interval, text_of
from yails_stream.rules.literals import format_name, format_number, format_value, quote
from yails_stream.rules.rule import Rule
from yails_stream.rules.shapley import share_out

# A rule, 1 or 0 for each of its conditions, the share of examples that meet each, and its points
Term = tuple[Rule, tuple[int, ...], tuple[float, ...], float]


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


@dataclass
class _Phrase:
    places: set[int]  # in the folded text
    points: float
    strongest: float  # the points of its strongest piece


def reasons_for_words(name: Any, x: Features, points: Mapping[str, float]) -> list[Reason]:
    """Word the points of some words that a row's text has.

    In an unspaced script, pieces that overlap are one cause. So a piece joins the stronger ones
    that it overlaps, and it lengthens their phrase if it is at least half as strong.

    >>> pieces = {"退款": 2.0, "申请": 2.0, "款申": 1.0, "退": 0.5, "要退": 0.25}
    >>> [reason[2:] for reason in reasons_for_words("note", {"note": "我要退款申请"}, pieces)]
    [(5.75, 'note contains "退款申请"')]
    """
    pieces = [word for word, own in points.items() if own and text.is_unspaced(word)]
    value = plain(name, x.get(name)) if pieces else None
    folded = "" if value is None else text.fold(text_of(value))
    pieces = [piece for piece in pieces if piece in folded]
    phrases: list[_Phrase] = []
    for piece in sorted(pieces, key=lambda each: -abs(points[each])):
        start, own = folded.index(piece), points[piece]
        places = set(range(start, start + len(piece)))
        overlapped = [phrase for phrase in phrases if phrase.places & places]
        if not overlapped:
            phrases.append(_Phrase(places, own, own))
            continue
        joined = overlapped[0]
        joined.points += own
        if own / joined.strongest >= 0.5:
            joined.places |= places
            for other in overlapped[1:]:
                joined.places |= other.places
                joined.points += other.points
                phrases.remove(other)
    words = [(word, own) for word, own in points.items() if word not in pieces]
    words += [(folded[min(each.places) : max(each.places) + 1], each.points) for each in phrases]
    return [reason_for_word(name, word, own) for word, own in words]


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


def of_deciding_rule(rule: Rule, x: Features) -> list[Reason]:
    """A rule that decides outright has no points to share, so its features get none."""
    by_subject = {_subject(each): each for each in rule.conditions}
    return [_of_condition(each, bool(each.holds(x)), x, 0.0) for each in by_subject.values()]


def of_points(terms: Iterable[Term], x: Features) -> list[Reason]:
    """Add up each feature's part, or each word's, in some rules of a scorecard."""
    totals: dict[Any, float] = defaultdict(float)
    strongest: dict[Any, tuple[float, Condition, int]] = {}  # by subject and sign
    for rule, outcomes, shares, points in terms:
        parts = _shapley_values(outcomes, shares)
        for condition, is_met, part in zip(rule.conditions, outcomes, parts, strict=True):
            subject, own = _subject(condition), part * points
            totals[subject] += own
            if abs(own) > strongest.get((subject, own > 0), (0.0,))[0]:
                strongest[subject, own > 0] = abs(own), condition, is_met
    reasons, words = [], defaultdict[Any, dict[str, float]](dict)
    for subject, points in totals.items():
        if points:
            _, condition, is_met = strongest[subject, points > 0]
            if isinstance(condition, Contains) and _has_word(condition, bool(is_met), x):
                words[condition.feature][condition.word] = points
            else:
                reasons.append(_of_condition(condition, bool(is_met), x, points))
    for name, own_points in words.items():
        reasons += reasons_for_words(name, x, own_points)
    return strongest_first(reasons)


def _subject(condition: Condition) -> tuple[Any, str | None]:
    return condition.feature, getattr(condition, "word", None)


@functools.lru_cache(maxsize=16_384)
def _shapley_values(outcomes: tuple[int, ...], shares: tuple[float, ...]) -> tuple[float, ...]:
    parts = [0.0] * len(shares)
    share_out(outcomes, shares, len(shares), parts)
    return tuple(parts)


def _of_condition(condition: Condition, is_met: bool, x: Features, points: float) -> Reason:
    name = condition.feature
    if isinstance(condition, Contains):
        return reason_for_word(name, condition.word, points, _has_word(condition, is_met, x))
    if isinstance(condition, Interval):
        return reason_for(name, x, points, condition if is_met else _range_beside(condition, x))
    return reason_for(name, x, points)


def _has_word(condition: Contains, is_met: bool, x: Features) -> bool:
    if condition.negated:  # which an unknown text fails too
        return not is_met and plain(condition.feature, x.get(condition.feature)) is not None
    return is_met


def _range_beside(failed: Interval, x: Features) -> Interval | None:
    """Return the range below an interval or that above it, whichever holds a row's number."""
    name, lower, upper, unit = failed.feature, failed.lower, failed.upper, failed.unit
    sides = []
    if lower is not None:
        sides.append(Interval(name, None, lower, unit, False, not failed.includes_lower))
    if upper is not None:
        sides.append(Interval(name, upper, None, unit, not failed.includes_upper))
    return next((side for side in sides if side.holds(x)), None)
