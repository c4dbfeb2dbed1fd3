"""What a YAILS model file holds, and the checks that it passes before a kernel may touch it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.data.cells import is_category
from yails_stream.data.values import MAX_FEATURES, check_label, check_name
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.errors import ModelFileError
from yails_stream.storage.model_file import Arrays
from yails_stream.yails.engine import Engine, sizes_for
from yails_stream.yails.kernels.state import N_VOTES, OTHER_BIN, State

_NUMBERS = [name for name, field in State.fields.items() if field.saved and not field.dimensions]
_ARRAYS = [name for name, field in State.fields.items() if field.saved and field.dimensions]
_MAX_COUNT = 2**62
_MAX_MAGNITUDE = 1e30


def dump(engine: Engine) -> tuple[dict[str, Any], Arrays]:
    numbers = {name: getattr(engine.state, name) for name in _NUMBERS}
    saved = {
        "params": engine.params,
        "numbers": numbers,
        "classes": list(engine.classes),
        "vocabulary": engine.vocabulary.to_json(engine.held_categories()),
        "waiting": list(engine.waiting),
        "last_sweep": engine.last_sweep,
    }
    parts = _parts_in_use(engine.params, numbers)
    return saved, {name: getattr(engine.state, name)[parts[name]].copy() for name in _ARRAYS}


def restore(engine: Engine, saved: Mapping[str, Any], arrays: Arrays) -> None:
    """Fill a new engine that has the saved parameters."""
    state, numbers = engine.state, saved["numbers"]
    _require(
        all(type(numbers[name]) is type(getattr(state, name)) for name in _NUMBERS), "counters"
    )
    for name in _NUMBERS:
        setattr(state, name, numbers[name])
        _require(name == "random_state" or 0 <= numbers[name] <= _MAX_COUNT, name)
    engine.vocabulary = Vocabulary.from_json(
        saved["vocabulary"], engine.params["nominal_attributes"]
    )
    engine.waiting = dict.fromkeys(map(check_name, saved["waiting"]))
    engine.last_sweep = int(saved["last_sweep"])
    names = [check_name(name) for name in engine.vocabulary.names]
    classes = [check_label(label) for label in saved["classes"]]
    _require(state.n_features == len(names) <= MAX_FEATURES, "features")
    _require(state.n_classes == len(classes) == len(set(classes)), "classes")

    parts = _parts_in_use(engine.params, numbers)
    for name in _ARRAYS:  # before any memory is reserved on the header's word
        shape = tuple(part.stop for part in parts[name])
        _require(
            arrays[name].shape == shape and arrays[name].dtype == State.fields[name].dtype, name
        )
    engine.reserve(state.n_features, 0)
    engine.add_classes(classes)
    for name in _ARRAYS:
        getattr(state, name)[parts[name]] = arrays[name]

    _check_numbers(state, arrays)
    _check_bins(state)
    _check_rules(state)
    _require(engine.vocabulary.categories.keys() >= set(engine.held_categories()), "categories")
    for column, values in enumerate(engine.window.T):
        codes = {
            *values[is_category(values)].view(np.int64).tolist(),
            *engine.category_bins(column),
        }
        engine.vocabulary.keep_dates_as_text(
            column, map(engine.vocabulary.categories.__getitem__, codes)
        )
    if state.n_learned:
        engine.reindex()


def _parts_in_use(
    params: Mapping[str, Any], numbers: Mapping[str, Any]
) -> dict[str, tuple[slice, ...]]:
    """Spare room is left out of the file, so that equal models give equal bytes."""
    in_use = sizes_for(params, numbers["n_features"], numbers["n_classes"])
    in_use["rules"] = min(in_use["rules"], numbers["last_id"])  # slots fill from the first
    in_use["rule votes"] = in_use["rules"] * 2 * N_VOTES
    in_use["rows"] = min(in_use["rows"], numbers["n_learned"])
    return {name: tuple(map(slice, shape)) for name, shape in State.shapes(in_use).items()}


def _check_numbers(state: State, arrays: Arrays) -> None:
    for name, array in arrays.items():
        if array.dtype.kind == "f" and name not in ("values", "cuts"):
            _require(np.abs(array) <= _MAX_MAGNITUDE, name)
    for name in ("condition_weights", "subset_counts", "hits", "gradient_size"):
        _require(arrays[name] >= 0, name)
    _require(arrays["class_weights"] > 0, "class_weights")
    _require(state.hits <= state.tries, "hits")
    _require((arrays["labels"] >= 0) & (arrays["labels"] < state.n_classes), "labels")
    _require(state.n_learned or not (state.n_classes or state.n_conditions.any()), "n_learned")


def _check_bins(state: State) -> None:
    n_cuts, n_categories = state.n_cuts.astype(np.int64), state.n_categories
    _require((n_cuts >= 0) & (n_categories >= 0) & (n_cuts + n_categories < OTHER_BIN), "bins")
    unused = np.arange(state.cuts.shape[1]) >= n_cuts[:, None]
    _require(np.where(unused, state.cuts == np.inf, state.cuts < np.inf), "cuts")
    _require(unused[:, 1:] | (state.cuts[:, :-1] < state.cuts[:, 1:]), "cuts")


def _check_rules(state: State) -> None:
    limit, alive = state.tested.shape[1], state.n_conditions > 0
    _require((state.n_conditions >= 0) & (state.n_conditions <= limit), "n_conditions")
    _require((state.rule_label >= 0) & (state.rule_label < max(state.n_classes, 1)), "rule_label")
    _require(state.rule_id <= state.last_id, "rule_id")
    _require(len(np.unique(state.rule_id[alive])) == alive.sum(), "rule_id")

    in_use = np.arange(limit) < state.n_conditions[:, None]
    tested, allowed = state.tested[in_use], state.allowed[in_use]
    _require((tested >= 0) & (tested < state.n_features), "tested")
    by_feature = np.sort(np.where(in_use, state.tested, -1 - np.arange(limit)))
    _require(by_feature[:, 1:] != by_feature[:, :-1], "tested")
    _require(state.condition_weights[in_use] > 0, "condition_weights")

    numeric = (2 << state.n_cuts[tested].astype(np.int64)) - 1
    categories = (1 << OTHER_BIN) - (1 << OTHER_BIN - state.n_categories[tested].astype(np.int64))
    is_interval = (allowed & ~numeric == 0) & (allowed & allowed + (allowed & -allowed) == 0)
    is_set = allowed & ~categories == 0
    is_complement = allowed & ~categories == numeric | 1 << OTHER_BIN
    _require((allowed > 0) & (is_interval | is_set | is_complement), "allowed")


def _require(holds: Any, what: str) -> None:
    if not np.all(holds):
        raise ModelFileError(f"the model file's content is not valid: see its {what}")
