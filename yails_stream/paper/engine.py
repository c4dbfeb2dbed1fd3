"""The data of a model that learns as published."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from yails_stream.compiled.bits import n_words
from yails_stream.compiled.structs import Struct
from yails_stream.data.cells import is_category
from yails_stream.paper.calls import calls
from yails_stream.paper.search import DRAFT, MAX_LISTED
from yails_stream.paper.theory import Theory
from yails_stream.rules.conditions import Condition
from yails_stream.rules.rule import Rule
from yails_stream.yails import binning, exact_form, sizes, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import AMONG, BETWEEN, NOT_AMONG, RANKED, Longs, Rules
from yails_stream.yails.sizes import Params, Sizes

N_CUTS = 40  # per feature
# A file's rule lists up to LISTED_VALUES, and the search may add some to each of 8 conditions.
MAX_GIVEN_VALUES = sizes.LISTED_VALUES - 8 * MAX_LISTED
CODE_ROOM = sizes.LISTED_VALUES + 8 * MAX_LISTED


class PaperEngine(Engine):
    calls: Any = calls
    pool_gives_points = False

    def __init__(self, params: Params) -> None:
        super().__init__(params)
        state = self.state
        state.reads_counts = False
        tables.grow_table(state.pool, 0, CODE_ROOM)
        draft = tables.new_table(2, params["max_conditions"], CODE_ROOM)
        own = self._sizes(len(state.pool.label), len(state.memory.labels), 0)
        self.theory = Theory(state.sizes | own, state=state, draft=draft)
        self.addresses = self.theory.address, self.query.address, self.spare.address
        self.set_params(params)

    def set_params(self, params: Params) -> None:
        super().set_params(params)
        if theory := vars(self).get("theory"):  # the state is made first
            theory.by_m_estimate = params["quality"] == "m-estimate"
            theory.match_threshold = params["match_threshold"]
            theory.unknown_threshold = params["unknown_threshold"]

    # Sizes

    @property
    def n_cuts(self) -> int:
        return N_CUTS

    def limits_at(self, n_columns: int, n_classes: int) -> sizes.Limits:
        return sizes.limits(self.params, self.params["window"], n_columns, n_classes)

    def _sizes(self, n_slots: int, n_rows: int, n_bins: int) -> Sizes:
        length = self.params["max_conditions"]
        by_rule = {"slots": n_slots, "conditions": length, "subsets": 1 << length}
        return by_rule | {"row words": n_words(n_rows), "bins": n_bins}

    def structs(self) -> Iterator[Struct]:
        yield from (*super().structs(), self.theory)

    def bytes_needed(self, n_columns: int, n_classes: int) -> int:
        limits = self.limits_at(n_columns, n_classes)
        own = self._sizes(limits.slots, limits.rows, 2 * N_CUTS * n_columns)
        n_bytes = Theory.bytes_needed(sizes.shared(n_columns, n_classes) | own)
        return super().bytes_needed(n_columns, n_classes) + n_bytes + 8 * CODE_ROOM * limits.slots

    def grow_pool(self, n_slots: int) -> None:
        super().grow_pool(n_slots)
        self.theory.resize({"slots": len(self.state.pool.label)})

    # Following Python's changes

    def rebin_memory(self) -> None:
        super().rebin_memory()
        state, theory = self.state, self.theory
        is_gone = (theory.in_foreground > 0) & (state.pool.n_conditions == 0)
        state.foreground_version += int(is_gone.any())
        theory.in_foreground[is_gone] = False
        theory.resize(
            {"row words": n_words(len(state.memory.labels)), "bins": len(state.bins.cells)}
        )
        for rows in (
            theory.all_rows,
            theory.rows_of_class,
            theory.rows_in_bin,
            theory.unknown_rows,
        ):
            rows[...] = 0
        calls.index_window(theory.address)

    def after_refit(self) -> None:
        calls.revise(self.theory.address)

    def note_reworded(self, rules: Rules, slots: Longs) -> None:
        if rules is self.state.pool:
            self.state.foreground_version += int(self.theory.in_foreground[slots].any())

    def recount(self) -> None:
        calls.weigh_conditions(self.theory.address, np.flatnonzero(self.state.pool.n_conditions))

    # Rules that Python words

    def replace_foreground(self, rules: Sequence[Rule]) -> None:
        """Add rules to the foreground. Its own rules for their classes move to the background."""
        state, theory = self.state, self.theory
        labels = [self.class_index[rule.label] for rule in rules]
        theory.in_foreground[np.isin(state.pool.label, labels)] = False
        state.foreground_version += 1
        columns = self.schema.vocabulary.columns
        for rule, label in list(zip(rules, labels, strict=True))[: len(state.pool.label) - 1]:
            conditions = sorted(rule.conditions, key=lambda each: columns.get(each.feature, 0))
            if compiled := self._compile(conditions):
                exact_form.write(theory.draft, DRAFT, compiled, label)
                calls.add_new_rule(theory.address)
        binning.reindex(self)  # which gives the rules' values their bins
        self.recount()

    def _compile(self, conditions: Sequence[Condition]) -> exact_form.Compiled | None:
        """Return conditions as the pool holds them: ranges, and categories that may be named."""
        compiled, codes = exact_form.compile_conditions(self, conditions)
        compiled["or_absent"], kept = False, list[int]()
        for condition, record in zip(conditions, compiled, strict=True):
            own = np.array(codes[record["first"] : record["stop"]], np.int64)
            cells, is_ranked = (
                own.view(np.float64),
                self.schema.reading(condition.feature) == RANKED,
            )
            if is_ranked and record["test"] == AMONG and len(own) and np.ptp(cells) < len(own):
                record["test"], own = BETWEEN, own[:0]  # the ranks follow one another
                record["lower"] = np.nextafter(cells.min() - 0.5, np.inf)
                record["upper"] = cells.max() + 0.5
            elif record["test"] in (AMONG, NOT_AMONG):
                if not (len(own) and is_category(cells).all() and self.find_values(own)[1].all()):
                    return None
                record["lower"], record["upper"] = -np.inf, np.inf
            elif record["test"] != BETWEEN or not record["lower"] <= record["upper"]:
                return None
            record["first"], record["stop"] = len(kept), len(kept) + len(own)
            kept += own.tolist()
        fits = 0 < len(compiled) <= self.params["max_conditions"] and len(kept) <= MAX_GIVEN_VALUES
        return (compiled, kept) if fits else None
