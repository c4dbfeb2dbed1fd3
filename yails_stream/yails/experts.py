"""What a person may do to rules: add, edit, move, pin and remove. Each checks before it changes."""

from __future__ import annotations

import dataclasses

from yails_stream.data.values import NUMBER
from yails_stream.errors import InputError, UnknownRuleError
from yails_stream.rules.conditions import COUNT, Contains, Interval
from yails_stream.rules.rule import Rule
from yails_stream.yails import binning, columns, drafts, exact_form, foreground, removal
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import IN_EXPERTS, IN_FOREGROUND, IN_VALUES, WORD
from yails_stream.yails.kernels.scorecard.card import PINNED, n_rules_wanted
from yails_stream.yails.reading.rules import reader_of
from yails_stream.yails.spelling import spell


def add(engine: Engine, rule: Rule, before: int | None, check: bool, dry_run: bool) -> Rule:
    rule = dataclasses.replace(rule, id=engine.state.last_id + 1)
    rules = _checked(_placed(engine, rule, before), rule, check)
    if dry_run:
        return rule
    engine.state.last_id += 1
    return _install(engine, rules, rule)


def edit(engine: Engine, rule_id: int, draft: Rule, check: bool, dry_run: bool) -> Rule:
    """A learned rule that is edited becomes an expert's. A note that is not given stays."""
    reader = reader_of(engine)
    kept_in, place = reader.find(rule_id)
    old, rules = reader.rule(kept_in, place), list(engine.expert_rules)
    note = old.note if draft.note is None else draft.note
    author = old.author if draft.author is None else draft.author
    rule = dataclasses.replace(draft, id=rule_id, version=old.version + 1, note=note, author=author)
    at = place if kept_in == IN_EXPERTS else len(rules)
    rules[at : at + 1] = [rule]
    _checked(rules, rule, check)
    if dry_run:
        return rule
    if kept_in != IN_EXPERTS:
        _remove_learned(engine, kept_in, place)
    return _install(engine, rules, rule)


def move(engine: Engine, rule_id: int, before: int | None, dry_run: bool) -> Rule:
    rule = engine.expert_rules[_place_of(engine, rule_id, "rule")]
    rules = engine.expert_rules if before == rule_id else _placed(engine, rule, before)
    _checked(rules, rule, check=True)
    return rule if dry_run else _install(engine, rules, rule)


def _place_of(engine: Engine, rule_id: int, field: str) -> int:
    kept_in, place = reader_of(engine).find(rule_id)
    if kept_in != IN_EXPERTS:
        raise InputError(
            field, f"names rule {rule_id}, which is learned; only experts' have an order"
        )
    return place


def _placed(engine: Engine, rule: Rule, before: int | None) -> list[Rule]:
    at = len(engine.expert_rules) if before is None else _place_of(engine, before, "before")
    earlier, later = engine.expert_rules[:at], engine.expert_rules[at:]
    return [*_without(earlier, rule.id), rule, *_without(later, rule.id)]


def _without(rules: list[Rule], rule_id: int) -> list[Rule]:
    return [rule for rule in rules if rule.id != rule_id]


def _checked(rules: list[Rule], changed: Rule, check: bool) -> list[Rule]:
    drafts.check_room(rules, "expert")
    if check:
        drafts.check_order(rules, changed)
    return rules


def _install(engine: Engine, rules: list[Rule], rule: Rule) -> Rule:
    engine.count_in_class(rule.label)
    keep_experts(engine, rules)
    follow_features(engine, rule)
    reader = reader_of(engine)
    return reader.rule(*reader.find(rule.id))


def keep_experts(engine: Engine, rules: list[Rule]) -> None:
    """Make these the experts' rules. Each keeps its record, unless it has been reworded."""
    state, old = engine.state, engine.expert_rules
    records = zip(state.experts.n_matched.tolist(), state.experts.n_right.tolist(), strict=True)
    by_wording = {(rule.id, rule.version): own for rule, own in zip(old, records, strict=True)}
    state.foreground_version += _as_shown(rules) != _as_shown(old)
    engine.expert_rules = list(rules)
    exact_form.compile_experts(engine)
    for place, rule in enumerate(engine.expert_rules):
        record = by_wording.get((rule.id, rule.version), (0, 0))
        state.experts.n_matched[place], state.experts.n_right[place] = record
    drop_unused(engine, old)


def _as_shown(rules: list[Rule]) -> list[tuple[int, int]]:
    return [(rule.id, rule.version) for rule in rules if not rule.asleep]


