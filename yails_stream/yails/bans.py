"""Ban a rule or a feature, and lift the ban. What people wrote only sleeps meanwhile."""

from __future__ import annotations

import dataclasses
from typing import Any

from yails_stream.data.values import check_name
from yails_stream.errors import UnknownRuleError
from yails_stream.yails import columns, drafts, experts, foreground, removal, storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import NONE
from yails_stream.yails.reading.rules import reader_of


def ban_rule(engine: Engine, rule_id: int) -> None:
    reader = reader_of(engine)
    rule = reader.rule(*reader.find(rule_id))
    banned = dataclasses.replace(rule, expert=False, pinned=False, asleep=False)
    drafts.check_room([*engine.banned_rules, banned], "banned")
    engine.banned_rules.append(banned)
    if rule.expert:
        _set_asleep(engine, rule_id, True)
    else:
        experts.remove(engine, rule_id)
    experts.follow_features(engine, banned)
    _enforce(engine)


def allow_rule(engine: Engine, rule_id: int) -> None:
    """An expert's rule wakes in its place. One of the scorecard must earn its place again."""
    lifted = [rule for rule in engine.banned_rules if rule.id == rule_id]
    if not lifted:
        raise UnknownRuleError(rule_id)
    engine.banned_rules = [rule for rule in engine.banned_rules if rule.id != rule_id]
    _set_asleep(engine, rule_id, False)
    experts.drop_unused(engine, lifted)
    columns.refresh(engine)
    _enforce(engine)
    if lifted[0].points is not None and lifted[0].label in engine.class_index:
        foreground.promote(engine, lifted[0])


def _set_asleep(engine: Engine, rule_id: int, asleep: bool) -> None:
    rules = [
        dataclasses.replace(rule, asleep=asleep) if rule.id == rule_id else rule
        for rule in engine.expert_rules
    ]
    experts.keep_experts(engine, rules)


def _enforce(engine: Engine) -> None:
    """Remove the near copies of banned rules, and silence the rules on one value that are one."""
    values = engine.state.values
    places = engine.find_values(values.banned_codes)[0]
    places = places[places != NONE]
    values.entries["is_banned"] = False
    values.entries["is_banned"][places] = True
    values.by_class[places[~storage.has_counts(values.entries[places])]] = 0
    removal.remove_banned(engine)
    engine.recount()


def ban_feature(engine: Engine, feature: Any) -> None:
    """Drop a feature's column, its values and the learned rules on it, and ignore it."""
    name, schema = check_name(feature), engine.schema
    removal.drop_tokens(engine, engine.state.values.entries["code"][engine.entries_of(name)])
    engine.state.foreground_version += name not in schema.banned and _is_tested(engine, name)
    schema.banned[name] = None
    schema.invited.discard(name)
    schema.searched_for_words.discard(name)
    if name in schema.vocabulary.inferred:
        schema.vocabulary.inferred[name] = {}
    columns.remove(engine, [name])
    columns.refresh(engine)
    engine.recount()


def allow_feature(engine: Engine, feature: Any) -> None:
    name = check_name(feature)
    if name not in engine.schema.banned:
        return
    del engine.schema.banned[name]
    engine.schema.refresh()
    engine.state.foreground_version += _is_tested(engine, name)
    for rule in (*engine.expert_rules, *engine.banned_rules):
        if any(condition.feature == name for condition in rule.conditions):
            experts.follow_features(engine, rule)


def _is_tested(engine: Engine, name: Any) -> bool:
    return any(each.feature == name for rule in engine.expert_rules for each in rule.conditions)
