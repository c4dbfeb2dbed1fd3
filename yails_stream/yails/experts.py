"""What a person may do to rules: add, edit, pin, remove and ban. Each checks before it changes."""

from __future__ import annotations

import dataclasses

from yails_stream.data.values import NUMBER, Label
from yails_stream.errors import InputError, UnknownRuleError
from yails_stream.rules.conditions import COUNT, Condition, Contains, Interval
from yails_stream.rules.parsing import parse_rule
from yails_stream.rules.rule import Rule
from yails_stream.yails import binning, columns, exact_form, foreground, removal, storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels import records
from yails_stream.yails.kernels.calls import shared
from yails_stream.yails.kernels.records import IN_EXPERTS, IN_FOREGROUND, IN_VALUES
from yails_stream.yails.reading import features
from yails_stream.yails.reading.rules import reader_of

MAX_RULES = 1000  # that experts may have added, and that they may have banned
MAX_CONDITIONS = 32
MAX_VALUES = 1_000_000  # in all of either


def parse(engine: Engine, text: str) -> Rule:
    conditions, label = parse_rule(text, features.describe(engine), engine.classes)
    _check_conditions(engine, conditions)
    conditions = tuple(exact_form.as_read(engine, _as_count(engine, each)) for each in conditions)
    return _new_rule(0, conditions, label)


def _as_count(engine: Engine, condition: Condition) -> Condition:
    """In sparse rows, a number that is too rare for a column is a count too."""
    name = condition.feature
    if isinstance(condition, Interval) and name not in engine.schema.vocabulary.columns:
        is_token = (
            engine.find_values([engine.code_of(name, records.POSITIVE, True)])[0] != records.NONE
        )
        return dataclasses.replace(condition, unit=COUNT) if is_token.item() else condition
    return condition


def _new_rule(
    rule_id: int, conditions: tuple[Condition, ...], label: Label, version: int = 1
) -> Rule:
    return Rule(rule_id, conditions, label, 0.0, 0.0, 0, 1.0, version, expert=True)


def _check_conditions(engine: Engine, conditions: tuple[Condition, ...]) -> None:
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


def _check_room(rules: list[Rule], kind: str) -> None:
    if len(rules) > MAX_RULES:
        raise InputError("rule", f"is one too many: a model has at most {MAX_RULES} {kind} rules")
    n_values = sum(len(getattr(each, "values", ())) for rule in rules for each in rule.conditions)
    if n_values > MAX_VALUES:
        raise InputError("rule", f"lists too much: {kind} rules list at most {MAX_VALUES} values")


def add(engine: Engine, text: str) -> Rule:
    rule = dataclasses.replace(parse(engine, text), id=engine.state.last_id + 1)
    _check_room([*engine.expert_rules, rule], "expert")
    engine.state.last_id += 1
    return _install(engine, rule, len(engine.expert_rules))


def edit(engine: Engine, rule_id: int, text: str) -> Rule:
    """A learned rule that is edited becomes an expert's."""
    reader = reader_of(engine)
    kept_in, place = reader.find(rule_id)
    version = reader.rule(kept_in, place).version + 1
    rule = dataclasses.replace(parse(engine, text), id=rule_id, version=version)
    _check_room([*(each for each in engine.expert_rules if each.id != rule_id), rule], "expert")
    if kept_in != IN_EXPERTS:
        _remove_learned(engine, kept_in, place)
        place = len(engine.expert_rules)
    return _install(engine, rule, place)


def pin(engine: Engine, rule_id: int) -> Rule:
    reader = reader_of(engine)
    kept_in, place = reader.find(rule_id)
    rule = reader.rule(kept_in, place)
    if kept_in == IN_EXPERTS:
        return rule
    pinned = _new_rule(rule.id, rule.conditions, rule.label, rule.version)
    _check_room([*engine.expert_rules, pinned], "expert")
    _release_id(engine, kept_in, place)
    return _install(engine, pinned, len(engine.expert_rules), rule.n_matched, rule.n_right)


def _install(engine: Engine, rule: Rule, place: int, n_matched: int = 0, n_right: int = 0) -> Rule:
    engine.count_in_class(rule.label)
    engine.expert_rules[place : place + 1] = [rule]
    _follow_features(engine, rule)
    experts = engine.state.experts
    experts.n_matched[place], experts.n_right[place] = n_matched, n_right
    engine.state.foreground_version += 1
    return reader_of(engine).rule(IN_EXPERTS, place)


