"""The step from format 1, of release 0.1.0, to format 2.

Format 1 had one window and one set of rules, which become the recent ones. The window's examples
also start the reservoir and the value table. Its categories had other codes.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from yails_stream.compiled.bits import to_flags
from yails_stream.data.cells import category_code, is_absent, is_category
from yails_stream.data.values import unit_of
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import parameters
from yails_stream.yails.engine import Engine
from yails_stream.yails.intake import spelling
from yails_stream.yails.memory.sightings import MANY_UNREPEATED, MANY_VALUES
from yails_stream.yails.memory.values import MAX_SPELLING
from yails_stream.yails.state.memory import CATEGORY
from yails_stream.yails.state.rules import N_VOTES, OTHER_BIN
from yails_stream.yails.storing import dumping, layout
from yails_stream.yails.storing.dumping import Content
from yails_stream.yails.tiers.tallies import MAX_HORIZON
from yails_stream.yails.tuning import TUNING, first_trust

_SAME = (
    *("n_cuts", "cuts", "n_categories", "rule_id", "born", "n_conditions", "tested", "allowed"),
    *("hits", "tries", "condition_weights", "subset_counts"),
)


def upgrade(saved: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    params = saved["params"] | {"text_attributes": None, "costs": None}
    numbers, names = saved["numbers"], saved["vocabulary"]["names"]
    n_classes, n_rows, n_rules = (
        len(saved["classes"]),
        len(arrays["labels"]),
        len(arrays["rule_id"]),
    )
    n_slots = min(32 + max(1, -(-n_classes // 8)) * 8, 128) + 16
    lengths = {
        "classes": n_classes,
        "even_classes": n_classes + n_classes % 2,
        "columns": len(names),
    }
    lengths |= {"conditions": params["max_conditions"], "subsets": 2 ** params["max_conditions"]}
    lengths |= {"slots": n_slots, "positions": n_slots + 1, "slot_bytes": n_slots // 8}
    cells, bins, entries = _recode(Engine(parameters.checked(params)), saved, arrays)
    own = {
        "recent": {"rules": n_rules},
        "reservoir": {"rows": n_rows},
        "values": {"entries": len(entries)},
    }
    contents = {
        name: _blank(part, lengths | own.get(name, {})) for name, part in layout.PARTS.items()
    }

    kept = ("n_learned", "n_promotions", "n_demotions", "last_id", "random_state", "mean_weight")
    shares = arrays["class_weights"] / arrays["class_weights"].sum()
    contents["model"] |= {name: numbers[name] for name in kept} | {
        "last_split": numbers["last_review"],
        "class_weights": arrays["class_weights"],
        "log_prior": np.log(shares / shares.max(initial=0)),
        "trust": [*arrays["trust"], *first_trust()[N_VOTES:]],
        "doubt": np.eye(9) * TUNING.first_doubt,
        "error_rate": 1 - numbers["recent_accuracy"],
        "calm_at": numbers["n_learned"],
        "is_wide": len(names) > 64,
    }
    n_pairs = lengths["even_classes"] // 2
    by_pair = arrays["votes"].reshape(n_pairs, n_rules, 2 * N_VOTES)
    contents["recent"] |= {name: arrays[name] for name in _SAME} | {
        "n_made": numbers["last_id"],
        "categories": bins,
        "version": np.ones(n_rules),
        "label": arrays["rule_label"],
        "foreground": to_flags(arrays["foreground"])[:n_rules],
        "votes": by_pair.transpose(1, 0, 2).reshape(n_rules, 2 * n_pairs, N_VOTES),
        "bias": arrays["bias"].reshape(-1, N_VOTES),
    }
    window = {"n_added": numbers["n_learned"], "capacity": params["window"], "cells": cells}
    window |= {"labels": arrays["labels"], "mistakes": to_flags(arrays["mistakes"])[:n_rows]}
    contents["recent window"] = window
    contents["lasting"]["cuts"][...] = np.inf
    contents["lasting window"]["capacity"] = min(2 * params["window"], 512)
    oldest_first = np.arange(numbers["n_learned"] - n_rows, numbers["n_learned"]) % params["window"]
    contents["reservoir"] |= {
        "n_added": n_rows,
        "cells": cells[oldest_first],
        "labels": arrays["labels"][oldest_first],
        "weights": np.ones(n_rows),
        "stands_for": np.ones(n_rows),
        "seen_by_class": np.bincount(arrays["labels"], minlength=n_classes),
    }
    contents["foreground"] |= {"horizon": MAX_HORIZON, "codes_per_rule": 64, "last_review": n_rows}
    contents["foreground"]["counts"][0] = np.bincount(arrays["labels"], minlength=n_classes)
    _enter_values(contents, entries, cells, numbers["n_learned"], params["combination"] == "vote")

    # A model whose categories are dates' texts goes on reading them as categories.
    units, nominal = saved["vocabulary"]["units"], params["nominal_attributes"] or ()
    dated = {
        column for column, _, _, _, category in entries if unit_of(category) and not units[column]
    }
    header = {
        "params": params,
        "names_rare_values": True,
        "classes": saved["classes"],
        "features": [{"name": name, "unit": unit} for name, unit in zip(names, units, strict=True)],
        "inferred": [
            [names[column], []] for column in sorted(dated) if names[column] not in nominal
        ],
    }
    empty = ("searched_for_words", "banned_features", "expert_rules", "banned_rules", "concepts")
    return dumping.join(header | {name: [] for name in empty}, contents)


def _blank(part: layout.Part, lengths: dict[str, int]) -> Content:
    content: Content = dict.fromkeys(part.whole_numbers + part.real_numbers, 0)
    for name, (kind, *dimensions) in part.arrays.items():
        shape = [int(each) if each.isdigit() else lengths.get(each, 0) for each in dimensions]
        content[name] = np.zeros(shape, kind)
    return content


Entry = tuple[
    int, int, int, bytes, Any
]  # a column, its code, a category's code, the spelling, the category


def _recode(hasher: Engine, saved: dict[str, Any], arrays: Arrays) -> tuple[Any, Any, list[Entry]]:
    """Return the window's cells and the bins with the new codes, and the categories in them."""
    categories = {category_code(each): each for each in saved["vocabulary"]["categories"]}
    cells, bins, entries = arrays["values"].copy(), np.zeros_like(arrays["categories"]), []
    for column, name in enumerate(saved["vocabulary"]["names"]):
        named, is_held = (
            slice(OTHER_BIN - arrays["n_categories"][column], OTHER_BIN),
            is_category(cells[:, column]),
        )
        own, in_bins = cells[:, column].view(np.int64), arrays["categories"][column, named].tolist()
        codes = {}
        for old in dict.fromkeys([*in_bins, *own[is_held].tolist()]):
            settled = spelling.spell(categories[old])
            codes[old] = hasher.code_of(name, CATEGORY, settled)
            spelled = spelling.write_entry(spelling.spell_name(name), settled)
            if len(spelled) <= MAX_SPELLING or old in in_bins:
                entries.append(
                    (column, hasher.name_code(name), codes[old], spelled, categories[old])
                )
        own[is_held] = [codes[old] for old in own[is_held].tolist()]
        bins[column, named] = [codes[old] for old in in_bins]
    return cells, bins, entries


