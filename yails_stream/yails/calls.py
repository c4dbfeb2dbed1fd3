"""The calls that Python makes. Each takes its structs by address; `calls` holds them compiled."""

from __future__ import annotations

import math
from typing import Any

from numba.core import types

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import Entry, small_kernel
from yails_stream.yails import stream
from yails_stream.yails.decide import exact, pulls, vote
from yails_stream.yails.decide.answer import answer_unaided
from yails_stream.yails.decide.matching import matching_score
from yails_stream.yails.induce import slots
from yails_stream.yails.induce import theory as rules
from yails_stream.yails.induce.quality import rule_quality
from yails_stream.yails.intake import atoms, rows
from yails_stream.yails.memory import rebinning, reservoir, sightings, values, window
from yails_stream.yails.memory.bins import locate
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import State
from yails_stream.yails.state.query import IN_RECENT, Batch, Query
from yails_stream.yails.state.rules import ExactRules, Theory
from yails_stream.yails.state.types import Doubles, Ints, Longs
from yails_stream.yails.tiers import alarm, bans, candidates, foreground, promotion, utility

# In place of a label: nothing was done, as Python must first settle a value, or make room.
UNREAD, UNREADY = -2, -3
NAMES = -9  # in place of a column
CHORES_DUE = 1 << 40  # is added to the label when learning has left chores for Python


def _predict_one(
    state: State, query: Query, spare: Query, x: int, detail: int, is_query: bool
) -> int:
    if not rows.read_dict(state, query, x):
        return UNREAD
    return stream.predict(state, query, spare, detail, is_query)


def _learn_one(
    state: State, query: Query, spare: Query, x: int, label: int, weight: float, detail: int
) -> int:
    if not rows.read_dict(state, query, x):
        return UNREAD
    if not stream.is_ready(state, query, label):
        return UNREADY
    answered = stream.predict(state, query, spare, detail, False) if detail else NONE
    stream.learn(state, query, spare, label, weight)
    return answered + (CHORES_DUE if state.chores else 0)


def _take_rows(
    state: State,
    query: Query,
    spare: Query,
    batch: Batch,
    first: int,
    labels: Longs,
    weights: Doubles,
    answers: Longs,
    probabilities: Doubles,
    detail: int,
    is_query: bool,
) -> int:
    """Answer each row, and learn those that have a weight. Return the row at which it stopped."""
    for row in range(first, len(answers)):
        is_learned = len(weights) > 0 and weights[row] > 0
        if not rows.read_row(state, query, batch, row):
            return row
        if is_learned and not stream.is_ready(state, query, labels[row]):
            return row
        if detail:
            answers[row, 0] = stream.predict(state, query, spare, detail, is_query)
            answers[row, 1] = query.source
        for label in range(min(state.n_classes, probabilities.shape[1])):
            probabilities[row, label] = query.probabilities[label]
        if is_learned:
            stream.learn(state, query, spare, labels[row], weights[row])
            if state.chores:
                return row + 1
    return len(answers)


def _read_atoms(state: State, query: Query, column: int, addresses: Longs, found: Longs) -> None:
    """Read Python's objects as values of a column, or as NAMES."""
    for index in range(len(addresses)):
        if column == NAMES:
            atom = atoms.read_atom(query, addresses[index])
        else:
            atom = rows.read_value(state, query, column, addresses[index])
        rows.put_atom(found[index], 0, atom)


def _code_of(query: Query, name: int, kind: int, value: int) -> int:
    """Return the code of a name and a value, both settled; with no value, the name's own."""
    name_code = atoms.hash_atom(0, atoms.read_atom(query, name))
    return atoms.code_of(name_code, kind, atoms.read_atom(query, value)) if value else name_code


def _find_values(state: State, codes: Longs, places: Longs) -> None:
    """Find each code's entry, and whether it may be shown."""
    for index in range(len(codes)):
        place = values.find(state.values, codes[index])
        places[index, 0], places[index, 1] = place, place != NONE and values.may_name(state, place)


def _room_needed(state: State, query: Query) -> tuple[int, int, bool]:
    n_entries, n_bytes = sightings.room_needed(state, query)
    return n_entries, n_bytes, reservoir.has_room(state.reservoir, query.n_tokens)


def _pair_code(first: int, second: int) -> int:
    return values.pair_code(first, second)


def _index_values(state: State) -> None:
    values.index_all(state.values)


def _keep_values(state: State, is_kept: Ints) -> None:
    values.keep_only(state.values, is_kept)


