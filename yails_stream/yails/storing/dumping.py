"""Write a model in the format of `layout`, with no spare room, so equal models give equal bytes."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.rules.json_form import rule_to_json
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import binning, parameters, storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import Points, Rules, Scorecard
from yails_stream.yails.storing import layout
from yails_stream.yails.storing.layout import Content


def dump(engine: Engine) -> tuple[dict[str, Any], Arrays]:
    return join(header_of(engine), contents_of(engine), layout.parts(len(engine.concepts)))


def header_of(engine: Engine) -> dict[str, Any]:
    schema, experts = engine.schema, engine.state.experts
    vocabulary = schema.vocabulary
    records = zip(experts.n_matched.tolist(), experts.n_right.tolist(), strict=True)
    former = sorted(schema.split_as_before, key=repr)
    return {
        "params": parameters.to_json(engine.params),
        "classes": list(engine.classes),
        "features": [
            {"name": name, "unit": unit}
            for name, unit in zip(vocabulary.names, vocabulary.units, strict=True)
        ],
        "inferred": [[name, list(ranks)] for name, ranks in vocabulary.inferred.items()],
        "searched_for_words": sorted(schema.searched_for_words, key=repr),
        **({"split_as_before": former} if former else {}),
        "invited_features": sorted(schema.invited, key=repr),
        "banned_features": list(schema.banned),
        "expert_rules": [
            rule_to_json(dataclasses.replace(rule, n_matched=n_matched, n_right=n_right))
            for rule, (n_matched, n_right) in zip(engine.expert_rules, records, strict=True)
        ],
        "banned_rules": [rule_to_json(rule) for rule in engine.banned_rules],
        "concepts": [{"error_rate": concept.error_rate} for concept in engine.concepts],
    }


def contents_of(engine: Engine) -> dict[str, Content]:
    state, values = engine.state, engine.state.values
    in_use = {"columns": state.n_columns, "classes": state.n_classes}
    in_use |= {"entries": values.n_entries, "bytes": values.n_bytes}
    hard = np.roll(state.hard[: state.n_hard], -state.n_hard)
    contents = {
        "model": _content(layout.MODEL, state, in_use),
        "classes": _content(layout.CLASSES, state.classes, in_use),
        "columns": _fields(state.columns[: state.n_columns]),
        "bins": dict(zip(("columns", "cells"), binning.present_edges(engine), strict=True)),
        "memory": storage.read_memory(engine) | {"n_added": state.memory.n_added},
        "hard examples": _fields(hard),
        "values": _content(
            layout.VALUES, values, in_use, _fields(values.entries[: values.n_entries])
        ),
        "pool": content_of_rules(state.pool),
        "points": _points(state.points, state.n_classes),
        "foreground rules": content_of_rules(state.foreground.rules),
        "foreground": _scorecard(state.foreground, state.n_classes),
    }
    for index, concept in enumerate(engine.concepts):
        contents[f"concept {index} pool"] = content_of_rules(concept.pool)
        contents[f"concept {index} points"] = _points(concept.points, state.n_classes)
        contents[f"concept {index} foreground rules"] = content_of_rules(concept.foreground.rules)
        contents[f"concept {index} foreground"] = _scorecard(concept.foreground, state.n_classes)
    return contents


def join(
    saved: dict[str, Any], contents: Mapping[str, Content], parts: Mapping[str, layout.Part]
) -> tuple[dict[str, Any], Arrays]:
    """Put the parts' numbers in the header, and copy their arrays under their full names."""
    numbers: dict[str, dict[str, float]] = {}
    arrays = {}
    for name, part in parts.items():
        content = contents[name]
        numbers[name] = {each: int(content[each]) for each in part.whole_numbers}
        numbers[name] |= {each: float(content[each]) for each in part.real_numbers}
        for each, (kind, *_) in part.arrays.items():
            arrays[f"{name}: {each}"] = np.array(content[each], kind, order="C")
    return saved | {"numbers": numbers}, arrays


def _fields(records: Any) -> Content:
    return {name: records[name] for name in records.dtype.names}


def _content(
    part: layout.Part, struct: Any, in_use: dict[str, int], given: Content | None = None
) -> Content:
    """Take what is not given from the struct's fields of the same names."""
    content = {name: getattr(struct, name) for name in part.whole_numbers + part.real_numbers}
    content |= given or {}
    for name, (_, *dimensions) in part.arrays.items():
        if name not in content:
            content[name] = getattr(struct, name)[
                tuple(slice(in_use.get(each)) for each in dimensions)
            ]
    return content


def _points(points: Points, n_classes: int) -> Content:
    return _content(layout.POINTS, points, {"classes": n_classes})


def _scorecard(card: Scorecard, n_classes: int) -> Content:
    by_slot = [name for name, shape in layout.FOREGROUND.arrays.items() if "slots" in shape]
    in_use = {name: getattr(card, name) * (card.rules.n_conditions > 0) for name in by_slot}
    return _content(layout.FOREGROUND, card, {"classes": n_classes}, in_use)


def content_of_rules(rules: Rules) -> Content:
    conditions, is_in_use = rules.conditions[tables.in_use(rules)], rules.n_conditions > 0
    by_slot = {name: getattr(rules, name) * is_in_use for name in tables.BY_SLOT}
    lists = {
        "n_codes": conditions["stop"] - conditions["first"],
        "codes": tables.listed_codes(rules)[0],
    }
    return by_slot | _fields(conditions) | lists