def _enter_values(
    contents: dict[str, Content], entries: list[Entry], cells: Any, now: int, votes: bool
) -> None:
    columns, owners, codes, spellings, _ = zip(*entries, strict=True) if entries else [()] * 5
    sightings = Counter(cells[is_category(cells)].view(np.int64).tolist())
    first_id = contents["model"]["last_id"] + 1
    contents["values"] |= {
        "code": codes,
        "owner": np.array(owners, np.int64).astype(np.int32),
        "n_seen": [sightings[code] for code in codes],
        "last_seen": [now] * len(codes),
        "rule_id": np.arange(first_id, first_id + len(codes)) * votes,
        "version": [1] * len(codes),
        "length": [len(each) for each in spellings],
        "spellings": np.frombuffer(b"".join(spellings), np.uint8),
    }
    contents["model"]["last_id"] += len(codes) * votes
    n_distinct = np.bincount(np.array(columns, np.int64), minlength=cells.shape[1])
    n_present = (~is_absent(cells)).sum(axis=0)
    unrepeated = (n_distinct >= MANY_UNREPEATED) & (n_distinct > 0.9 * n_present)
    contents["columns"] |= {
        "n_seen": np.full(len(n_present), len(cells)),
        "n_present": n_present,
        "n_distinct": n_distinct,
        "is_many_valued": (n_distinct > MANY_VALUES) | unrepeated,
    }
