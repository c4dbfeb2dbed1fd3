"""A model's memory: the kernels' records, and the names that their numbers stand for."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from yails_stream.compiled.structs import Struct
from yails_stream.data.values import Label
from yails_stream.rules.rule import Rule
from yails_stream.yails import guards, parameters, sizes
from yails_stream.yails.calls import REFRESH_PRIORS, calls
from yails_stream.yails.intake import atoms, spelling
from yails_stream.yails.intake.features import Schema
from yails_stream.yails.sizes import Params, Sizes
from yails_stream.yails.state.memory import Reservoir, Values, Window
from yails_stream.yails.state.model import State
from yails_stream.yails.state.query import Match, Query
from yails_stream.yails.state.rules import ExactRules, Foreground, Scratch, Search, Tallies, Theory
from yails_stream.yails.state.types import Doubles, Longs
from yails_stream.yails.tiers.tallies import MAX_HORIZON
from yails_stream.yails.tuning import TUNING, first_trust

FIRST_TOKENS = 64
NO_EXACT_RULES = {"one": 1, "slots": 0, "conditions": 0, "codes": 0}


@dataclass
class Concept:
    """The dormant rules of one concept: those that voted, and the foreground of the time."""

    theory: Theory
    foreground: list[Rule]
    trust: list[float]
    error_rate: float


class Engine:
    """Whoever reads or changes an engine holds its `lock`."""

    def __init__(self, params: Params) -> None:
        self.params = params
        self.lock = guards.new_lock()
        self.schema = Schema(params)
        self.classes: list[Label] = []
        self.class_index: dict[Label, int] = {}
        self.expert_rules: list[Rule] = []
        self.banned_rules: list[Rule] = []
        self.concepts: list[Concept] = []  # the longest unused first

        self.state = state = _new_state(params)
        self.query, self.spare = self.new_query(), self.new_query()
        self.addresses = state.address, self.query.address, self.spare.address
        state.roles = id(self.schema.roles)
        state.random_state = secrets.randbits(63) if params["seed"] is None else params["seed"]
        state.lasting.is_lasting = True
        state.trust[:] = first_trust()
        np.fill_diagonal(state.doubt, TUNING.first_doubt)
        state.foreground.horizon, state.next_keeping = MAX_HORIZON, TUNING.concept_span
        self.fit_foreground(sizes.CODES_PER_RULE)
        self.set_params(params)
        self.set_limits()

    def new_query(self) -> Query:
        state = self.state
        own = state.sizes | {"tokens": FIRST_TOKENS}
        query = Query(own, recent=Match(state.recent.sizes), lasting=Match(state.lasting.sizes))
        query.object_types[:] = list(map(id, atoms.TYPES))
        return query

    def set_params(self, params: Params) -> None:
        state, self.params = self.state, params
        for name, choices in parameters.CHOICES.items():
            setattr(state, name, choices.index(params[name]))
        for name in parameters.FRACTIONS:
            setattr(state, name, params[name])
        state.is_selective = params["min_reliability"] > 0
        state.recent.keeps_counts = params["combination"] != "vote" or not state.is_selective
        state.costs[: len(self.classes)] = parameters.class_costs(params["costs"], self.classes)
        self.queries_promote = (
            params["promote_on"] == "predict" and params["redundancy"] == "dynamic"
        )

    @property
    def limits(self) -> sizes.Limits:
        return sizes.limits(self.params, self.state.n_columns, len(self.classes))

    def set_limits(self) -> None:
        state, limits = self.state, self.limits
        state.reservoir.row_limit, state.reservoir.token_limit = (
            limits.reservoir_rows,
            limits.tokens,
        )
        state.values.entry_limit, state.values.byte_limit = limits.entries, limits.spelling_bytes
        self.widen_recent(sizes.recent_rules(self.params, len(self.classes)))
        n_in_use = min(state.lasting.n_made, state.lasting.rule_limit)
        state.lasting.rule_limit = max(limits.lasting_rules, n_in_use)
        # Where the rules had filled the old limit, the very next one may take a slot beyond it.
        room = sizes.lasting_room(state.lasting.n_made, state.lasting.rule_limit)
        if n_in_use and room > len(state.lasting.rule_id):
            self.resize_lasting(len(state.lasting.window.labels), room)

    def widen_recent(self, n_rules: int) -> None:
        recent = self.state.recent
        if n_rules > recent.rule_limit:
            own = sizes.of_theory(self.params, self.params["window"], n_rules, is_lasting=False)
            for struct in (recent, self.query.recent, self.spare.recent):
                struct.resize(own)
            recent.rule_limit = n_rules
            self.state.revision += 1

    def theories(self) -> list[Theory]:
        return [self.state.recent, self.state.lasting, *(each.theory for each in self.concepts)]

    def structs(self) -> Iterator[Struct]:
        state = self.state
        yield from (state, state.reservoir, state.values, state.foreground, *self.theories())
        for query in (self.query, self.spare):
            yield from (query, query.recent, query.lasting)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self.structs(), self.state.experts, self.state.bans))

    def resize(self, shared: Sizes) -> None:
        """Change sizes that all records have in common. No result depends on the spare room."""
        for struct in self.structs():
            struct.resize(shared)
        self.state.revision += 1

    def reserve_tokens(self, n_tokens: int) -> None:
        """Let the queries hold so many tokens, and as many as a remembered example has."""
        for query in (self.query, self.spare):
            query.resize({"tokens": max(n_tokens, len(query.tokens))})
        self.state.revision += 1

    def resize_columns(self, n_columns: int) -> None:
        self.resize(sizes.of_columns(n_columns))
        for theory in (self.state.recent, self.state.lasting):
            theory.resize({"indexed columns": n_columns})

    def resize_lasting(self, n_rows: int, n_rules: int) -> None:
        own = sizes.of_theory(self.params, n_rows, n_rules, is_lasting=True)
        for struct in (self.state.lasting, self.query.lasting, self.spare.lasting):
            struct.resize(own)
        self.state.revision += 1

    def fit_foreground(self, codes_per_rule: int = 0) -> None:
        """Give the list its slots for the present classes, and each at least this many codes."""
        listed = self.state.foreground
        n_slots = len(listed.order)
        old = listed.rules.codes.reshape(n_slots, -1) if n_slots else np.empty((0, 0), np.int64)
        codes_per_rule = max(codes_per_rule, old.shape[1])
        own = sizes.of_foreground(len(self.classes), codes_per_rule)
        if own["codes"] != old.size:
            listed.resize(own)
            listed.rules.codes.reshape(-1, codes_per_rule)[:n_slots, : old.shape[1]] = old
            listed.rules.first_code[:] = np.arange(own["slots"]) * codes_per_rule

    def add_classes(self, labels: Sequence[Label]) -> None:
        """Name new classes. The kernels count each in as its first example comes."""
        capacity, needed = self.state.sizes["classes"], len(self.classes) + len(labels)
        if needed > capacity:
            spare = min(2 * capacity, sizes.lanes(capacity + capacity // 4 + 1))
            self.resize(sizes.of_classes(max(needed, spare)))
        costs = parameters.class_costs(self.params["costs"], labels)
        self.state.costs[len(self.classes) : needed] = costs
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
            self.state.class_weights[len(self.classes) - 1] = 1e-6
            self.change(REFRESH_PRIORS)
        return self.class_index[label]

    def change(self, action: int, place: int = 0, value: int = 0) -> int:
        return calls.change(self.state.address, action, place, value)

    def reindex(self) -> None:
        """Rebuild the theories' indices from what a model file holds."""
        for theory in (self.state.recent, self.state.lasting):
            window = theory.window
            indices = (
                window.filled_rows,
                window.rows_in_bin,
                window.rows_of_class,
                window.rows_of_ban,
            )
            for index in (*indices, window.class_counts, theory.alive, theory.rules_refusing):
                index[...] = 0
            calls.index_theory(self.state.address, theory.address)
        self.state.revision += 1

    def code_of(self, name: Any, kind: int, settled: Any) -> int:
        spelled = spelling.spell_name(name)
        return calls.code_of(self.query.address, id(spelled), kind, id(settled))

    def name_code(self, name: Any) -> int:
        spelled = spelling.spell_name(name)
        return calls.code_of(self.query.address, id(spelled), 0, 0)

    def find_values(self, codes: Any) -> tuple[Longs, Longs]:
        """Return each code's entry or NONE, and whether it may be shown."""
        found = np.empty((len(codes), 2), np.int64)
        calls.find_values(self.state.address, np.array(codes, np.int64), found)
        return found[:, 0], found[:, 1]

    def entries_of(self, name: Any) -> Longs:
        """Return the places of a feature's categories, words and signs in the value table."""
        owners = self.state.values.entries["owner"][: self.state.values.n_entries]
        return np.flatnonzero(owners == np.int64(self.name_code(name)).astype(np.int32))

    def spelled_at(self, place: int) -> tuple[Any, Any]:
        """Return the name and the value of an entry; of a pair, its two codes."""
        values = self.state.values
        start, length = values.entries["start"].item(place), values.entries["length"].item(place)
        return spelling.read_entry(values.spellings[start : start + length].tobytes())

    def window_cells(self, theory: Theory) -> Doubles:
        """Return the examples of a theory's window, by row and column."""
        return theory.window.cells[: theory.window.n_added, : self.state.n_columns]


