"""Fill a new engine from a file's content. Its parameters may differ from those that were saved."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.data.values import UNITS, check_label, check_name
from yails_stream.rules.json_form import rule_from_json
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import binning, columns, removal, sizes, storage, tables
from yails_stream.yails.engine import Concept, Engine
from yails_stream.yails.kernels.calls import calls, shared
from yails_stream.yails.kernels.records import BASE, CONDITION, Points, Rules, Scorecard
from yails_stream.yails.storing import checks, layout
from yails_stream.yails.storing.checks import require
from yails_stream.yails.storing.layout import Content


def restore(engine: Engine, saved: Mapping[str, Any], arrays: Arrays) -> None:
    state, params = engine.state, engine.params
    for name in ("nominal_attributes", "text_attributes"):
        if set(params[name] or ()) != set(saved["params"][name] or ()):
            raise ValueError(f"{name} cannot differ in a copy that keeps what was learned")
    contents = checks.checked_contents(saved, arrays)
    restore_names(engine, saved)
    _fill(layout.MODEL, state, contents["model"])
    _fill(layout.CLASSES, state.classes, contents["classes"])
    for name in layout.COLUMNS.arrays:
        state.columns[name][: state.n_columns] = contents["columns"][name]
    _restore_values(engine, contents["values"])
    state.memory.n_added = contents["memory"].pop("n_added")
    storage.write_memory(engine, contents["memory"])
    state.n_hard = min(len(contents["hard examples"]["number"]), len(state.hard))
    for name in layout.HARD.arrays:
        state.hard[name][: state.n_hard] = contents["hard examples"][name][: state.n_hard]

    is_smaller = params["max_rules"] < saved["params"]["max_rules"]
    most = engine.limits.slots if is_smaller else None
    pool = _table(contents["pool"], most)
    engine.grow_pool(len(pool.label))
    tables.unpack(pool, state.pool)
    _fill(layout.POINTS, state.points, contents["points"])
    removal.remove_slots(
        engine, state.pool, np.flatnonzero(state.pool.n_conditions == 0)[BASE + 1 :]
    )
    _restore_foreground(engine, contents["foreground rules"], contents["foreground"])
    for index, concept in enumerate(saved["concepts"]):
        pool = _table(contents[f"concept {index} pool"], most)
        points = Points(state.points.sizes | {"slots": len(pool.label)})
        _fill(layout.POINTS, points, contents[f"concept {index} points"])
        members = _table(contents[f"concept {index} foreground rules"])
        card = Scorecard(state.foreground.sizes | {"slots": len(members.label)}, rules=members)
        _fill(layout.FOREGROUND, card, contents[f"concept {index} foreground"])
        engine.concepts.append(Concept(pool, points, card, float(concept["error_rate"])))
    require(engine.concepts != [] or not state.is_concept_kept, "concepts")

    binning.reindex(engine, (contents["bins"]["columns"], contents["bins"]["cells"]))
    checks.check_names(engine)
    columns.refresh(engine)
    if engine.pool_gives_points and contents["pool"]["n_conditions"][len(state.pool.label) :].any():
        calls.retrain(state.address, engine.spare.address)
    state.experts.n_matched[:] = [rule.n_matched for rule in engine.expert_rules]
    state.experts.n_right[:] = [rule.n_right for rule in engine.expert_rules]


def restore_names(engine: Engine, saved: Mapping[str, Any]) -> None:
    schema, vocabulary = engine.schema, engine.schema.vocabulary
    engine.add_classes([check_label(label) for label in saved["classes"]])
    engine.state.n_classes = len(engine.classes)
    for name, order in saved["inferred"]:
        vocabulary.infer_nominal(check_name(name), order)
    names = [check_name(each["name"]) for each in saved["features"]]
    columns.add(engine, names)
    vocabulary.units[:] = [each["unit"] for each in saved["features"]]
    require(set(vocabulary.units) <= {None, *UNITS}, "units")
    require(len(vocabulary.columns) == len(names), "features")
    require(len(engine.class_index) == len(engine.classes), "classes")
    schema.searched_for_words = set(map(check_name, saved["searched_for_words"]))
    schema.split_as_before = set(map(check_name, saved.get("split_as_before", ())))
    schema.invited = set(map(check_name, saved["invited_features"]))
    schema.banned = dict.fromkeys(map(check_name, saved["banned_features"]))
    engine.expert_rules = [rule_from_json(rule) for rule in saved["expert_rules"]]
    engine.banned_rules = [rule_from_json(rule) for rule in saved["banned_rules"]]
    engine.set_limits()


def _fill(part: layout.Part, struct: Any, content: Content) -> None:
    """Copy a part into the struct's fields of the same names, as far as it fits."""
    for name in part.whole_numbers + part.real_numbers:
        setattr(struct, name, content[name])
    for name in part.arrays.keys() & struct.arrays.keys():
        target, source = getattr(struct, name), content[name]
        common = tuple(map(slice, map(min, target.shape, source.shape)))
        target[common] = source[common]


def _table(content: Content, most: int | None = None) -> Rules:
    lengths, n_codes = content["n_conditions"], content["n_codes"].astype(np.int64)
    conditions = np.zeros((len(lengths), lengths.max(initial=0)), CONDITION)
    is_in_use = np.arange(conditions.shape[1]) < lengths[:, None]
    for name in ("column", "test", "lower", "upper", "or_absent"):
        conditions[name][is_in_use] = content[name]
    conditions["stop"][is_in_use] = n_codes
    own = conditions["stop"].astype(np.int64)
    conditions["stop"], conditions["first"] = own.cumsum(axis=1), own.cumsum(axis=1) - own
    first_code = own.sum(axis=1).cumsum() - own.sum(axis=1)
    by_slot = {name: content[name][:most].copy() for name in tables.BY_SLOT}
    return Rules.of(
        conditions=conditions[:most],
        first_code=first_code[:most],
        codes=content["codes"].copy(),
        **by_slot,
    )


def _restore_values(engine: Engine, content: Content) -> None:
    values, lengths = engine.state.values, content["length"].astype(np.int64)
    n_entries, n_bytes = len(lengths), len(content["spellings"])
    values.resize(sizes.of_values(n_entries + n_entries // 8 + 128, n_bytes + n_bytes // 8 + 2048))
    _fill(layout.VALUES, values, content)
    for name in content.keys() - values.arrays.keys():
        values.entries[name][:n_entries] = content[name]
    values.entries["start"][:n_entries] = np.cumsum(lengths) - lengths
    values.n_entries, values.n_bytes = n_entries, n_bytes
    shared.index_values(engine.state.address)


def _restore_foreground(engine: Engine, rules: Content, content: Content) -> None:
    card = engine.state.foreground
    tables.grow_table(card.rules, int(np.count_nonzero(rules["n_conditions"])) + 1)
    tables.unpack(_table(rules), card.rules)
    engine.fit_foreground()
    _fill(layout.FOREGROUND, card, content)
    n_held = np.count_nonzero(card.rules.n_conditions)
    engine.state.foreground_version += bool(n_held < np.count_nonzero(rules["n_conditions"]))
