"""The calls that Python makes. The first four have the same arguments as the default learner's."""

from __future__ import annotations

import math

from numba.core import types

from yails_stream.compiled.compiling import Entries, Entry
from yails_stream.paper import learning, matching, redundancy
from yails_stream.paper.quality import rule_quality
from yails_stream.paper.theory import Theory, cover, index_window
from yails_stream.yails.kernels import chance, rows
from yails_stream.yails.kernels.calls import DONE, NOT_READ, TASKS_DUE, UNREAD, UNREADY
from yails_stream.yails.kernels.memory import row_at
from yails_stream.yails.kernels.records import Batch, Doubles, Longs, Query
from yails_stream.yails.kernels.stream import is_ready


def _predict_one(
    theory: Theory, query: Query, spare: Query, x: int, detail: int, is_query: bool
) -> int:
    if not rows.read_dict(theory.state, query, x):
        return NOT_READ
    redundancy.answer(theory, query, is_query)
    return query.label


def _learn_one(
    theory: Theory, query: Query, spare: Query, x: int, label: int, weight: float, detail: int
) -> int:
    if not rows.read_dict(theory.state, query, x):
        return UNREAD
    if not is_ready(theory.state, query, label):
        return UNREADY
    if detail:
        redundancy.answer(theory, query, False)
    learning.learn(theory, query, spare, label, weight)
    return TASKS_DUE if theory.state.tasks else DONE


def _take_rows(
    theory: Theory,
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
    state = theory.state
    for row in range(first, len(answers)):
        is_learned = len(weights) > 0 and weights[row] > 0
        if not rows.read_row(state, query, batch, row):
            return row
        if is_learned and not is_ready(state, query, labels[row]):
            return row
        if detail:
            redundancy.answer(theory, query, is_query)
            answers[row, 0], answers[row, 1] = query.label, query.source
        for label in range(min(state.n_classes, probabilities.shape[1])):
            probabilities[row, label] = query.probabilities[label]
        if is_learned:
            learning.learn(theory, query, spare, labels[row], weights[row])
            if state.tasks:
                return row + 1
    return len(answers)


def _loss_when_swapped(theory: Theory, spare: Query, column: int, ages: Longs) -> float:
    """Return the log-loss on some rows, each with another's value in a column."""
    memory, loss = theory.state.memory, 0.0
    for index in range(len(ages)):
        row, other = row_at(memory, ages[index]), row_at(memory, ages[index - 1])
        for each in range(theory.state.n_columns):
            spare.given[each] = memory.cells[other if each == column else row, each]
        slot = redundancy.deciding_rule(theory, spare.given)
        redundancy.state_probabilities(theory, slot, spare.probabilities)
        loss -= math.log(spare.probabilities[memory.labels[row]] + 1e-4)
    return loss


def _index_window(theory: Theory) -> None:
    index_window(theory)


def _revise(theory: Theory) -> None:
    learning.revise(theory)


def _add_new_rule(theory: Theory) -> None:
    chance.restart(theory.state)
    learning.add_new_rule(theory)


def _weigh_conditions(theory: Theory, slots: Longs) -> None:
    for slot in slots:
        matching.weigh_conditions(theory, slot)


def _promote(theory: Theory, slot: int) -> bool:
    return redundancy.promote(theory, slot)


def _matching_score(theory: Theory, query: Query, slot: int) -> float:
    return matching.matching_score(theory, slot, query.given)


def _judge(theory: Theory, label: int, slots: Longs, figures: Doubles) -> None:
    """Find the quality and the utility of some of a class's rules."""
    members = theory.members[: redundancy.list_rules(theory, label, True)]
    for slot in members:
        cover(theory, slot)
    redundancy.find_overlap(theory, members)
    for index in range(len(slots)):
        slot = slots[index]
        cover(theory, slot)
        figures[index, 0] = rule_quality(theory, slot)
        figures[index, 1] = redundancy.utility(theory, slot, theory.in_foreground[slot] > 0)


_THEORY, _QUERY = Theory.numba_type, Query.numba_type
_ASKED = _THEORY, _QUERY, _QUERY
_INT, _FLOAT, _FLAG = types.int64, types.float64, types.boolean
_LONGS, _FLOATS, _MATRIX = _INT[::1], _FLOAT[::1], _FLOAT[:, ::1]


class _Calls(Entries):
    predict_one = Entry(_predict_one, *_ASKED, _INT, _INT, _FLAG)
    learn_one = Entry(_learn_one, *_ASKED, _INT, _INT, _FLOAT, _INT)
    take_rows = Entry(
        _take_rows,
        *(*_ASKED, Batch.numba_type, _INT, _LONGS, _FLOATS, _INT[:, ::1], _MATRIX, _INT, _FLAG),
        nogil=True,
    )
    loss_when_swapped = Entry(_loss_when_swapped, _THEORY, _QUERY, _INT, _LONGS, nogil=True)
    index_window = Entry(_index_window, _THEORY)
    revise = Entry(_revise, _THEORY)
    add_new_rule = Entry(_add_new_rule, _THEORY)
    weigh_conditions = Entry(_weigh_conditions, _THEORY, _LONGS)
    promote = Entry(_promote, _THEORY, _INT)
    matching_score = Entry(_matching_score, _THEORY, _QUERY, _INT)
    judge = Entry(_judge, _THEORY, _INT, _LONGS, _MATRIX)


calls = _Calls()
