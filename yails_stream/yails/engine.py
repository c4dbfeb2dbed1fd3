"""A model's data: the kernels' records, and the names that their numbers stand for."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from yails_stream.compiled.structs import Struct
from yails_stream.data.values import Label
from yails_stream.rules.rule import Rule
from yails_stream.yails import guards, parameters, sizes, spelling, tables
from yails_stream.yails.kernels import scalars
from yails_stream.yails.kernels.calls import calls, shared
from yails_stream.yails.kernels.records import (
    BASE,
    RECOUNT,
    Bins,
    Longs,
    Memory,
    Points,
    Query,
    Rules,
    Scorecard,
    Search,
    State,
    Values,
)
from yails_stream.yails.kernels.search import MAX_STEPS
from yails_stream.yails.kernels.tuning import TUNING
from yails_stream.yails.schema import Schema
from yails_stream.yails.sizes import Params, Sizes

FIRST_TOKENS = 64
UNSEEN = -30.0  # the scorecard's base for a class that has had no example
FIRST_BLEND = (0.5, 0.1, 0.2, 0.3)


@dataclass
class Concept:
    """The dormant rules of one concept, with their weights, and the foreground of the time."""

    pool: Rules
    points: Points
    foreground: Scorecard
    error_rate: float


class Engine:
    """Whoever reads or changes an engine holds its `lock`."""

    calls = calls  # those that learn or answer take `addresses`
    pool_gives_points = True
    n_rebins = 0  # so that what was worked out from the examples is known to be stale

    def __init__(self, params: Params) -> None:
        self.params = params
        self.lock = guards.new_lock()
        self.schema = Schema(params)
        self.classes: list[Label] = []
        self.class_index: dict[Label, int] = {}
        self.expert_rules: list[Rule] = []
        self.banned_rules: list[Rule] = []
        self.concepts: list[Concept] = []  # the longest unused first
        self.state = state = _new_state(self.limits_at(0, 2), params["max_conditions"])
        self.query, self.spare = self.new_queries()
        self.addresses = state.address, self.query.address, self.spare.address
        state.roles = id(self.schema.roles)
        state.seed = secrets.randbits(63) if params["seed"] is None else params["seed"]
        state.max_conditions = params["max_conditions"]
        state.bins.in_use[0] = 1 << BASE
        state.points.blend[:] = FIRST_BLEND
        np.fill_diagonal(state.covariance, TUNING.blend_variance)
        self.fit_foreground()
        self.set_params(params)
        self.set_limits()

    def new_queries(self, n_tokens: int = FIRST_TOKENS) -> tuple[Query, Query]:
        """Return one for a row, and a spare one for the work that it brings."""
        own = self.state.sizes | sizes.of_pool(len(self.state.pool.label)) | {"tokens": n_tokens}
        query, spare = Query(own), Query(own)
        query.object_types[:] = spare.object_types[:] = list(map(id, scalars.TYPES))
        return query, spare

    def set_params(self, params: Params) -> None:
        state, self.params = self.state, params
        for name, choices in parameters.CHOICES.items():
            setattr(state, name, choices.index(params[name]))
        for name in parameters.FRACTIONS:
            setattr(state, name, params.get(name, 0.0))
        state.costs[: len(self.classes)] = parameters.class_costs(params["costs"], self.classes)
        self.queries_promote = (
            params["promote_on"] == "predict" and params["redundancy"] == "dynamic"
        )

    # Sizes. No result depends on spare room, but for the pool's, which a file holds.

    def limits_at(self, n_columns: int, n_classes: int) -> sizes.Limits:
        n_rows = TUNING.memory_windows * self.params["window"]
        return sizes.limits(self.params, n_rows, n_columns, n_classes)

    @property
    def limits(self) -> sizes.Limits:
        return self.limits_at(self.state.n_columns, len(self.classes))

    @property
    def n_cuts(self) -> int:
        """About how many cuts each column gets."""
        return min(max(TUNING.total_cuts // max(self.state.n_searchable, 1), 16), 512)

    def set_limits(self) -> None:
        memory, values, limits = self.state.memory, self.state.values, self.limits
        memory.row_limit, memory.token_limit = limits.rows, limits.tokens
        values.entry_limit, values.byte_limit = limits.entries, limits.spelling_bytes

    def structs(self) -> Iterator[Struct]:
        """Yield the records whose sizes follow the columns or the classes."""
        state = self.state
        yield from (state, state.memory, state.values, state.bins, state.points, state.search)
        yield from (state.foreground, self.query, self.spare)
        for concept in self.concepts:
            yield from (concept.points, concept.foreground)

    def learned_tables(self) -> Iterator[Rules]:
        yield from (self.state.pool, self.state.foreground.rules)
        for concept in self.concepts:
            yield from (concept.pool, concept.foreground.rules)

    @property
    def nbytes(self) -> int:
        records = *self.structs(), *self.learned_tables(), self.state.experts, self.state.bans
        return sum(each.nbytes for each in records)

    def bytes_needed(self, n_columns: int, n_classes: int) -> int:
        """Return the bytes of a model that has grown, but for its values and its dormant rules."""
        limits = self.limits_at(n_columns, n_classes)
        common = sizes.shared(n_columns, n_classes) | sizes.of_rows(limits.rows)
        n_bins = 2 * TUNING.total_cuts + 20 * n_columns
        pool = sizes.of_rules(limits.slots, self.params["max_conditions"], MAX_STEPS)
        pool |= sizes.of_pool(limits.slots) | {"bins": n_bins}
        n_bytes = sum(kind.bytes_needed(common | pool) for kind in (Rules, Points, Bins, Memory))
        return n_bytes + 2 * Query.bytes_needed(common | pool)

    def resize(self, changes: Sizes) -> None:
        for struct in self.structs():
            struct.resize(changes)
        self.state.revision += 1

    def reserve_tokens(self, n_tokens: int) -> None:
        """Let the queries hold so many tokens, and as many as a remembered example has."""
        for query in (self.query, self.spare):
            query.resize({"tokens": max(n_tokens, len(query.tokens))})
        self.state.revision += 1

    def grow_pool(self, n_slots: int) -> None:
        state = self.state
        tables.grow_table(state.pool, n_slots)
        for struct in (state.points, state.bins, self.query, self.spare):
            struct.resize(sizes.of_pool(len(state.pool.label)))
        state.revision += 1

    def fit_foreground(self) -> None:
        """Give the scorecard its slots for the present classes, each with room for any rule of the
        pool and, where there are ids, for many of those."""
        state, n_slots = self.state, sizes.foreground_slots(len(self.classes))
        has_ids = state.columns["is_many_valued"][: state.n_columns].any()
        tables.grow_table(
            state.foreground.rules, n_slots, sizes.LISTED_IDS if has_ids else sizes.LISTED_VALUES
        )
        state.foreground.resize({"slots": len(state.foreground.rules.label)})

    def add_classes(self, labels: Sequence[Label]) -> None:
        """Name new classes. The kernels count each in as its first example comes."""
        capacity, needed = self.state.sizes["classes"], len(self.classes) + len(labels)
        if needed > capacity:
            self.resize(sizes.of_classes(max(needed + needed % 2, capacity + capacity // 16 * 2)))
            for query in (self.query, self.spare):  # these are laid out by the number of classes
                query.steps[:] = query.fading[:] = 0
        costs = parameters.class_costs(self.params["costs"], labels)
        self.state.costs[len(self.classes) : needed] = costs
        for card in (self.state.foreground, *(concept.foreground for concept in self.concepts)):
            card.base[len(self.classes) : needed] = UNSEEN
        for label in labels:
            self.class_index[label] = len(self.classes)
            self.classes.append(label)
        self.fit_foreground()
        self.set_limits()

    def count_in_class(self, label: Label) -> int:
        """Make a class one that can be answered, though no example has had it."""
        if label not in self.class_index:
            self.add_classes([label])
            self.state.n_classes = len(self.classes)
            self.refresh_classes()
        return self.class_index[label]

    def refresh_classes(self) -> None:
        shared.refresh_classes(self.state.address)
        self.state.revision += 1

    # Following Python's changes

    def rebin_memory(self) -> None:
        """The bins, the pool or the remembered examples have changed. This changes no result."""
        self.state.memory.is_binned[:] = False
        self.n_rebins += 1

    def after_refit(self) -> None:
        """The bins have been fitted to the stream, just after an example was learned."""
        calls.relabel(self.state.address, self.spare.address)

    def note_reworded(self, rules: Rules, slots: Longs) -> None:
        self.state.foreground_version += rules is self.state.foreground.rules and len(slots) > 0

    def recount(self) -> None:
        """Judge the foreground anew, after someone has moved rules or taken examples away."""
        self.state.tasks |= RECOUNT

    # The value table

    def code_of(self, name: Any, kind: int, settled: Any) -> int:
        spelled = spelling.spell_name(name)
        return shared.code_of(self.query.address, id(spelled), kind, id(settled))

    def name_code(self, name: Any) -> int:
        spelled = spelling.spell_name(name)
        return shared.code_of(self.query.address, id(spelled), 0, 0)

    def find_values(self, codes: Any) -> tuple[Longs, Longs]:
        """Return each code's entry or NONE, and whether it may be shown."""
        found = np.empty((len(codes), 2), np.int64)
        shared.find_values(self.state.address, np.array(codes, np.int64), found)
        return found[:, 0], found[:, 1]

    def entries_of(self, name: Any) -> Longs:
        """Return the places of a feature's categories and tokens in the value table."""
        owners = self.state.values.entries["owner"][: self.state.values.n_entries]
        return np.flatnonzero(owners == np.int64(self.name_code(name)).astype(np.int32))

    def spelled_at(self, place: int) -> tuple[Any, Any]:
        """Return the name and the value of an entry; of a pair, its two codes."""
        values = self.state.values
        start, length = values.entries["start"].item(place), values.entries["length"].item(place)
        return spelling.read_entry(values.spellings[start : start + length].tobytes())


def _new_state(limits: sizes.Limits, max_conditions: int) -> State:
    n_slots = min(limits.slots, sizes.FIRST_ROOM)
    common = sizes.shared(0, 2)
    of_pool = common | sizes.of_pool(n_slots)
    of_rows = common | sizes.of_rows(min(limits.rows, sizes.FIRST_ROOM))
    return State(
        common,
        tuning=TUNING,
        memory=Memory(of_rows),
        values=Values(common | sizes.of_values(128, 2048)),
        bins=Bins(of_pool),
        pool=tables.new_table(n_slots, max_conditions, MAX_STEPS),
        points=Points(of_pool),
        search=Search(common, draft=tables.new_table(2, max_conditions, MAX_STEPS**2)),
        foreground=Scorecard(common, rules=tables.new_table(0, max_conditions)),
        experts=tables.new_table(),
        bans=tables.new_table(),
    )