def follow_features(engine: Engine, rule: Rule) -> None:
    """Give each feature of a rule a column, and read it as the rule does."""
    schema, vocabulary = engine.schema, engine.schema.vocabulary
    for condition in rule.conditions:
        name = condition.feature
        if name in schema.banned:
            continue
        if name not in vocabulary.columns:
            is_count = isinstance(condition, Interval) and condition.unit == COUNT
            is_token = engine.state.is_wide and condition == Interval(name, 0.0)
            columns.add(engine, [name], [float(is_count or is_token)])
        column = vocabulary.columns[name]
        if isinstance(condition, Contains) and name not in schema.text:
            vocabulary.infer_nominal(name)
            schema.searched_for_words.add(name)
        elif isinstance(condition, Interval) and vocabulary.awaits_number(column):
            vocabulary.units[column] = NUMBER if condition.unit == COUNT else condition.unit
            columns.reread_as_numbers(engine, column)
    columns.refresh(engine)


def drop_unused(engine: Engine, former: list[Rule]) -> None:
    """Let go of the labels, the phrases and the features that only these rules had brought."""
    state, schema = engine.state, engine.schema
    labels = {rule.label for rule in (*engine.expert_rules, *engine.banned_rules)}
    for label in dict.fromkeys(rule.label for rule in former if rule.label not in labels):
        if label in engine.class_index and not state.classes.counts[engine.class_index[label]]:
            removal.remove_class(engine, label)
    for phrase in exact_form.phrases_of(former):
        if phrase.word not in schema.phrases.get(phrase.feature, ()):
            removal.drop_tokens(engine, [engine.code_of(phrase.feature, WORD, spell(phrase.word))])
    names = {condition.feature for rule in former for condition in rule.conditions}
    unseen = [
        name
        for name in names - exact_form.features_of_experts(engine)
        if name in schema.vocabulary.columns
        and not state.columns["n_present"][schema.vocabulary.columns[name]]
    ]
    for name in schema.searched_for_words.intersection(unseen):
        schema.searched_for_words.remove(name)
        schema.vocabulary.drop_inferred(name)
    columns.remove(engine, unseen)


def remove(engine: Engine, rule_id: int) -> None:
    kept_in, place = reader_of(engine).find(rule_id)
    if kept_in == IN_EXPERTS:
        keep_experts(engine, _without(engine.expert_rules, rule_id))
    else:
        _remove_learned(engine, kept_in, place)


def _release_id(engine: Engine, kept_in: int, place: int) -> None:
    """Another rule takes over a background rule's id. This goes on under a new one."""
    state = engine.state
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


def pin(engine: Engine, rule_id: int, dry_run: bool) -> None:
    """The paper's learner has no scorecard to keep a rule in, so there it becomes an expert's."""
    state, card, reader = engine.state, engine.state.foreground, reader_of(engine)
    kept_in, place = reader.find(rule_id)
    rule = reader.rule(kept_in, place)
    if kept_in == IN_EXPERTS or rule.pinned:
        return
    if not engine.pool_gives_points:
        rules = [*engine.expert_rules, dataclasses.replace(rule, expert=True)]
        drafts.check_room(rules, "expert")
        if dry_run:
            return
        _remove_learned(engine, kept_in, place)
        _install(engine, rules, rules[-1])
        state.experts.n_matched[-1], state.experts.n_right[-1] = rule.n_matched, rule.n_right
        return
    most = n_rules_wanted(state.n_classes)
    if len(foreground.pinned_slots(card)) >= most:
        raise InputError("rule", f"is one too many: at most {most} rules can be pinned")
    if kept_in != IN_FOREGROUND and not foreground.can_hold(engine, rule):
        raise InputError("rule", "is too long for the scorecard, so it cannot be pinned")
    if dry_run:
        return
    promote(engine, rule_id)
    card.safe_until[reader.find(rule_id)[1]] = PINNED
    state.foreground_version += 1
    state.revision += 1


def unpin(engine: Engine, rule_id: int, dry_run: bool) -> None:
    state, (kept_in, place) = engine.state, reader_of(engine).find(rule_id)
    if kept_in == IN_EXPERTS or not engine.pool_gives_points:
        raise InputError("rule", f"{rule_id} is not in a scorecard; to undo it, remove it")
    if kept_in == IN_FOREGROUND and state.foreground.safe_until[place] == PINNED and not dry_run:
        state.foreground.safe_until[place] = 0
        state.foreground_version += 1
        state.revision += 1
