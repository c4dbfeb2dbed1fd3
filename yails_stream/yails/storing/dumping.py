"""Write a model in the format of `layout`, with no spare room, so equal models give equal bytes."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from yails_stream.compiled.bits import to_flags
from yails_stream.rules.json_form import rule_to_json
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import parameters
from yails_stream.yails.engine import Engine
from yails_stream.yails.intake.features import RateOf
from yails_stream.yails.memory import storage
from yails_stream.yails.state.memory import Window
from yails_stream.yails.state.rules import N_VOTES, Theory
from yails_stream.yails.storing import layout

Content = dict[str, Any]


def dump(engine: Engine) -> tuple[dict[str, Any], Arrays]:
    state, schema = engine.state, engine.schema
    contents = {
        "model": _content(layout.MODEL, state, _sizes(engine)),
        "columns": {name: state.columns[name][: state.n_columns] for name in layout.COLUMNS.arrays},
        "recent": _recent(engine, state.recent),
        "recent window": _window(engine, state.recent.window),
        "lasting": _content(layout.LASTING, state.lasting, _theory_sizes(engine, state.lasting)),
        "lasting window": _window(engine, state.lasting.window),
        "reservoir": _reservoir(engine),
        "values": _values(engine),
        "foreground": _foreground(engine),
    }
    for index, concept in enumerate(engine.concepts):
        contents[f"concept {index}"] = _recent(engine, concept.theory)
    records = zip(state.experts.n_matched.tolist(), state.experts.n_right.tolist(), strict=True)
    saved = {
        "params": parameters.to_json(engine.params),
        "classes": list(engine.classes),
        "features": [
            {"rate_of": name.feature} if isinstance(name, RateOf) else {"name": name, "unit": unit}
            for name, unit in zip(schema.vocabulary.names, schema.vocabulary.units, strict=True)
        ],
        "inferred": [[name, list(ranks)] for name, ranks in schema.vocabulary.inferred.items()],
        "searched_for_words": sorted(schema.searched_for_words, key=repr),
        "banned_features": list(schema.banned),
        "expert_rules": [
            rule_to_json(dataclasses.replace(rule, n_matched=n_matched, n_right=n_right))
            for rule, (n_matched, n_right) in zip(engine.expert_rules, records, strict=True)
        ],
        "banned_rules": [rule_to_json(rule) for rule in engine.banned_rules],
        "concepts": [
            {
                "foreground": list(map(rule_to_json, each.foreground)),
                "trust": each.trust,
                "error_rate": each.error_rate,
            }
            for each in engine.concepts
        ],
    }
    return join(saved, contents)


def join(saved: dict[str, Any], contents: dict[str, Content]) -> tuple[dict[str, Any], Arrays]:
    """Put the parts' numbers in the header, and copy their arrays under their full names."""
    numbers, arrays = {}, {}
    for name, part in layout.parts(len(saved["concepts"])).items():
        content = contents[name]
        numbers[name] = {each: int(content[each]) for each in part.whole_numbers}
        numbers[name] |= {each: float(content[each]) for each in part.real_numbers}  # type: ignore[misc]
        for each, (kind, *_) in part.arrays.items():
            arrays[f"{name}: {each}"] = np.array(content[each], kind, order="C")
    return saved | {"numbers": numbers}, arrays


def _sizes(engine: Engine) -> dict[str, int]:
    return {"columns": engine.state.n_columns, "classes": engine.state.n_classes}


def _theory_sizes(engine: Engine, theory: Theory) -> dict[str, int]:
    n_slots = theory.rule_limit or len(theory.rule_id)
    return _sizes(engine) | {"rules": min(theory.n_made, n_slots)}  # slots fill from the first


def _content(part: layout.Part, struct: Any, in_use: dict[str, int], **given: Any) -> Content:
    """Take what is not given from the struct's fields of the same names."""
    content = {
        name: getattr(struct, name)
        for name in part.whole_numbers + part.real_numbers
        if name not in given
    }
    for name, (_, *dimensions) in part.arrays.items():
        if name not in given:
            content[name] = getattr(struct, name)[
                tuple(slice(in_use.get(each)) for each in dimensions)
            ]
    return content | given


def _recent(engine: Engine, theory: Theory) -> Content:
    in_use = _theory_sizes(engine, theory)
    n_rules, n_pairs = in_use["rules"], (in_use["classes"] + 1) // 2
    by_pair = theory.recent_votes[:n_pairs, : n_rules * 2 * N_VOTES].reshape(
        n_pairs, n_rules, 2 * N_VOTES
    )
    return _content(
        layout.RECENT,
        theory,
        in_use,
        foreground=to_flags(theory.foreground)[:n_rules],
        votes=by_pair.transpose(1, 0, 2).reshape(n_rules, 2 * n_pairs, N_VOTES),
        bias=theory.recent_bias.reshape(-1, N_VOTES)[: 2 * n_pairs],
    )


def _window(engine: Engine, window: Window) -> Content:
    n_rows = min(window.n_added, len(window.labels))
    mistakes, in_use = to_flags(window.mistakes)[:n_rows], _sizes(engine) | {"rows": n_rows}
    return _content(layout.WINDOW, window, in_use, mistakes=mistakes, capacity=len(window.labels))


def _reservoir(engine: Engine) -> Content:
    rows = storage.read_reservoir(engine)
    rows["matches"] = np.packbits(rows["matches"], axis=1, bitorder="little")
    return _content(layout.RESERVOIR, engine.state.reservoir, _sizes(engine), **rows)


def _values(engine: Engine) -> Content:
    values = engine.state.values
    in_use = _sizes(engine) | {"entries": values.n_entries, "bytes": values.n_bytes}
    fields = {name: values.entries[name][: values.n_entries] for name in layout.ENTRY_FIELDS}
    return _content(layout.VALUES, values, in_use, **fields)


def _foreground(engine: Engine) -> Content:
    listed, rules = engine.state.foreground, engine.state.foreground.rules
    conditions = rules.conditions.copy()
    conditions[np.arange(conditions.shape[1]) >= rules.n_conditions[:, None]] = 0
    return _content(
        layout.FOREGROUND,
        listed,
        _sizes(engine) | {"members": listed.n_members},
        codes=np.concatenate([storage.codes_of(rules, slot) for slot in range(len(conditions))]),
        codes_per_rule=len(rules.codes) // len(conditions),
        **{name: conditions[name] for name in layout.CONDITION_FIELDS},
        **{
            name: getattr(rules, name) for name in ("n_conditions", "label", "n_matched", "n_right")
        },
    )
