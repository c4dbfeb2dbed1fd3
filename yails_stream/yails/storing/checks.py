"""The checks that a file passes before a kernel may touch it. Kernels check no index themselves."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.data.cells import QUIET_NAN, is_category
from yails_stream.data.values import MAX_FEATURES
from yails_stream.errors import ModelFileError
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import sizes, storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import (
    AMONG,
    BASE,
    BETWEEN,
    CATEGORY,
    EQUALS,
    HAS_TOKEN,
    KNOWN,
    MAX_LEARNED_TOKENS,
    NONE,
    NOT_AMONG,
    PAIR,
    UNKNOWN,
)
from yails_stream.yails.kernels.values import SPELLING_HEAD
from yails_stream.yails.storing import layout
from yails_stream.yails.storing.layout import Content

_MAX_COUNT = 2**60
_MAX_MAGNITUDE, _MAX_POINTS = 1e20, 200
_MAX_SLOTS, _MAX_BINS, _MAX_CONDITIONS = 1 << 16, 1 << 15, 8
_UNBOUNDED = ("cells", "lower", "upper", "seed", "owner", "code", "codes", "tokens")
_SIGNED = ("by_class", "blend", "covariance", "factors", "base", "wait", "excess", "column")


def require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise ModelFileError(f"the model file's content is not valid: see its {what}")


def checked_contents(saved: Mapping[str, Any], arrays: Arrays) -> dict[str, Content]:
    """Return each part's numbers and arrays, before any memory is reserved on the header's word."""
    n_classes, n_columns = len(saved["classes"]), len(saved["features"])
    require(n_columns <= 4 * MAX_FEATURES, "features")
    known, parts = (
        {"classes": n_classes, "columns": n_columns},
        layout.parts(len(saved["concepts"])),
    )
    contents = {
        name: checked_part(name, part, saved["numbers"][name], arrays, dict(known))
        for name, part in parts.items()
    }
    for name, content in contents.items():
        for labels in {"label", "labels", "rival"} & content.keys():
            require(content[labels] < max(n_classes, 1), f"{name}: {labels}")
        if parts[name] is layout.RULES:
            _check_rules(content, n_columns, n_classes)
        if name.endswith("foreground"):
            _check_scorecard(content, contents[f"{name} rules"])
        if name.endswith("pool"):
            _check_pool(content, contents[name.replace("pool", "points")])
    model, bins, n_added = contents["model"], contents["bins"], contents["memory"]["n_added"]
    require(model["calm_at"] <= n_added <= model["n_learned"], "counts")
    covariance = model["covariance"]  # anything but a covariance would grow without bound
    require(np.abs(covariance - covariance.T) < 1e-6, "covariance")
    require((np.linalg.eigvalsh(covariance) > -1e-6) & (covariance < 100), "covariance")
    require(contents["hard examples"]["number"] < n_added, "hard examples")
    require(contents["hard examples"]["of_label"] <= 1.001, "hard examples")
    is_edge = (
        ~np.isnan(bins["cells"])
        | is_category(bins["cells"])
        | (bins["cells"].view(np.int64) == QUIET_NAN)
    )
    require((bins["columns"] < n_columns) & is_edge, "bins")
    require(np.bincount(bins["columns"]) < _MAX_BINS, "bins")
    _check_values(contents["values"])
    _check_memory(contents["memory"], contents["classes"])
    return contents


def checked_part(
    name: str, part: layout.Part, numbers: Mapping[str, Any], arrays: Arrays, known: dict[str, int]
) -> Content:
    content: Content = {}
    for each in part.whole_numbers + part.real_numbers:
        content[each] = numbers[each]
        require(
            type(numbers[each]) is (int if each in part.whole_numbers else float), f"{name}: {each}"
        )
    for each, (kind, *dimensions) in part.arrays.items():
        array = content[each] = arrays[f"{name}: {each}"]
        require(array.dtype.str == kind and array.ndim == len(dimensions), f"{name}: {each}")
        for dimension, length in zip(dimensions, array.shape, strict=True):
            expected = (
                int(dimension) if dimension.isdigit() else known.setdefault(dimension, length)
            )
            require(length == expected, f"{name}: {each}")
    for each, value in content.items():
        if each not in _UNBOUNDED and np.size(value):
            limit = _MAX_MAGNITUDE if np.asarray(value).dtype.kind == "f" else _MAX_COUNT
            lowest, highest = float(np.min(value)), float(np.max(value))
            is_signed = each in _SIGNED or (part is layout.POINTS and each == "weights")
            require(-limit * is_signed <= lowest <= highest <= limit, f"{name}: {each}")
    return content


def _check_rules(rules: Content, n_columns: int, n_classes: int) -> None:
    lengths, test, column, n_codes = (
        rules[name] for name in ("n_conditions", "test", "column", "n_codes")
    )
    require(len(lengths) <= _MAX_SLOTS and lengths.sum(dtype=np.int64) == len(test), "conditions")
    require((lengths <= _MAX_CONDITIONS) & ((lengths == 0) | (n_classes > 0)), "conditions")
    require(len(np.unique(rules["rule_id"][lengths > 0])) == np.count_nonzero(lengths), "rule_id")
    require(n_codes.sum(dtype=np.int64) == len(rules["codes"]), "codes")
    is_token = (test == HAS_TOKEN) & (n_codes == 1) & (column == NONE)
    is_set = np.isin(test, (AMONG, NOT_AMONG)) & (n_codes > 0) & (n_codes <= sizes.LISTED_IDS)
    is_plain = np.isin(test, (BETWEEN, KNOWN, UNKNOWN)) & (n_codes == 0)
    is_on_column = (is_set | is_plain) & (column >= 0) & (column < n_columns)
    require((is_token | is_on_column) & (rules["lower"] <= rules["upper"]), "conditions")
    require(is_category(rules["codes"].view(np.float64)) | ~np.repeat(is_token, n_codes), "codes")


def _check_pool(rules: Content, points: Content) -> None:
    """The index takes only ranges and categories."""
    require(len(points["squares"]) == len(rules["label"]) > BASE, "points")
    require(rules["n_conditions"][BASE] == 0 and (rules["test"] != HAS_TOKEN).all(), "pool")
    require(is_category(rules["codes"].view(np.float64)), "pool")
    n_codes = np.bincount(
        np.repeat(np.arange(len(rules["label"])), rules["n_conditions"]), rules["n_codes"]
    )
    require(n_codes <= sizes.LISTED_VALUES, "pool")


def _check_values(values: Content) -> None:
    lengths = values["length"].astype(np.int64)
    require(lengths.sum() == len(values["spellings"]), "spellings")
    require((lengths >= SPELLING_HEAD) & (values["kind"] <= EQUALS), "values")
    require((values["kind"] != PAIR) | (lengths == SPELLING_HEAD + 16), "pairs")
    require(is_category(values["code"].view(np.float64)), "codes")
    pair_starts = (np.cumsum(lengths) - lengths)[values["kind"] == PAIR]
    parts = values["spellings"][pair_starts[:, None] + np.arange(SPELLING_HEAD, SPELLING_HEAD + 16)]
    require(np.isin(parts.view("<i8"), values["code"][values["kind"] == CATEGORY]), "pairs")


def _check_memory(memory: Content, classes: Content) -> None:
    counts = memory["token_counts"]
    require(
        counts.sum() == len(memory["tokens"]) and (counts <= MAX_LEARNED_TOKENS).all(), "tokens"
    )
    require(
        len(counts) <= memory["n_added"] and (len(classes["counts"]) or not len(counts)), "memory"
    )
    require((memory["stands_for"] >= 1) & (memory["oversampling"] >= 1), "memory")
    require(classes["counts"][memory["labels"]] > 0, "counts")


def _check_scorecard(card: Content, rules: Content) -> None:
    require(len(card["points"]) == len(rules["label"]) <= sizes.MAX_MEMBERS + 1, "slots")
    require(np.count_nonzero(rules["n_conditions"]) <= sizes.MAX_MEMBERS, "slots")
    require(card["n_agreeing"] <= card["support"], "support")
    require(np.abs(np.r_[card["points"], card["base"]]) <= _MAX_POINTS, "points")


def check_names(engine: Engine) -> None:
    """Every category that a rule names must have its spelling, and every written rule its class."""
    require(engine.find_values(storage.named_codes(engine))[0] != NONE, "categories")
    written = [*engine.expert_rules, *engine.banned_rules]
    require(
        [rule.label in engine.class_index and bool(rule.conditions) for rule in written], "rules"
    )
    tested = [each.feature for rule in engine.expert_rules for each in rule.conditions]
    known = {*engine.schema.vocabulary.columns, *engine.schema.banned}
    require([name in known for name in tested], "rules")
