"""The step from format 1, of release 0.1.0, to as much of format 2 as the next step reads.

Format 1 had one window and one set of rules, which become the recent ones. The window's examples
also start the reservoir and the value table. Its categories had other codes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from yails_stream.compiled.bits import to_flags
from yails_stream.data.cells import category_code, is_absent, is_category
from yails_stream.data.values import check_name, unit_of
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import spelling
from yails_stream.yails.kernels.records import CATEGORY
from yails_stream.yails.kernels.sightings import MANY_UNREPEATED, MANY_VALUES
from yails_stream.yails.kernels.values import MAX_SPELLING
from yails_stream.yails.storing import format_2
from yails_stream.yails.storing.checks import require
from yails_stream.yails.storing.layout import Content
from yails_stream.yails.storing.old_rules import OTHER_BIN, places_of

MAX_REGRET = 2.5  # beside the vote, of a rule that answered alone
_SAME = (
    *("n_cuts", "cuts", "n_categories", "rule_id", "born", "n_conditions", "tested", "allowed"),
    *("hits", "tries", "condition_weights", "subset_counts"),
)


def upgrade(saved: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    params = saved["params"] | {"text_attributes": None, "costs": None}
    numbers, names, units = saved["numbers"], *map(saved["vocabulary"].get, ("names", "units"))
    labels, n_learned, n_classes = arrays["labels"], numbers["n_learned"], len(saved["classes"])
    n_rows, n_rules = len(labels), len(arrays["rule_id"])
    require(arrays["values"].shape == (n_rows, len(names)), "values")
    require((labels < n_classes).all() and len(arrays["class_weights"]) == n_classes, "classes")
    cells, bins, values, dated = _recode(saved, arrays)
    by_class, seen = np.zeros(n_classes, np.float32), np.bincount(labels, minlength=n_classes)

    kept = ("n_learned", "n_promotions", "n_demotions", "random_state", "mean_weight")
    model = {name: numbers[name] for name in kept} | _zeros(
        None, "n_recalls foreground_version is_concept_kept"
    )
    model |= dict.fromkeys(("log_prior", "bias", "handicap"), by_class) | {
        "last_id": numbers["last_id"] + len(values["code"]),
        "class_weights": arrays["class_weights"],
        "trust": np.concatenate([arrays["trust"], np.zeros(5)]),
        "error_rate": 1 - numbers["recent_accuracy"],
        "concept_start": n_learned,
        "is_wide": int(len(names) > 64),
    }
    n_pairs, reliability = (n_classes + 1) // 2, (arrays["hits"] + 0.5) / (arrays["tries"] + 1)
    votes = arrays["votes"].reshape(n_pairs, n_rules, 8).transpose(1, 0, 2)
    has_regret = arrays["regret"] > MAX_REGRET * numbers["leeway"]
    recent = (
        {name: arrays[name] for name in _SAME}
        | _zeros(n_rules, "n_matched n_right")
        | {
            "categories": bins,
            "version": np.ones(n_rules, np.int32),
            "label": arrays["rule_label"],
            "foreground": to_flags(arrays["foreground"])[:n_rules],
            "answers_alone": ~has_regret
            & (reliability >= params["min_reliability"])
            & (params["redundancy"] != "full"),
            "votes": votes.reshape(n_rules, 2 * n_pairs, 4),
            "bias": arrays["bias"].reshape(-1, 4),
        }
    )
    lasting = {name: own[:0] for name, own in recent.items()}
    lasting |= {"votes": np.zeros((0, n_classes), np.float32), "bias": by_class}
    order, ones = (
        np.roll(np.arange(n_rows), -(n_learned % max(n_rows, 1))),
        np.ones(n_rows, np.float32),
    )
    reservoir = {"n_added": n_learned, "cells": cells[order], "labels": labels[order]}
    reservoir |= {
        "weights": ones,
        "stands_for": ones,
        "thinning": by_class,
        "seen_by_class": seen + 1,
    }
    reservoir |= _zeros(n_rows, "token_counts") | _zeros(0, "tokens")
    listed = _zeros(0, "n_conditions label rule_id version born n_matched n_right order codes")
    listed |= _zeros(0, "hits tries", np.float64) | _zeros((0, 0), "stop")
    listed |= {"counts": seen[None].astype(np.float64)}
    values |= {"value_bias": by_class, "word_bias": by_class}
    n_distinct = np.bincount(values.pop("column"), minlength=len(names))
    n_present = (~is_absent(cells)).sum(axis=0)
    unrepeated = (n_distinct >= MANY_UNREPEATED) & (n_distinct > 0.9 * n_present)
    columns = _zeros(len(names), "is_count has_amounts", np.bool_) | {
        "n_seen": np.full(len(names), n_rows),
        "n_present": n_present,
        "n_distinct": n_distinct,
        "is_many_valued": (n_distinct > MANY_VALUES) | unrepeated,
    }

    # A model whose categories are dates' texts goes on reading them as categories.
    nominal = params["nominal_attributes"] or ()
    empty = ("searched_for_words", "banned_features", "expert_rules", "banned_rules", "concepts")
    header = dict.fromkeys(empty, ()) | {
        "params": params,
        "names_rare_values": True,
        "classes": saved["classes"],
        "features": [{"name": name, "unit": unit} for name, unit in zip(names, units, strict=True)],
        "inferred": [(names[at], ()) for at in dated if not units[at] and names[at] not in nominal],
    }
    window = {"n_added": n_learned, "cells": cells, "labels": labels}
    parts = {"model": model, "columns": columns, "recent": recent, "recent window": window}
    parts |= {"lasting": lasting, "reservoir": reservoir, "values": values, "foreground": listed}
    header["numbers"] = {
        part: {name: own for name, own in content.items() if not isinstance(own, np.ndarray)}
        for part, content in parts.items()
    }
    return header, {
        f"{part}: {name}": own
        for part, content in parts.items()
        for name, own in content.items()
        if isinstance(own, np.ndarray)
    }


def _zeros(shape: Any, names: str, kind: Any = np.int64) -> Content:
    return dict.fromkeys(names.split(), 0 if shape is None else np.zeros(shape, kind))


def _recode(saved: dict[str, Any], arrays: Arrays) -> tuple[Any, Any, Content, list[int]]:
    """Return the cells and the bins with new codes, the value table, and the columns of dates."""
    categories = {category_code(each): each for each in saved["vocabulary"]["categories"]}
    cells, bins = arrays["values"].copy(), np.zeros_like(arrays["categories"])
    hasher, dated = (
        format_2.new_engine(saved["params"] | {"text_attributes": None, "costs": None}),
        set(),
    )
    entries: dict[int, tuple[int, int, bytes]] = {}  # by code: a column, its code, a spelling
    for column, name in enumerate(map(check_name, saved["vocabulary"]["names"])):
        named = slice(OTHER_BIN - arrays["n_categories"][column], OTHER_BIN)
        own, is_held = cells[:, column].view(np.int64), is_category(cells[:, column])
        in_bins, codes = arrays["categories"][column, named].tolist(), {}
        for old in dict.fromkeys([*in_bins, *own[is_held].tolist()]):
            settled = spelling.spell(categories[old])
            codes[old] = hasher.code_of(name, CATEGORY, settled)
            spelled = spelling.write_entry(spelling.spell_name(name), settled)
            if len(spelled) <= MAX_SPELLING or (old in in_bins and len(spelled) < 2**16):
                entries.setdefault(codes[old], (column, hasher.name_code(name), spelled))
                dated |= {column} if unit_of(categories[old]) else set()
        own[is_held] = [codes[old] for old in own[is_held].tolist()]
        bins[column, named] = [codes[old] for old in in_bins]
    columns, owners, spellings = zip(*entries.values(), strict=True) if entries else [()] * 3
    found, size = np.array([*entries], np.int64), len(entries)
    places = places_of(found, cells[is_category(cells)].view(np.int64))
    values = _zeros(size, "label n_matched n_right kind n_minority") | _zeros(
        size, "is_banned", np.bool_
    )
    values |= _zeros(size, "squares", np.float32) | {
        "column": np.array(columns, np.int64),
        "code": found,
        "owner": np.array(owners, np.int64).astype(np.int32),
        "n_seen": np.bincount(places + 1, minlength=size + 1)[1:],
        "last_seen": np.full(size, saved["numbers"]["n_learned"]),
        "rule_id": saved["numbers"]["last_id"] + 1 + np.arange(size),
        "version": np.ones(size, np.int32),
        "length": np.array([*map(len, spellings)], np.int64),
        "spellings": np.frombuffer(b"".join(spellings), np.uint8),
        "votes": np.zeros((size, len(saved["classes"])), np.float32),
    }
    return cells, bins, values, sorted(dated)
