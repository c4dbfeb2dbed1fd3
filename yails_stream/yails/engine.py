"""A model's memory: the kernels' state, and the names that its numbers stand for."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.compiled.bits import Bits
from yails_stream.data import cells
from yails_stream.data.values import Label, as_number
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.yails import parameters
from yails_stream.yails.kernels.entries import calls
from yails_stream.yails.kernels.state import OTHER_BIN, UNKNOWN_BIN, State, Work, sizes
from yails_stream.yails.kernels.vote_learning import FIRST_TRUST


def sizes_for(params: Mapping[str, Any], n_features: int, n_classes: int) -> dict[str, int]:
    return sizes(
        params["window"], params["max_rules"], params["max_conditions"], n_features, n_classes
    )


def memory_needed(params: Mapping[str, Any], n_features: int, n_classes: int) -> int:
    needed = sizes_for(params, n_features, n_classes)
    return State.bytes_needed(needed) + 2 * Work.bytes_needed(needed)


def members_of(bits: Bits) -> NDArray[np.intp]:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))


class Engine:
    """Whoever reads or changes an engine holds its `lock`."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self.params = params
        self.lock = threading.Lock()
        self.vocabulary = Vocabulary(params["nominal_attributes"])
        self.classes: list[Label] = []
        self.class_index: dict[Label, int] = {}
        self.waiting: dict[Any, None] = {}  # feature names seen once, oldest first
        self.last_sweep = 0
        self.category_limit = 0

        self.sizes = sizes_for(params, 0, 0)
        self.state, self.work, self.spare = State(self.sizes), Work(self.sizes), Work(self.sizes)
        for name, choices in parameters.CHOICES.items():
            setattr(self.state, name, choices.index(params[name]))
        for name in parameters.FRACTIONS:
            setattr(self.state, name, params[name])
        self.state.random_state = params["seed"]
        self.state.trust[:], self.state.leeway = FIRST_TRUST, 1.0

    @property
    def window(self) -> cells.Cells:
        """The remembered examples' cells, by row and feature."""
        return self.state.values[: self.state.n_learned, : self.state.n_features]

    def reserve(self, n_features: int, n_classes: int) -> None:
        """Make room. No result depends on how much room is spare."""
        features, classes = self.sizes["features"], self.sizes["classes"]
        if n_features > features or n_classes > classes:
            self.sizes = sizes_for(
                self.params, _grown(features, n_features), _grown(classes, n_classes)
            )
            for struct in (self.state, self.work, self.spare):
                struct.resize(self.sizes)

    def add_classes(self, labels: list[Label]) -> None:
        """Name new classes. The kernels count each in as its first example comes."""
        self.reserve(0, len(self.classes) + len(labels))
        for label in labels:
            self.class_index[label] = len(self.classes)
            self.classes.append(label)

    def drop_unseen_classes(self) -> None:
        while len(self.classes) > self.state.n_classes:
            del self.class_index[self.classes.pop()]

    def add_features(self, names: list[Any]) -> None:
        first = self.state.n_features
        self.reserve(first + len(names), 0)
        self.state.values[:, first : first + len(names)] = cells.ABSENT
        self.state.cuts[first : first + len(names)] = np.inf
        for name in names:
            self.vocabulary.add(name)
        self.state.n_features += len(names)

    def forget_features(self) -> None:
        """Forget the features that neither the window nor a rule holds."""
        state = self.state
        tested = state.rules_refusing[: state.n_features, UNKNOWN_BIN].any(axis=1)
        unused = np.flatnonzero(cells.is_absent(self.window).all(axis=0) & ~tested)
        for column in unused[::-1].tolist():
            state.n_features -= 1
            for by_feature in state.along("features"):
                by_feature[column] = by_feature[state.n_features]
                by_feature[state.n_features] = 0
            state.tested[state.tested == state.n_features] = column
            self.vocabulary.remove(column)

    def category_bins(self, column: int) -> dict[int, int]:
        """Map the code of each category that has a bin of its own to that bin."""
        positions = range(OTHER_BIN - self.state.n_categories.item(column), OTHER_BIN)
        return {self.state.categories.item(column, position): position for position in positions}

    def held_categories(self) -> list[int]:
        """Return the codes of the categories that the window or a bin holds."""
        window, state = self.window, self.state
        positions = np.arange(state.categories.shape[1])
        in_use = (positions < OTHER_BIN) & (positions >= OTHER_BIN - state.n_categories[:, None])
        held = np.union1d(
            window[cells.is_category(window)].view(np.int64), state.categories[in_use]
        )
        return list(held.tolist())

    def reread_as_numbers(self, column: int) -> None:
        """A feature has met its first number, so the "21" that it held before is now 21."""
        state, spellings = self.state, self.vocabulary.categories
        values = self.window[:, column]
        codes = values.view(np.int64)
        held = {*codes[cells.is_category(values)].tolist(), *self.category_bins(column)}
        numeric = [code for code in held if as_number(spellings[code]) is not None]
        if not numeric:
            return
        for code in numeric:
            values[codes == code] = self.vocabulary.cell(column, spellings[code])
        state.n_conditions[members_of(state.rules_refusing[column, UNKNOWN_BIN])] = 0
        state.n_categories[column] = 0
        self.reindex()

    def reindex(self) -> None:
        """Rebuild every index from what a model file holds."""
        for name, field in State.fields.items():
            if field.dimensions and not field.saved:
                getattr(self.state, name)[...] = 0
        calls.reindex(self.state.address, self.work.address)


def _grown(capacity: int, needed: int) -> int:
    return capacity if needed <= capacity else max(needed, capacity + capacity // 4)
