"""Read a rule from its printed form, or from what an analyst types."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from yails_stream.data.values import DURATION, MOMENT, NUMBER, Category, Label, as_number, unit_of
from yails_stream.errors import RuleSyntaxError
from yails_stream.rules.conditions import (
    COUNT,
    Condition,
    Contains,
    FormerContains,
    Interval,
    Known,
    ValueSet,
)
from yails_stream.rules.literals import BARE_NAME, BARE_VALUE, Time, format_name, quote, read_bare

MAX_RULE_LENGTH = 4_000_000
MAX_CONDITIONS = 256
MAX_VALUES = 100_000  # in one rule, with its names and bounds
MAX_NESTING = 8

_SPACE = re.compile(r"\s*")
_QUOTED = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_SINGLE_QUOTED = re.compile(r"'(?:[^']++|'')*+'")
_SIGN = re.compile(r"[<>=!]+")
_LESS = re.compile(r"<=?(?![<>=!])")
_WORD_IN_ERROR = re.compile(r"\S{0,40}")
_OR_ABSENT = re.compile(r"\(\s*or\s+absent\s*\)", re.IGNORECASE)
_KEYWORDS = {
    keyword: re.compile(keyword.replace(" ", r"\s+") + r"(?!\w)", re.IGNORECASE)
    for keyword in (
        *("IF", "AND", "OR", "THEN"),
        *("in", "not in", "contains", "does not contain", "is a number", "is known", "is unknown"),
    )
}
_NULLS = frozenset({"null", "none", "nan", "nil"})
_BRACKETS = {"{": "}", "(": ")", "[": "]"}
_OPERATORS = (
    "=, !=, <, <=, >, >=, in, not in, contains, does not contain, is a number, is known"
    " or is unknown"
)


class KnownFeature(Protocol):
    """What the parser needs of an entry in `model.features`."""

    @property
    def name(self) -> Any: ...
    @property
    def kind(self) -> str: ...
    @property
    def categories(self) -> Sequence[Category]: ...
    @property
    def unit(self) -> str | None: ...
    @property
    def is_count(self) -> bool: ...
    @property
    def is_split_as_before(self) -> bool: ...


class _Literal(NamedTuple):
    value: Any
    spelling: str | None  # of a bare word, which may stand for text after all
    position: int


def parse_rule(
    text: str,
    features: Iterable[KnownFeature] = (),
    classes: Iterable[Label] = (),
    *,
    strict: bool = False,
) -> tuple[tuple[Condition, ...], Label]:
    """Return a rule's conditions and label, or raise a `RuleSyntaxError` that points at the word.

    Given a model's `features` and `classes`, a bare word means what it means to that model, and
    an interval takes its feature's unit. With `strict`, what is likely to be a slip is refused.

    >>> conditions, label = parse_rule("if country = 'XX' and amount>=500 then 1", classes=["1"])
    >>> [str(condition) for condition in conditions], label
    (['country = XX', 'amount >= 500'], '1')
    """
    if not isinstance(text, str):
        raise TypeError(f"a rule is text, not {type(text).__name__}")
    return _Parser(text, features, classes, strict).rule()


class _Parser:
    """Recursive descent. Each method reads one thing at `position`, and the space after it."""

    def __init__(
        self, text: str, features: Iterable[KnownFeature], classes: Iterable[Label], strict: bool
    ) -> None:
        self.text, self.strict = text, strict
        self.features = {feature.name: feature for feature in features}
        self.classes = {label: label for label in classes}
        self.position = self.n_literals = 0

    def rule(self) -> tuple[tuple[Condition, ...], Label]:
        if len(self.text) > MAX_RULE_LENGTH:
            raise self.error(f"a rule has at most {MAX_RULE_LENGTH:,} characters")
        self.take(_SPACE)
        if not self.keyword("IF"):
            raise self.error("a rule starts with IF")
        conditions = [self.condition()]
        while self.keyword("AND"):
            if len(conditions) == MAX_CONDITIONS:
                raise self.error(f"a rule has at most {MAX_CONDITIONS} conditions")
            conditions.append(self.condition())
        if _KEYWORDS["OR"].match(self.text, self.position):
            raise self.error("a rule has no OR: list the values, as in {a, b}, or write two rules")
        if not self.keyword("THEN"):
            raise self.error("expected AND or THEN; a value with punctuation needs quotes")
        label = self.key(self.literal("a label", BARE_VALUE), self.classes)
        if self.position < len(self.text):
            raise self.error("expected nothing after the label")
        return tuple(conditions), self.classes.get(label, label)

    def condition(self) -> Condition:
        first = self.literal("a feature", BARE_NAME)
        start = self.position
        if sign := self.take(_LESS):
            return self.below(first, sign)
        name = self.key(first, self.features)
        sign = self.take(_SIGN)
        if sign in (">", ">="):
            lower = self.literal("a number or a date", BARE_NAME)
            return self.interval(name, lower, None, includes_lower=sign == ">=")
        if sign in ("=", "==", "!=", "<>"):
            value = self.literal("a value", BARE_VALUE)
            return self.value_set(name, [value], negated=sign in ("!=", "<>"))
        if sign is None:
            if operator := self.keyword("in") or self.keyword("not in"):
                return self.value_set(name, self.listed(), negated=operator == "not in")
            if operator := self.keyword("contains") or self.keyword("does not contain"):
                return self.contains(name, negated=operator != "contains")
            if self.keyword("is a number"):
                return self.interval(name, None, None)
            if operator := self.keyword("is known") or self.keyword("is unknown"):
                return Known(name, negated=operator == "is unknown")
        raise self.error(f"expected {_OPERATORS} after {format_name(name)[:40]}", start)

    def below(self, first: _Literal, sign: str) -> Interval:
        """Read the rest of `feature < upper`, or of `lower < feature < upper`."""
        second = self.literal("a number or a date", BARE_NAME)
        if last_sign := self.take(_LESS):
            upper = self.literal("a number or a date", BARE_NAME)
            name = self.key(second, self.features)
            return self.interval(name, first, upper, sign == "<=", last_sign == "<=")
        name = self.key(first, self.features)
        return self.interval(name, None, second, includes_upper=sign == "<=")

    def interval(
        self,
        name: Any,
        lower: _Literal | None,
        upper: _Literal | None,
        includes_lower: bool = False,
        includes_upper: bool = True,
    ) -> Interval:
        low, high = self.bound(lower), self.bound(upper)
        for literal in filter(None, (lower, upper) if self.strict else ()):
            self.check_unit(name, literal)
        if upper and low is not None and high is not None and low > high:
            raise self.error("the upper bound is below the lower one", upper.position)
        units = {unit_of(literal.value) for literal in (lower, upper) if literal}
        unit = max(filter(None, units - {NUMBER}), default=NUMBER)
        if unit == NUMBER and (feature := self.features.get(name)):
            unit = COUNT if feature.is_count else feature.unit or NUMBER
        interval = Interval(name, low, high, unit, includes_lower, includes_upper)
        start = self.position
        if not self.take(_OR_ABSENT):
            return interval
        if not interval.spans(0.0):
            raise self.error("an absent count reads as 0, which is outside this range", start)
        return replace(interval, unit=COUNT)

    def bound(self, literal: _Literal | None) -> float | None:
        if literal is None:
            return None
        value = literal.spelling or literal.value
        number = as_number(value) if isinstance(value, str) else None
        if number is None:
            raise self.error("expected a number or an ISO 8601 date", literal.position)
        return number

    def value_set(self, name: Any, literals: list[_Literal], *, negated: bool) -> Condition:
        for literal in literals:
            if isinstance(literal.value, tuple):
                raise self.error("expected one value; a list follows `in`", literal.position)
        feature = self.features.get(name)
        known = set(feature.categories if feature and self.strict else ())
        for literal in literals if self.strict else ():
            if literal.spelling is not None and literal.spelling not in known:
                self.check_unit(name, literal)
                self.check_word(name, literal.spelling, literal.position, negated)
        values = _resolve(literals, feature) if feature else [item.value for item in literals]
        return ValueSet(name, tuple(values), negated)

    def check_unit(self, name: Any, literal: _Literal) -> None:
        feature = self.features.get(name)
        units = feature and feature.unit, unit_of(literal.value)
        if units == (MOMENT, DURATION):
            problem = (
                f"{format_name(name)} holds whole dates, so compare it with one, such as "
                "2024-02-25T22:00Z; for the time of day, send the hour as a feature of its own"
            )
            raise self.error(problem, literal.position)
        if units == (DURATION, MOMENT):
            problem = f"{format_name(name)} holds times of day or spans, such as 22:00, not dates"
            raise self.error(problem, literal.position)

    def check_word(self, name: Any, word: str, position: int, negated: bool) -> None:
        """Refuse a bare word that is no known value, and that SQL would read as something else."""
        as_text = f"for the text itself, write {quote(word)}"
        if word.lower() in _NULLS:
            meant = Known(name, negated=not negated)
            raise self.error(f"for a missing value, write {meant}; {as_text}", position)
        if word in self.features and word != name:
            problem = "a rule cannot compare two features, so send their comparison as a feature"
            raise self.error(f"{problem}; {as_text}", position)

    def contains(self, name: Any, *, negated: bool) -> Contains:
        literal = self.literal("a word", BARE_VALUE)
        word = literal.spelling or literal.value
        is_former = name in self.features and self.features[name].is_split_as_before
        try:
            kind = FormerContains if is_former else Contains
            return kind(name, word if isinstance(word, str) else "", negated)
        except ValueError:
            problem = "expected one word of letters, digits or _; give each word its own condition"
            if is_former:
                problem += ", as this model splits text as the release that stored it did"
            raise self.error(problem, literal.position) from None

    def key(self, literal: _Literal, known: dict[Any, Any]) -> Any:
        """Return the feature name or the label that a literal stands for."""
        if isinstance(literal.value, Time):
            return literal.spelling
        if literal.value in known:
            return literal.value
        return _known_spelling(literal, known) or literal.value

    def listed(self, depth: int = 0) -> list[_Literal]:
        closing = _BRACKETS.get(self.text[self.position : self.position + 1])
        if closing is None:
            raise self.error("expected a list, such as {a, b}")
        self.advance(self.position + 1)
        literals = []
        while not self.symbol(closing):
            literals.append(self.literal("a value", BARE_VALUE, depth))
            if not self.symbol(",") and not self.text.startswith(closing, self.position):
                raise self.error(f"expected a comma or {closing}")
        return literals

    def literal(self, what: str, bare: re.Pattern[str], depth: int = 0) -> _Literal:
        start = self.position
        self.n_literals += 1
        if self.n_literals > MAX_VALUES:
            raise self.error(f"a rule has at most {MAX_VALUES:,} values")
        if phrase := self.take(bare):
            spelling = " ".join(phrase.split())
            return _Literal(read_bare(spelling), spelling, start)
        if quoted := self.take(_QUOTED):
            try:
                return _Literal(json.loads(quoted, strict=False), None, start)
            except json.JSONDecodeError:
                raise self.error("a backslash in double quotes must be doubled", start) from None
        if quoted := self.take(_SINGLE_QUOTED):
            return _Literal(quoted[1:-1].replace("''", "'"), None, start)
        if self.text.startswith("(", start):
            if depth == MAX_NESTING:
                raise self.error(f"brackets nest at most {MAX_NESTING} deep")
            return _Literal(tuple(self.key(p, {}) for p in self.listed(depth + 1)), None, start)
        if self.text.startswith("…", start):
            raise self.error("a summary leaves values out; use the rule's whole text")
        if self.text.startswith(('"', "'"), start):
            raise self.error("this quote is never closed")
        raise self.error(f"expected {what}; a keyword or punctuation needs straight quotes")

    def keyword(self, keyword: str) -> str | None:
        return keyword if self.take(_KEYWORDS[keyword]) else None

    def symbol(self, symbol: str) -> bool:
        found = self.text.startswith(symbol, self.position)
        if found:
            self.advance(self.position + 1)
        return found

    def take(self, pattern: re.Pattern[str]) -> str | None:
        match = pattern.match(self.text, self.position)
        if match is None:
            return None
        self.advance(match.end())
        return match[0]

    def advance(self, position: int) -> None:
        space = _SPACE.match(self.text, position)
        self.position = space.end() if space else position

    def error(self, problem: str, position: int | None = None) -> RuleSyntaxError:
        position = self.position if position is None else position
        word = _WORD_IN_ERROR.match(self.text, position)
        return RuleSyntaxError(problem, word[0] if word else "", position)


def _resolve(literals: list[_Literal], feature: KnownFeature) -> list[Category]:
    """Read a bare 7, true or date as text, where the feature's categories are such text."""
    known = set(feature.categories)
    texts = {category for category in feature.categories if isinstance(category, str)}
    is_all_text = feature.kind == "nominal" and 0 < len(texts) == len(known)

    def resolve(literal: _Literal) -> Any:
        value, spelling, _ = literal
        if spelling is None or (value in known and not isinstance(value, Time)):
            return value
        is_text = is_all_text or (feature.kind == "nominal" and isinstance(value, Time))
        return _known_spelling(literal, texts) or (spelling if is_text else value)

    return list(map(resolve, literals))


def _known_spelling(literal: _Literal, known: Container[Any]) -> str | None:
    """Return the known text that a bare word spells. Files write booleans in any case."""
    word = literal.spelling
    if word is None:
        return None
    cases = (word.lower(), word.title(), word.upper()) if isinstance(literal.value, bool) else ()
    return next((text for text in (word, *cases) if text in known), None)
