"""Read the rule that an expert has typed, and refuse one that would not do what it says."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from yails_stream.errors import InputError
from yails_stream.rules import logic
from yails_stream.rules.conditions import COUNT, Condition, Contains, Interval
from yails_stream.rules.parsing import parse_rule
from yails_stream.rules.rule import Rule
from yails_stream.yails import exact_form
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels import records
from yails_stream.yails.reading import features

MAX_RULES = 1000  # that experts may have added, and that they may have banned
MAX_CONDITIONS = 32
MAX_VALUES = 1_000_000  # in all of either
MAX_NOTE = 4096  # characters, and of an author


def parse(engine: Engine, text: str, *, check: bool = True) -> Rule:
    """Without `check`, a rule is taken as it is even if it may not say what was meant."""
    conditions, label = parse_rule(text, features.describe(engine), engine.classes, strict=check)
    _check_kinds(engine, conditions)
    conditions = tuple(exact_form.as_read(engine, _as_count(engine, each)) for each in conditions)
    if check and (clash := logic.contradiction(conditions)):
        both = " and ".join(each.summary for each in clash)
        problem = f"could never match, as no value meets {both}; for either one, write two rules"
        raise InputError("rule", problem)
    return Rule(0, conditions, label, 0.0, 0.0, 0, 1.0, expert=True)


def signed(rule: Rule, note: str | None, author: str | None) -> Rule:
    for name, text in ("note", note), ("author", author):
        if text is not None and not (isinstance(text, str) and len(text) <= MAX_NOTE):
            raise InputError(name, f"must be text of at most {MAX_NOTE} characters")
    return dataclasses.replace(rule, note=note, author=author)


def check_order(rules: Sequence[Rule], changed: Rule) -> None:
    """Refuse an order in which one rule leaves no row for another, if either is the changed one."""
    place = [rule.id for rule in rules].index(changed.id)
    for earlier in rules[:place]:
        if not earlier.asleep and logic.implies(changed.conditions, earlier.conditions):
            is_same = logic.implies(earlier.conditions, changed.conditions)
            advice = "edit that one, as it cannot go before it" if is_same else "put it before that"
            problem = (
                f"could never decide, as rule {earlier.id} ({earlier.summary}) takes all of its"
                f" rows first; {advice}{'' if is_same else f', with before={earlier.id}'}"
            )
            raise InputError("rule", problem)
    for later in rules[place + 1 :]:
        if not later.asleep and logic.implies(later.conditions, changed.conditions):
            problem = (
                f"would take every row of rule {later.id} ({later.summary}), which could then never"
                " decide; remove that rule, or do not put this one before it"
            )
            raise InputError("rule", problem)


def check_room(rules: Sequence[Rule], kind: str) -> None:
    if len(rules) > MAX_RULES:
        raise InputError("rule", f"is one too many: a model has at most {MAX_RULES} {kind} rules")
    n_values = sum(len(getattr(each, "values", ())) for rule in rules for each in rule.conditions)
    if n_values > MAX_VALUES:
        raise InputError("rule", f"lists too much: {kind} rules list at most {MAX_VALUES} values")


def _as_count(engine: Engine, condition: Condition) -> Condition:
    """In sparse rows, a number that is too rare for a column is a count too."""
    name = condition.feature
    if isinstance(condition, Interval) and name not in engine.schema.vocabulary.columns:
        place = engine.find_values([engine.code_of(name, records.POSITIVE, True)])[0].item()
        return condition if place == records.NONE else dataclasses.replace(condition, unit=COUNT)
    return condition


def _check_kinds(engine: Engine, conditions: tuple[Condition, ...]) -> None:
    schema = engine.schema
    if len(conditions) > MAX_CONDITIONS:
        raise InputError("rule", f"has {len(conditions)} conditions; the limit is {MAX_CONDITIONS}")
    compared = {condition.feature for condition in conditions if isinstance(condition, Interval)}
    for condition in conditions:
        name, reading = condition.feature, schema.reading(condition.feature)
        is_numeric = reading in (records.NUMERIC, records.DATED)
        if name in schema.banned:
            raise InputError(name, "is a banned feature")
        if isinstance(condition, Interval) and not (is_numeric or reading == records.OPEN):
            raise InputError(name, "holds categories or text, so list its values with = or in")
        if isinstance(condition, Contains) and (
            is_numeric or reading == records.RANKED or name in compared
        ):
            raise InputError(name, "holds numbers or ranks, so it contains no words")
