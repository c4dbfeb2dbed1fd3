"""The checks that a file passes before a kernel may touch it. Kernels check no index themselves."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.data.cells import is_category
from yails_stream.data.values import MAX_FEATURES
from yails_stream.errors import ModelFileError
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import sizes
from yails_stream.yails.engine import Engine
from yails_stream.yails.memory import storage
from yails_stream.yails.memory.values import SPELLING_HEAD
from yails_stream.yails.state.memory import CATEGORY, MAX_LEARNED_TOKENS, NONE, PAIR
from yails_stream.yails.state.query import N_COUNTS
from yails_stream.yails.state.rules import AMONG, BETWEEN, HAS_TOKEN, NOT_AMONG, OTHER_BIN
from yails_stream.yails.storing import layout
from yails_stream.yails.storing.dumping import Content
from yails_stream.yails.tiers import tallies
from yails_stream.yails.tiers.foreground import N_CANDIDATES

_MAX_COUNT = 2**60
_MAX_MAGNITUDE = 1e20
_UNBOUNDED = ("cells", "cuts", "lower", "upper", "random_state", "owner")
_SIGNED = (
    *(
        "votes",
        "bias",
        "value_bias",
        "word_bias",
        "trust",
        "doubt",
        "log_prior",
        "handicap",
        "thinning",
    ),
    *(
        "gain",
        "longer_gain",
        "column",
        "code",
        "codes",
        "categories",
        "tokens",
        "allowed",
        "losses",
    ),
)
_ANY_SIZE = ("code", "codes", "categories", "tokens", "allowed")


def require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise ModelFileError(f"the model file's content is not valid: see its {what}")


def checked_contents(saved: Mapping[str, Any], arrays: Arrays) -> dict[str, Content]:
    """Return each part's numbers and arrays, before any memory is reserved on the header's word."""
    n_classes, n_columns = len(saved["classes"]), len(saved["features"])
    n_conditions = saved["params"]["max_conditions"]
    require(n_columns <= 4 * MAX_FEATURES, "features")
    known = {"classes": n_classes, "even_classes": n_classes + n_classes % 2, "columns": n_columns}
    known |= {"conditions": n_conditions, "subsets": 2**n_conditions}
    contents = {
        name: _checked_part(name, part, saved["numbers"][name], arrays, dict(known))
        for name, part in layout.parts(len(saved["concepts"])).items()
    }
    model = contents["model"]
    require(model["majority"] < max(n_classes, 1), "majority")
    require(model["class_weights"] > 0, "class_weights")
    require(model["calm_at"] <= model["n_learned"], "calm_at")
    require([len(concept["trust"]) == N_COUNTS for concept in saved["concepts"]], "trust")
    for name, content in contents.items():
        for labels in {"label", "labels"} & content.keys():
            require(content[labels] < max(n_classes, 1), f"{name}: {labels}")
        if "n_cuts" in content:
            _check_bins(content)
            _check_rules(content, n_columns, n_classes)
        elif "capacity" in content:
            require(0 < content["capacity"] <= sizes.MAX_RESERVOIR_ROWS, name)
            require(len(content["labels"]) == min(content["n_added"], content["capacity"]), name)
            require(n_classes or not len(content["labels"]), name)
    require(
        len(contents["lasting"]["label"])
        == min(contents["lasting"]["n_made"], contents["lasting"]["rule_limit"]),
        "lasting",
    )
    require(
        len(contents["recent"]["label"])
        <= min(contents["recent"]["n_made"], saved["params"]["max_rules"]),
        "recent",
    )
    _check_values(contents["values"])
    _check_reservoir(contents["reservoir"], n_classes)
    _check_foreground(
        contents["foreground"], contents["reservoir"]["n_added"], n_columns, n_classes
    )
    return contents


def _checked_part(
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
        if each not in _UNBOUNDED + _ANY_SIZE and np.size(value):
            limit = _MAX_MAGNITUDE if np.asarray(value).dtype.kind == "f" else _MAX_COUNT
            lowest, highest = float(np.min(value)), float(np.max(value))
            require(
                highest <= limit and lowest >= (-limit if each in _SIGNED else 0), f"{name}: {each}"
            )
    return content


def _check_bins(theory: Content) -> None:
    n_cuts, n_categories, cuts = (
        theory["n_cuts"].astype(np.int64),
        theory["n_categories"],
        theory["cuts"],
    )
    require(n_cuts + n_categories < OTHER_BIN, "bins")
    unused = np.arange(cuts.shape[1]) >= n_cuts[:, None]
    require(np.where(unused, cuts == np.inf, cuts < np.inf), "cuts")
    require(unused[:, 1:] | (cuts[:, :-1] < cuts[:, 1:]), "cuts")


def _check_rules(theory: Content, n_columns: int, n_classes: int) -> None:
    limit, n_conditions = theory["tested"].shape[1], theory["n_conditions"]
    require((n_conditions <= limit) & (n_classes > 0), "n_conditions")
    require(
        len(np.unique(theory["rule_id"][n_conditions > 0])) == np.count_nonzero(n_conditions),
        "rule_id",
    )
    in_use = np.arange(limit) < n_conditions[:, None]
    tested, allowed = theory["tested"][in_use], theory["allowed"][in_use]
    require(tested < n_columns, "tested")
    by_column = np.sort(np.where(in_use, theory["tested"], -1 - np.arange(limit)))
    require(by_column[:, 1:] != by_column[:, :-1], "tested")
    if "hits" in theory:
        require(theory["condition_weights"][in_use] > 0, "condition_weights")
        require(theory["hits"] <= theory["tries"], "hits")

    numeric = (2 << theory["n_cuts"][tested].astype(np.int64)) - 1
    lowest = OTHER_BIN - theory["n_categories"][tested].astype(np.int64)
    categories = (1 << OTHER_BIN) - (1 << lowest)
    is_interval = (allowed & ~numeric == 0) & (allowed & allowed + (allowed & -allowed) == 0)
    is_set = allowed & ~categories == 0
    is_complement = allowed & ~categories == numeric | 1 << OTHER_BIN
    require((allowed > 0) & (is_interval | is_set | is_complement), "allowed")


def _check_values(values: Content) -> None:
    lengths = values["length"].astype(np.int64)
    require(lengths.sum() == len(values["spellings"]), "spellings")
    require((lengths >= SPELLING_HEAD) & (values["kind"] <= PAIR), "values")
    require((values["kind"] != PAIR) | (lengths == SPELLING_HEAD + 16), "pairs")
    require(is_category(values["code"].view(np.float64)), "codes")
    pair_starts = (np.cumsum(lengths) - lengths)[values["kind"] == PAIR]
    parts = values["spellings"][pair_starts[:, None] + np.arange(SPELLING_HEAD, SPELLING_HEAD + 16)]
    require(np.isin(parts.view("<i8"), values["code"][values["kind"] == CATEGORY]), "pairs")


def _check_reservoir(reservoir: Content, n_classes: int) -> None:
    counts = reservoir["token_counts"]
    require(
        counts.sum() == len(reservoir["tokens"]) and (counts <= MAX_LEARNED_TOKENS).all(), "tokens"
    )
    require(len(counts) <= reservoir["n_added"] and (n_classes or not len(counts)), "reservoir")
    require((reservoir["stands_for"] >= 1) & (reservoir["weights"] >= 0), "weights")


def _check_foreground(listed: Content, n_added: int, n_columns: int, n_classes: int) -> None:
    order, n_conditions, test = listed["order"], listed["n_conditions"], listed["test"]
    require(listed["codes_per_rule"] in (sizes.CODES_PER_RULE, sizes.CODES_PER_RATED_RULE), "codes")
    require(tallies.MIN_HORIZON <= listed["horizon"] <= tallies.MAX_HORIZON, "horizon")
    require(
        listed["horizon"].bit_count() == 1 and listed["horizon"].bit_length() % 2 == 0, "horizon"
    )
    require(
        max(listed["since"], listed["last_review"], *listed["first_known"], *listed["born"])
        <= n_added,
        "reviews",
    )
    require(len(set(order.tolist())) == len(order) <= len(n_conditions) - N_CANDIDATES, "order")
    require(n_conditions[order] > 0, "order")
    require((n_conditions <= test.shape[1]) & ((n_conditions == 0) | (n_classes > 0)), "conditions")
    in_use = np.arange(test.shape[1]) < n_conditions[:, None]
    n_listed, column = listed["stop"] - listed["first"], listed["column"]
    is_token = (test == HAS_TOKEN) & (n_listed == 1) & (column == NONE)
    is_set = np.isin(test, (AMONG, NOT_AMONG)) & (n_listed > 0)
    is_range = (test == BETWEEN) & (n_listed == 0) & (listed["lower"] <= listed["upper"])
    require(
        np.where(
            in_use,
            is_token | ((is_set | is_range) & (column >= 0) & (column < n_columns)),
            listed["stop"] == 0,
        ),
        "conditions",
    )
    require(listed["stop"] <= listed["codes_per_rule"], "codes")
    require(listed["stop"].max(axis=1).sum() == len(listed["codes"]), "codes")


def check_names(engine: Engine) -> None:
    """Every category that a rule names must have its spelling, and every written rule its class."""
    codes = storage.named_codes(engine)
    require(engine.find_values(codes[is_category(codes.view(np.float64))])[0] != NONE, "categories")
    dormant = [rule for concept in engine.concepts for rule in concept.foreground]
    written = [*engine.expert_rules, *engine.banned_rules, *dormant]
    require(
        [rule.label in engine.class_index and bool(rule.conditions) for rule in written], "rules"
    )
    tested = [each.feature for rule in engine.expert_rules for each in rule.conditions]
    require([name in engine.schema.vocabulary.columns for name in tested], "rules")
