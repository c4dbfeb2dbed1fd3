"""Compile a rule's conditions into the exact form that kernels match."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from yails_stream.data.cells import to_code
from yails_stream.data.values import as_number
from yails_stream.errors import InputError
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, ValueSet
from yails_stream.rules.rule import Rule
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import shared
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    CATEGORY,
    CONDITION,
    EQUALS,
    HAS_TOKEN,
    KNOWN,
    LACKS_TOKEN,
    NEGATIVE,
    NONE,
    NOT_AMONG,
    NUMERIC,
    OPEN,
    POSITIVE,
    UNKNOWN,
    WORD,
    Records,
    Rules,
)
from yails_stream.yails.kernels.scalars import Settled
from yails_stream.yails.spelling import spell

Compiled = tuple[Records, list[int]]  # conditions, and their codes


def compile_conditions(engine: Engine, conditions: Sequence[Condition]) -> Compiled:
    compiled, codes = np.zeros(len(conditions), CONDITION), list[int]()
    for record, condition in zip(compiled, conditions, strict=True):
        column = engine.schema.vocabulary.columns.get(condition.feature, NONE)
        test, own = (
            _on_sparse(engine, condition) if column == NONE else _on_column(engine, condition)
        )
        record["column"], record["test"] = NONE if test == HAS_TOKEN else column, test
        record["first"], record["stop"] = len(codes), len(codes) + len(own)
        record["lower"], record["upper"] = -math.inf, math.inf
        codes += sorted(own)
        if isinstance(condition, Interval):
            record["lower"], record["upper"] = condition.closed_bounds()
            record["or_absent"] = condition.allows_absent()
    return compiled, codes


def _on_column(engine: Engine, condition: Condition) -> tuple[int, set[int]]:
    name = condition.feature
    if isinstance(condition, Interval):
        return BETWEEN, set()
    if isinstance(condition, Contains):
        test = LACKS_TOKEN if condition.negated else HAS_TOKEN
        return test, {engine.code_of(name, WORD, spell(condition.word))}
    if isinstance(condition, Known):
        return UNKNOWN if condition.negated else KNOWN, set()
    codes = {code for value in condition.values for code in cell_codes(engine, name, value)}
    return NOT_AMONG if condition.negated else AMONG, codes


def _on_sparse(engine: Engine, condition: Condition) -> tuple[int, set[int]]:
    """Of a feature with no column, rows keep only a token: its sign or its category."""
    name = condition.feature
    if isinstance(condition, Interval) and not condition.spans(0.0):
        sign = POSITIVE if condition.lower is not None and condition.lower >= 0 else NEGATIVE
        if condition == sign_condition(name, sign):
            return HAS_TOKEN, {engine.code_of(name, sign, True)}
    elif isinstance(condition, ValueSet) and condition.operator == "=":
        return HAS_TOKEN, {engine.code_of(name, EQUALS, spell(condition.values[0]))}
    return HAS_TOKEN, {0}  # no remembered row is known to meet it


def sign_condition(name: Any, sign: int) -> Interval:
    return (
        Interval(name, 0.0) if sign == POSITIVE else Interval(name, None, 0.0, includes_upper=False)
    )


def cell_codes(engine: Engine, name: Any, value: Any) -> list[int]:
    """Return the bits of the cells that a feature makes of a value: none if it would refuse it."""
    try:
        settled = engine.schema.settle(name, value)
    except InputError:
        return []
    if engine.schema.reading(name) == OPEN and _is_truth(value):  # it may yet hold either kind
        category = engine.code_of(name, CATEGORY, bool(value))
        return [category] if is_boolean(engine, name, value) else [category, to_code(float(value))]
    if isinstance(settled, Settled):
        return [to_code(settled + 0.0)]
    is_text = engine.schema.is_split(name, value)
    return [engine.code_of(name, CATEGORY, spell(str(value)) if is_text else settled)]


def _is_truth(value: Any) -> bool:
    return type(value) in (bool, int, float) and value in (0, 1)


def is_boolean(engine: Engine, name: Any, value: Any) -> bool:
    """On a feature that has held booleans and no numbers, 1 is True and 0 is False."""
    if not _is_truth(value):
        return False
    codes = [engine.code_of(name, CATEGORY, truth) for truth in (False, True)]
    return bool((engine.find_values(codes)[0] != NONE).any())


def write(rules: Rules, slot: int, compiled: Compiled, label: int) -> None:
    conditions, codes = compiled
    rules.conditions[slot, : len(conditions)] = conditions
    rules.codes[rules.first_code[slot] : rules.first_code[slot] + len(codes)] = codes
    rules.n_conditions[slot], rules.label[slot] = len(conditions), label


def fill(engine: Engine, target: Rules, rules: Sequence[Rule]) -> None:
    """Make a record hold just these rules. Each slot keeps its counts."""
    compiled = [
        compile_conditions(engine, () if rule.asleep else rule.conditions) for rule in rules
    ]
    lengths = [len(codes) for _, codes in compiled]
    n_conditions = max((len(rule.conditions) for rule in rules), default=0)
    target.resize({"slots": len(rules), "conditions": n_conditions, "codes": sum(lengths)})
    target.first_code[:] = np.cumsum([0, *lengths])[:-1]
    for slot, rule in enumerate(rules):
        write(target, slot, compiled[slot], engine.class_index.get(rule.label, NONE))


def as_read(engine: Engine, condition: Condition) -> Condition:
    """A feature of numbers reads "1" as 1. A rule that lists the text must say that it does."""
    if not isinstance(condition, ValueSet) or engine.schema.reading(condition.feature) != NUMERIC:
        return condition
    numbers = (as_number(value) for value in condition.values if isinstance(value, str))
    unlisted = [number for number in numbers if number is not None and number not in condition.keys]
    return replace(condition, values=(*condition.values, *dict.fromkeys(unlisted)))


def compile_experts(engine: Engine) -> None:
    """Compile the added and the banned rules for the present columns."""
    state = engine.state
    for place, rule in enumerate(engine.expert_rules):
        conditions = tuple(as_read(engine, each) for each in rule.conditions)
        if conditions != rule.conditions:
            engine.expert_rules[place] = replace(
                rule, conditions=conditions, version=rule.version + 1
            )
            state.foreground_version += 1
    engine.schema.phrases = {}
    for phrase in phrases_of([*engine.expert_rules, *engine.banned_rules]):
        engine.schema.phrases.setdefault(phrase.feature, set()).add(phrase.word)
    if engine.expert_rules or len(state.experts.label):
        fill(engine, state.experts, engine.expert_rules)
    if engine.banned_rules or len(state.bans.label):
        fill(engine, state.bans, engine.banned_rules)
        codes = sorted(
            {code for rule in engine.banned_rules for code in _value_codes(engine, rule)}
        )
        state.values.resize({"banned codes": len(codes)})
        state.values.banned_codes[:] = codes


def phrases_of(rules: Sequence[Rule]) -> list[Contains]:
    """A text gets a token for a long unspaced word only while a written rule tests it."""
    conditions = (condition for rule in rules for condition in rule.conditions)
    return [each for each in conditions if isinstance(each, Contains) and each.is_phrase]


def without_phrases(rule: Rule) -> Rule:
    """Reword a rule for the remembered examples, which may have only a phrase's pairs."""
    conditions: list[Condition] = []
    for each in rule.conditions:
        if isinstance(each, Contains):
            conditions += (
                replace(each, word=key) for key in each.keys[: 1 if each.negated else None]
            )
        else:
            conditions.append(each)
    return replace(rule, conditions=tuple(conditions))


def _value_codes(engine: Engine, rule: Rule) -> list[int]:
    """Return the codes of the rules on one value that say what a rule, or its list, says."""
    if any(getattr(condition, "negated", False) for condition in rule.conditions):
        return []
    codes = compile_conditions(engine, rule.conditions)[1]
    if len(rule.conditions) > 1:
        return [shared.pair_code(*codes)] if len(rule.conditions) == len(codes) == 2 else []
    name = rule.conditions[0].feature
    signs = [s for s in (POSITIVE, NEGATIVE) if rule.conditions[0] == sign_condition(name, s)]
    return codes + [engine.code_of(name, sign, True) for sign in signs]


def features_of_experts(engine: Engine) -> set[Any]:
    rules = (*engine.expert_rules, *engine.banned_rules)
    return {condition.feature for rule in rules for condition in rule.conditions}
