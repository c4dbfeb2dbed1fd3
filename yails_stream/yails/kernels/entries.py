"""The calls that Python makes. Each takes its structs by address; `calls` holds them compiled."""

from __future__ import annotations

from typing import Any

from numba.core import types

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import Entry, small_kernel
from yails_stream.yails.kernels import (
    rebinning,
    redundancy,
    revise,
    stream,
    theory,
    utility,
    voting,
)
from yails_stream.yails.kernels.matching import matching_score
from yails_stream.yails.kernels.quality import rule_quality
from yails_stream.yails.kernels.state import LABEL, NONE, PROBABILITIES, Doubles, Longs, State, Work

_STATE, _WORK = State.numba_type, Work.numba_type
_ROW = types.Bytes(types.uint8, 1, "C", readonly=True)
_INT, _FLOAT, _FLAG = types.int64, types.float64, types.boolean
_INTS, _FLOATS, _MATRIX = _INT[::1], _FLOAT[::1], _FLOAT[:, ::1]


@small_kernel
def _take(work: Work, cells: Doubles, row: int) -> None:
    for feature in range(len(cells)):
        work.row[feature] = cells[feature, row]


@small_kernel
def _take_packed(work: Work, row: bytes) -> None:
    for feature in range(len(row) // 8):
        work.row[feature] = bits.packed_float(row, feature)


def _predict_one(state: State, work: Work, row: bytes, detail: int, promote: bool) -> int:
    _take_packed(work, row)
    return stream.predict(state, work, detail, promote)


def _learn_one(
    state: State, work: Work, spare: Work, row: bytes, label: int, weight: float, promote: bool
) -> int:
    _take_packed(work, row)
    return stream.predict_then_learn(state, work, spare, label, weight, promote)


def _predict_rows(
    state: State, work: Work, cells: Doubles, answers: Longs, probabilities: Doubles, promote: bool
) -> None:
    n_wanted = probabilities.shape[1]
    for row in range(len(answers)):
        _take(work, cells, row)
        answers[row] = stream.predict(state, work, PROBABILITIES if n_wanted else LABEL, promote)
        for label in range(n_wanted):
            probabilities[row, label] = work.probabilities[label]


def _learn_rows(
    state: State,
    work: Work,
    spare: Work,
    cells: Doubles,
    labels: Longs,
    weights: Doubles,
    answers: Longs,
    promote: bool,
) -> None:
    for row in range(len(answers)):
        _take(work, cells, row)
        answers[row] = stream.predict_then_learn(
            state, work, spare, labels[row], weights[row], promote
        )


def _promote(state: State, work: Work, rule: int) -> bool:
    return redundancy.promote(state, work, rule)


def _reindex(state: State, work: Work) -> None:
    stream.reindex(state, work)


def _judge_rules(state: State, work: Work, rules: Longs, figures: Doubles) -> None:
    """Write each rule's quality, and its utility beside the foreground. Quickest by class."""
    n_members = utility.list_with_rows(state, work, state.foreground)
    for index in range(len(rules)):
        rule = rules[index]
        if not index or state.rule_label[rule] != state.rule_label[rules[index - 1]]:
            utility.count_alone(state, work, n_members, state.rule_label[rule])
        if not bits.has(state.foreground, rule):
            theory.cover(state, work, rule, work.more_rows)
            work.alone[rule] = state.covered[rule] - bits.count_both(work.more_rows, work.rows)
        figures[index, 0] = rule_quality(state, rule)
        figures[index, 1] = work.alone[rule] / max(state.covered[rule], 1)


def _weigh_voters(state: State, work: Work, label: int, figures: Doubles) -> None:
    """Write the matching score and the pull of each rule behind the last answer."""
    for voter in range(len(figures)):
        figures[voter, 0] = matching_score(
            state, work, work.voters[voter] if work.voted else work.decider
        )
        figures[voter, 1] = voting.pull(state, work, voter, label) if work.voted else 1.0


def _insert_cut(state: State, work: Work, feature: int, cut: float) -> None:
    rebinning.insert_cut(state, work, feature, cut)


def _add_category(state: State, work: Work, feature: int, code: int) -> None:
    rebinning.add_category(state, work, feature, code)


def _install_draft(state: State, work: Work) -> None:
    """Put the draft in the foreground."""
    revise.add_draft(state, work)
    rule = theory.find_draft(state, work)
    if rule != NONE:
        redundancy.move_to_foreground(state, work, rule)


class _Calls:
    predict_one = Entry(_predict_one, _STATE, _WORK, _ROW, _INT, _FLAG)
    learn_one = Entry(_learn_one, _STATE, _WORK, _WORK, _ROW, _INT, _FLOAT, _FLAG)
    predict_rows = Entry(_predict_rows, _STATE, _WORK, _MATRIX, _INTS, _MATRIX, _FLAG, nogil=True)
    learn_rows = Entry(
        _learn_rows, _STATE, _WORK, _WORK, _MATRIX, _INTS, _FLOATS, _INTS, _FLAG, nogil=True
    )
    promote = Entry(_promote, _STATE, _WORK, _INT)
    reindex = Entry(_reindex, _STATE, _WORK, nogil=True)
    judge_rules = Entry(_judge_rules, _STATE, _WORK, _INTS, _MATRIX)
    weigh_voters = Entry(_weigh_voters, _STATE, _WORK, _INT, _MATRIX)
    insert_cut = Entry(_insert_cut, _STATE, _WORK, _INT, _FLOAT)
    add_category = Entry(_add_category, _STATE, _WORK, _INT, _INT)
    install_draft = Entry(_install_draft, _STATE, _WORK)

    def load_all(self) -> None:
        for entry in self._entries():
            entry.load()

    def are_cached(self) -> bool:
        return all(entry.is_cached() for entry in self._entries())

    def _entries(self) -> list[Entry[Any]]:
        return [entry for entry in vars(_Calls).values() if isinstance(entry, Entry)]


calls = _Calls()