def _index_theory(state: State, theory: Theory) -> None:
    """Build a theory's indices, which are empty, from its window and its rules."""
    examples, bins = theory.window, theory.scratch.bins
    for row in range(window.n_rows(examples)):
        locate(theory, state.n_columns, examples.cells[row], bins)
        window.index_row(state, examples, bins, row, True)
    for rule in range(len(theory.rule_id)):
        if theory.n_conditions[rule]:
            rules.enter(theory, rule)
    bits.both(theory.foreground, theory.foreground, theory.alive)


# The rare changes that Python asks for. They share one entry, so that each is compiled once.
(
    PROMOTE_RECENT,
    FREE_SLOT,
    PROMOTE_SLOT,
    DROP_SLOT,
    RECOUNT_LIST,
    UNNAME_RARE,
    ENFORCE_BANS,
    REFRESH_PRIORS,
    INSERT_CUT,
    ADD_CATEGORY,
    INSTALL_DRAFT,
) = range(11)


def _change(state: State, action: int, place: int, value: int) -> int:
    """`place` is a rule, a slot or a column, and `value` a cell's bits."""
    state.revision += 1
    if action == PROMOTE_RECENT:
        return promotion.promote_recent(state, place)
    if action == FREE_SLOT:
        return promotion.free_slot(state)
    if action == PROMOTE_SLOT:
        promotion.promote_unreviewed(state, place)
    elif action == DROP_SLOT:
        promotion.drop(state, place)
    elif action == RECOUNT_LIST:
        promotion.recount(state)
    elif action == UNNAME_RARE:
        sightings.unname_rare(state, place)
    elif action == ENFORCE_BANS:
        _enforce_bans(state)
    elif action == REFRESH_PRIORS:
        vote.refresh_priors(state)
    elif action == INSERT_CUT:
        rebinning.insert_cut(state, state.recent, place, bits.bits_float(value))
    elif action == ADD_CATEGORY:
        rebinning.add_category(state.recent, place, value)
    else:
        slots.add_draft(state, state.recent)
        rule = rules.find_draft(state.recent, state.recent.search)
        if rule != NONE:
            bits.put(state.recent.foreground, rule, True)
    return 0


@small_kernel
def _enforce_bans(state: State) -> None:
    for theory in (state.recent, state.lasting):
        for rule in range(len(theory.rule_id)):
            bans.remove_if_banned(state, theory, rule)
    for slot in range(len(state.foreground.order)):
        if state.foreground.rules.n_conditions[slot] and bans.slot_is_banned(state, slot):
            promotion.drop(state, slot)


def _try_dormant(state: State, spare: Query, dormant: Theory, n_rows: int) -> float:
    return alarm.loss_of(state, dormant, spare.recent, n_rows)


def _judge_recent(state: State, chosen: Longs, figures: Doubles) -> None:
    """Write each rule's quality, and its utility beside the foreground. Quickest by class."""
    theory, scratch, listed = state.recent, state.recent.scratch, state.foreground
    members, covered, own = scratch.members, theory.search.covered_rows, theory.search.correct_rows
    n_members = utility.list_with_rows(theory, theory.foreground, members, scratch.rule_rows)
    for index in range(len(chosen)):
        rule, label = chosen[index], theory.label[chosen[index]]
        if not index or label != theory.label[chosen[index - 1]]:
            utility.count_alone(
                theory, members[:n_members], scratch.rule_rows, label, scratch.alone, covered
            )
            for slot in listed.order[: listed.n_members]:
                if listed.rules.label[slot] == label:
                    bits.copy(own, theory.window.filled_rows)
                    candidates.keep_covered(state, theory, slot, own)
                    bits.unite(covered, own)
        rules.recount(theory, rule, own)
        alone = theory.covered[rule] - bits.count_both(own, covered)
        if bits.has(theory.foreground, rule):
            alone = scratch.alone[rule]
        figures[index, 0] = rule_quality(state, rule)
        figures[index, 1] = alone / max(theory.covered[rule], 1)


def _count_voters(query: Query) -> int:
    return pulls.n_voters(query) if query.by_vote else 1


def _weigh_voters(state: State, query: Query, label: int, figures: Doubles) -> None:
    """Write where each rule behind the last answer is, its matching score, and its pull."""
    for voter in range(len(figures)):
        kept_in, rule, pull = query.decider_in, query.decider, 1.0
        if query.by_vote:
            kept_in, rule, _, pull = pulls.weigh(state, query, voter, label)
        score = 1.0
        if kept_in == IN_RECENT:
            score = matching_score(state.recent, query.recent.bins, rule)
        figures[voter, 0] = kept_in if pulls.may_show(state, kept_in, rule) else NONE
        figures[voter, 1], figures[voter, 2], figures[voter, 3] = rule, score, pull