def _follow_features(engine: Engine, rule: Rule) -> None:
    """Give each feature of a rule a column, and read it as the rule does."""
    schema, vocabulary = engine.schema, engine.schema.vocabulary
    for condition in rule.conditions:
        name = condition.feature
        if name not in vocabulary.columns:
            is_count = isinstance(condition, Interval) and condition.unit == COUNT
            columns.add(
                engine,
                [name],
                [float(is_count or (engine.state.is_wide and condition == Interval(name, 0.0)))],
            )
        column = vocabulary.columns[name]
        if isinstance(condition, Contains) and name not in schema.text:
            vocabulary.infer_nominal(name)
            schema.searched_for_words.add(name)
        elif isinstance(condition, Interval) and vocabulary.awaits_number(column):
            vocabulary.units[column] = NUMBER if condition.unit == COUNT else condition.unit
            columns.reread_as_numbers(engine, column)
    columns.refresh(engine)


def remove(engine: Engine, rule_id: int) -> None:
    kept_in, place = reader_of(engine).find(rule_id)
    if kept_in == IN_EXPERTS:
        keep_experts(engine, [each for each in engine.expert_rules if each.id != rule_id])
    else:
        _remove_learned(engine, kept_in, place)


def keep_experts(engine: Engine, rules: list[Rule]) -> None:
    """Leave only these of the expert rules, which may be reworded, each with its record."""
    state, places = (
        engine.state,
        {(rule.id, rule.version): at for at, rule in enumerate(engine.expert_rules)},
    )
    for record in (state.experts.n_matched, state.experts.n_right):
        found = [places.get((rule.id, rule.version)) for rule in rules]
        record[: len(rules)] = [0 if place is None else record[place] for place in found]
    state.foreground_version += rules != engine.expert_rules
    engine.expert_rules = rules
    exact_form.compile_experts(engine)


def _release_id(engine: Engine, kept_in: int, place: int) -> None:
    """Another rule takes over a learned one's id. One that gives points goes on under a new id."""
    state = engine.state
    if kept_in == IN_FOREGROUND or not engine.pool_gives_points:
        _remove_learned(engine, kept_in, place)
    else:
        ids = state.values.entries["rule_id"] if kept_in == IN_VALUES else state.pool.rule_id
        ids[place] = state.last_id = state.last_id + 1


def _remove_learned(engine: Engine, kept_in: int, place: int) -> None:
    state, rule_id = engine.state, reader_of(engine).rule(kept_in, place).id
    removal.remove_where(engine, lambda rules: rules.rule_id == rule_id)
    if kept_in == IN_VALUES:
        _release_id(engine, kept_in, place)
        state.values.by_class[place] = 0
    binning.reindex(engine)
    engine.recount()


def ban(engine: Engine, rule_id: int) -> None:
    reader = reader_of(engine)
    rule = dataclasses.replace(reader.rule(*reader.find(rule_id)), expert=False)
    _check_room([*engine.banned_rules, rule], "banned")
    remove(engine, rule_id)
    engine.banned_rules.append(rule)
    _follow_features(engine, rule)
    enforce_bans(engine)


def allow(engine: Engine, rule_id: int) -> None:
    if all(rule.id != rule_id for rule in engine.banned_rules):
        raise UnknownRuleError(rule_id)
    engine.banned_rules = [rule for rule in engine.banned_rules if rule.id != rule_id]
    columns.refresh(engine)
    enforce_bans(engine)


def enforce_bans(engine: Engine) -> None:
    """Remove the near copies of banned rules, and silence the value rules that are one."""
    values = engine.state.values
    values.entries["is_banned"] = False
    for rule in engine.banned_rules:
        places = engine.find_values(_value_rule_codes(engine, rule))[0]
        places = places[places != records.NONE]
        values.entries["is_banned"][places] = True
        values.by_class[places[~storage.has_counts(values.entries[places])]] = 0
    removal.remove_banned(engine)
    engine.recount()


def _value_rule_codes(engine: Engine, rule: Rule) -> list[int]:
    """Return the codes of the value rules that say what a rule says, or one item of its list."""
    if any(getattr(condition, "negated", False) for condition in rule.conditions):
        return []
    codes = exact_form.compile_conditions(engine, rule.conditions)[1]
    if len(rule.conditions) == 1:
        (condition,) = rule.conditions
        signs = [
            s
            for s in (records.POSITIVE, records.NEGATIVE)
            if condition == exact_form.sign_condition(condition.feature, s)
        ]
        return codes + [engine.code_of(condition.feature, sign, True) for sign in signs]
    return [shared.pair_code(*codes)] if len(rule.conditions) == len(codes) == 2 else []


def promote(engine: Engine, rule_id: int) -> bool:
    reader = reader_of(engine)
    try:
        kept_in, place = reader.find(rule_id)
    except UnknownRuleError:
        return False
    if kept_in in (IN_EXPERTS, IN_FOREGROUND):
        return False
    if not foreground.promote(engine, reader.rule(kept_in, place)):
        return False
    _release_id(engine, kept_in, place)
    return True
