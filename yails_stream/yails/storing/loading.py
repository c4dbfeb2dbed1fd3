"""Fill a new engine from a file's content. Its parameters may differ from those that were saved."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.compiled.bits import from_flags, members_of
from yails_stream.data.values import UNITS, check_label, check_name
from yails_stream.rules.json_form import rule_from_json
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import calls, sizes
from yails_stream.yails.engine import Concept, Engine
from yails_stream.yails.intake.features import RateOf
from yails_stream.yails.memory import columns, storage
from yails_stream.yails.reading.rules import RuleReader
from yails_stream.yails.state.memory import Window
from yails_stream.yails.state.query import IN_RECENT
from yails_stream.yails.state.rules import N_VOTES, Theory
from yails_stream.yails.storing import checks, layout
from yails_stream.yails.storing.checks import require
from yails_stream.yails.storing.dumping import Content
from yails_stream.yails.tiers import dormant

# What has been learned cannot be carried over to other values of these.
_FIXED = ("nominal_attributes", "text_attributes", "combination")


def restore(engine: Engine, saved: Mapping[str, Any], arrays: Arrays) -> None:
    state, params = engine.state, engine.params
    for name in _FIXED:
        if _as_given(params[name]) != _as_given(saved["params"][name]):
            raise ValueError(f"{name} cannot differ in a copy that keeps what was learned")
    contents = checks.checked_contents(saved, arrays)
    _restore_names(engine, saved)
    _fill(layout.MODEL, state, contents["model"])
    for name in layout.COLUMNS.arrays:
        state.columns[name][: state.n_columns] = contents["columns"][name]
    state.is_class[: state.n_classes] = 1

    engine.widen_recent(min(len(contents["recent"]["label"]), params["max_rules"]))
    _restore_recent(state.recent, contents["recent"])
    _restore_window(state.recent.window, contents["recent window"])
    _restore_lasting(engine, contents["lasting"], contents["lasting window"])
    _restore_values(engine, contents["values"])
    _restore_foreground(engine, contents["foreground"])
    _restore_reservoir(engine, contents["reservoir"])
    for index, concept in enumerate(saved["concepts"]):
        content = contents[f"concept {index}"]
        theory = dormant.new_theory(engine, min(len(content["label"]), state.recent.rule_limit))
        _restore_recent(theory, content)
        theory.n_made, rules = (
            len(theory.label),
            [rule_from_json(rule) for rule in concept["foreground"]],
        )
        trust = [float(each) for each in concept["trust"]]
        engine.concepts.append(Concept(theory, rules, trust, float(concept["error_rate"])))
    require(engine.concepts != [] or not state.is_concept_kept, "concepts")
    checks.check_names(engine)
    columns.refresh(engine)
    state.experts.n_matched[:] = [rule.n_matched for rule in engine.expert_rules]
    state.experts.n_right[:] = [rule.n_right for rule in engine.expert_rules]
    if saved.get("names_rare_values"):  # as format 1 did
        for column in np.flatnonzero(state.columns["is_many_valued"][: state.n_columns]).tolist():
            engine.change(calls.UNNAME_RARE, column)
    _fit_foreground_to_mode(engine)


def _as_given(value: Any) -> Any:
    return set(value or ()) if not isinstance(value, str) else value


def _restore_names(engine: Engine, saved: Mapping[str, Any]) -> None:
    schema, vocabulary = engine.schema, engine.schema.vocabulary
    engine.add_classes([check_label(label) for label in saved["classes"]])
    engine.state.n_classes = len(engine.classes)
    for name, order in saved["inferred"]:
        vocabulary.infer_nominal(check_name(name), order)
    names = [
        RateOf(check_name(each["rate_of"])) if "rate_of" in each else check_name(each["name"])
        for each in saved["features"]
    ]
    columns.add(engine, names)
    vocabulary.units[:] = [each.get("unit") for each in saved["features"]]
    require(set(vocabulary.units) <= {None, *UNITS}, "units")
    require(
        len(vocabulary.columns) == len(names) and len(engine.class_index) == len(engine.classes),
        "names",
    )
    for column, name in enumerate(names):
        require(not isinstance(name, RateOf) or vocabulary.columns[name.feature] < column, "rates")
    schema.searched_for_words = set(map(check_name, saved["searched_for_words"]))
    schema.banned = dict.fromkeys(map(check_name, saved["banned_features"]))
    engine.expert_rules = [rule_from_json(rule) for rule in saved["expert_rules"]]
    engine.banned_rules = [rule_from_json(rule) for rule in saved["banned_rules"]]
    engine.set_limits()


def _put(target: Any, source: Any) -> None:
    common = tuple(map(slice, map(min, target.shape, source.shape)))
    target[common] = source[common]


def _fill(part: layout.Part, struct: Any, content: Content, *skipped: str) -> None:
    for name in part.whole_numbers + part.real_numbers:
        if name not in skipped:
            setattr(struct, name, content[name])
    for name in part.arrays:
        if name not in skipped:
            _put(getattr(struct, name), content[name])


def _drop_long_rules(rules: Any, limit: int) -> None:
    rules.n_conditions[rules.n_conditions > limit] = 0


def _restore_recent(theory: Theory, content: Content) -> None:
    _fill(layout.RECENT, theory, content, "foreground", "votes", "bias")
    _drop_long_rules(theory, theory.tested.shape[1])
    votes = content["votes"][: len(theory.label)]
    n_rules, n_pairs = len(votes), votes.shape[1] // 2
    by_pair = votes.reshape(n_rules, n_pairs, 2 * N_VOTES).transpose(1, 0, 2)
    _put(theory.recent_votes, by_pair.reshape(n_pairs, n_rules * 2 * N_VOTES))
    _put(theory.recent_bias, content["bias"].ravel())
    theory.foreground[:] = from_flags(content["foreground"][:n_rules], len(theory.foreground))


def _restore_window(window: Window, content: Content) -> None:
    n_added, n_rows, capacity = content["n_added"], len(content["labels"]), len(window.labels)
    order = np.arange(n_rows)
    if content["capacity"] != capacity:
        order = storage.ring_order(n_rows, n_added, content["capacity"])[-capacity:]
        n_added = len(order)
    window.n_added = n_added
    _put(window.cells, content["cells"][order])
    _put(window.labels, content["labels"][order])
    window.mistakes[:] = from_flags(content["mistakes"][order], len(window.mistakes))


def _restore_lasting(engine: Engine, content: Content, window: Content) -> None:
    lasting = engine.state.lasting
    limit = max(engine.limits.lasting_rules, len(content["label"]))
    engine.resize_lasting(window["capacity"], sizes.lasting_room(content["n_made"], limit))
    _fill(layout.LASTING, lasting, content)
    lasting.rule_limit, lasting.n_made = (
        limit,
        min(lasting.n_made, limit) if limit > content["rule_limit"] else lasting.n_made,
    )
    _drop_long_rules(lasting, lasting.tested.shape[1])
    _restore_window(lasting.window, window)


def _restore_values(engine: Engine, content: Content) -> None:
    values, lengths = engine.state.values, content["length"].astype(np.int64)
    n_entries, n_bytes = len(lengths), len(content["spellings"])
    values.resize(sizes.of_values(n_entries + n_entries // 8 + 128, n_bytes + n_bytes // 8 + 2048))
    _fill(layout.VALUES, values, content, *layout.ENTRY_FIELDS)
    for name in layout.ENTRY_FIELDS:
        values.entries[name][:n_entries] = content[name]
    values.entries["start"][:n_entries] = np.cumsum(lengths) - lengths
    values.n_entries, values.n_bytes = n_entries, n_bytes
    calls.calls.index_values(engine.state.address)


def _restore_foreground(engine: Engine, content: Content) -> None:
    listed, rules = engine.state.foreground, engine.state.foreground.rules
    engine.fit_foreground(content["codes_per_rule"])
    require(len(content["label"]) == len(listed.order), "slots")
    own = ("n_conditions", "label", "n_matched", "n_right")
    _fill(
        layout.FOREGROUND,
        listed,
        content,
        *own,
        *layout.CONDITION_FIELDS,
        "codes",
        "codes_per_rule",
    )
    for name in own:
        _put(getattr(rules, name), content[name])
    for name in layout.CONDITION_FIELDS:
        _put(rules.conditions[name], content[name])
    n_codes = content["stop"].max(axis=1)
    for slot, codes in enumerate(np.split(content["codes"], np.cumsum(n_codes)[:-1])):
        rules.codes[rules.first_code[slot] : rules.first_code[slot] + len(codes)] = codes
    listed.n_members = len(content["order"])
    listed.is_member[content["order"]] = True
    for slot in np.flatnonzero(rules.n_conditions > rules.conditions.shape[1]).tolist():
        engine.change(calls.DROP_SLOT, slot)


def _restore_reservoir(engine: Engine, content: Content) -> None:
    reservoir, n_slots = engine.state.reservoir, len(engine.state.foreground.order)
    reservoir.n_added = content["n_added"]
    by_class = ("seen_by_class", "thinning")
    for name in by_class:
        _put(getattr(reservoir, name), content[name])
    rows = {name: content[name] for name in layout.RESERVOIR.arrays if name not in by_class}
    rows["matches"] = np.unpackbits(rows["matches"], axis=1, count=n_slots, bitorder="little").view(
        np.bool_
    )
    storage.write_reservoir(engine, rows)


def _fit_foreground_to_mode(engine: Engine) -> None:
    """Format 1 and the paper's split mark recent rules as the foreground. A list takes them."""
    state = engine.state
    counts = state.n_promotions, state.n_demotions
    marked = members_of(state.recent.foreground)
    if not state.is_selective:
        for slot in np.flatnonzero(state.foreground.rules.n_conditions).tolist():
            engine.change(calls.DROP_SLOT, slot)
    elif len(marked):
        state.recent.foreground[:] = 0
        rules = RuleReader(engine).rules(IN_RECENT, marked)
        for _, place in sorted(
            zip(rules, marked.tolist(), strict=True),
            key=lambda pair: (-pair[0].quality, pair[0].id),
        ):
            engine.change(calls.PROMOTE_RECENT, place)
    state.n_promotions, state.n_demotions = counts