def _match_reservoir(state: State, exact_rules: ExactRules, slot: int, matches: Ints) -> None:
    """Tell which rows of the reservoir, newest first, a rule matches."""
    kept = state.reservoir
    for age in range(len(matches)):
        row = reservoir.row_at(kept, age)
        matches[age] = exact.matches(
            exact_rules, slot, kept.cells[row], reservoir.tokens_of(kept, row)
        )


def _loss_when_swapped(state: State, spare: Query, column: int, ages: Longs) -> float:
    """Return the log-loss on some rows, each with another's value in a column or, past the last
    column, another's tokens."""
    kept, loss = state.reservoir, 0.0
    for index in range(len(ages)):
        row = reservoir.row_at(kept, ages[index])
        other = reservoir.row_at(kept, ages[index - 1] if index else ages[len(ages) - 1])
        for each in range(state.n_columns):
            spare.given[each] = kept.cells[other if each == column else row, each]
        tokens = reservoir.tokens_of(kept, other if column == state.n_columns else row)
        spare.n_tokens, spare.voted_at = min(len(tokens), len(spare.tokens)), NONE
        for place in range(spare.n_tokens):
            spare.tokens[place] = tokens[place]
        answer_unaided(state, spare)
        label = kept.labels[row]
        loss -= math.log(
            (spare.chances[label] if spare.by_vote else spare.probabilities[label]) + 1e-4
        )
    return loss


def _state_probabilities(state: State, slot: int, probabilities: Doubles) -> None:
    foreground.state_probabilities(state, slot, probabilities)


_STATE, _QUERY, _THEORY = State.numba_type, Query.numba_type, Theory.numba_type
_ASKED = _STATE, _QUERY, _QUERY
_INT, _FLOAT, _FLAG = types.int64, types.float64, types.boolean
_INTS, _LONGS, _FLOATS = types.int32[::1], _INT[::1], _FLOAT[::1]
_LONG_MATRIX, _MATRIX = _INT[:, ::1], _FLOAT[:, ::1]


class _Calls:
    predict_one = Entry(_predict_one, *_ASKED, _INT, _INT, _FLAG)
    learn_one = Entry(_learn_one, *_ASKED, _INT, _INT, _FLOAT, _INT)
    take_rows = Entry(
        _take_rows,
        *(*_ASKED, Batch.numba_type, _INT, _LONGS, _FLOATS, _LONG_MATRIX, _MATRIX, _INT, _FLAG),
        nogil=True,
    )
    read_atoms = Entry(_read_atoms, _STATE, _QUERY, _INT, _LONGS, _LONG_MATRIX)
    code_of = Entry(_code_of, _QUERY, _INT, _INT, _INT)
    find_values = Entry(_find_values, _STATE, _LONGS, _LONG_MATRIX)
    room_needed = Entry(_room_needed, _STATE, _QUERY)
    pair_code = Entry(_pair_code, _INT, _INT)
    index_values = Entry(_index_values, _STATE, nogil=True)
    keep_values = Entry(_keep_values, _STATE, _INTS, nogil=True)
    index_theory = Entry(_index_theory, _STATE, _THEORY)
    change = Entry(_change, _STATE, _INT, _INT, _INT)
    try_dormant = Entry(_try_dormant, _STATE, _QUERY, _THEORY, _INT)
    judge_recent = Entry(_judge_recent, _STATE, _LONGS, _MATRIX)
    count_voters = Entry(_count_voters, _QUERY)
    weigh_voters = Entry(_weigh_voters, _STATE, _QUERY, _INT, _MATRIX)
    match_reservoir = Entry(_match_reservoir, _STATE, ExactRules.numba_type, _INT, _INTS)
    loss_when_swapped = Entry(_loss_when_swapped, _STATE, _QUERY, _INT, _LONGS, nogil=True)
    state_probabilities = Entry(_state_probabilities, _STATE, _INT, _FLOATS)

    def load_all(self) -> None:
        for entry in self._entries():
            entry.load()

    def are_cached(self) -> bool:
        return all(entry.is_cached() for entry in self._entries())

    def _entries(self) -> list[Entry[Any]]:
        return [entry for entry in vars(_Calls).values() if isinstance(entry, Entry)]


calls = _Calls()