def memory_needed(params: Params, n_columns: int, n_classes: int) -> int:
    """Return the bytes of a model that has grown, but for its values and its dormant rules."""
    shared, limits = (
        sizes.shared(params, n_columns, n_classes),
        sizes.limits(params, n_columns, n_classes),
    )
    theories = (
        sizes.of_theory(
            params, params["window"], sizes.recent_rules(params, n_classes), is_lasting=False
        ),
        sizes.of_theory(params, limits.hard_rows, limits.lasting_rules, is_lasting=True),
    )
    kinds = Theory, Window, Search, Scratch, Match, Match
    n_bytes = sum(kind.bytes_needed(shared | own) for own in theories for kind in kinds)
    listed = sizes.of_foreground(n_classes, sizes.CODES_PER_RULE) | sizes.of_judged_rows(
        limits.reservoir_rows
    )
    n_bytes += sum(kind.bytes_needed(shared | listed) for kind in (Foreground, ExactRules, Tallies))
    return n_bytes + Reservoir.bytes_needed(shared | sizes.of_rows(limits.reservoir_rows))


def _new_state(params: Params) -> State:
    shared, limits = sizes.shared(params, 0, 2), sizes.limits(params, 0, 2)
    n_hard, n_lasting, n_kept = (
        min(limit, sizes.FIRST_ROOM)
        for limit in (limits.hard_rows, limits.lasting_rules, limits.reservoir_rows)
    )
    recent = sizes.of_theory(
        params, params["window"], sizes.recent_rules(params, 2), is_lasting=False
    )
    no_slots = {"slots": 0, "positions": 0, "codes": 0}
    return State(
        shared,
        tuning=TUNING,
        recent=Theory(shared | recent),
        lasting=Theory(shared | sizes.of_theory(params, n_hard, n_lasting, is_lasting=True)),
        reservoir=Reservoir(shared | sizes.of_rows(n_kept)),
        values=Values(shared | sizes.of_values(128, 2048)),
        foreground=Foreground(shared | no_slots | sizes.of_judged_rows(n_kept)),
        experts=ExactRules(NO_EXACT_RULES),
        bans=ExactRules(NO_EXACT_RULES),
    )
