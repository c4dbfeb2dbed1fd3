"""Take single examples and queries to the kernels, and do what they leave to Python."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any, TypeVar

from yails_stream.data.values import Features, Label, check_features, check_label
from yails_stream.yails.calls import CHORES_DUE, UNREAD, UNREADY, calls
from yails_stream.yails.engine import Engine
from yails_stream.yails.guards import uninterrupted
from yails_stream.yails.memory import columns, storage
from yails_stream.yails.state import model
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.tiers import dormant

Result = TypeVar("Result")
Read = Callable[[int], Result]  # makes the result from the answer's label, under the lock

DICTS = frozenset({dict, collections.Counter, collections.defaultdict, collections.OrderedDict})

_CHORES: dict[int, Callable[[Engine], None]] = {
    model.GROW: storage.grow_lasting,
    model.ADMIT: columns.admit_frequent,
    model.SWEEP: columns.sweep,
    model.PRUNE: storage.prune_values,
    model.KEEP_CONCEPT: dormant.keep,
    model.RECALL_CONCEPT: dormant.try_recall,
}


def ask(engine: Engine, x: Features, detail: int, is_query: bool, read: Read[Result]) -> Result:
    with engine.lock:
        for settled in (
            _forms(engine, x) if type(x) not in DICTS or engine.schema.indirect else (x, None)
        ):
            row = engine.schema.settle_all(x) if settled is None else settled
            label = calls.predict_one(*engine.addresses, id(row), detail, is_query)
            if label != UNREAD:
                return read(label)
    return uninterrupted(engine.lock, lambda: read(ask_anyhow(engine, x, detail, is_query)))


def _forms(engine: Engine, x: Any) -> tuple[Any, ...]:
    """List the forms in which to try a row, quickest first. None is the fully settled one."""
    return (engine.schema.settle_indirect(x), None) if type(x) in DICTS else (None,)


def ask_anyhow(engine: Engine, x: Features, detail: int, is_query: bool) -> int:
    """The caller holds the lock, and cannot be interrupted."""
    row = engine.schema.settle_all(x)
    while (label := calls.predict_one(*engine.addresses, id(row), detail, is_query)) == UNREAD:
        engine.reserve_tokens(engine.query.n_tokens)
    return label


def learn(
    engine: Engine, x: Features, y: Label, weight: float, detail: int, read: Read[Result]
) -> Result:
    """Learn an example, and read the answer that the model gave before."""
    with engine.lock:
        try:
            label = engine.class_index[y]
        except (KeyError, TypeError):
            label = engine.class_index.get(check_label(y), NONE)
        for settled in (
            _forms(engine, x) if type(x) not in DICTS or engine.schema.indirect else (x, None)
        ):
            row = engine.schema.settle_all(x) if settled is None else settled
            answered = calls.learn_one(*engine.addresses, id(row), label, weight, detail)
            if answered != UNREAD:
                break
        if NONE <= answered < CHORES_DUE + NONE:
            return read(answered)
        results = [read(answered - CHORES_DUE)] if answered > 0 else []
    if results:
        uninterrupted(engine.lock, lambda: do_chores(engine))
        return results[0]
    return uninterrupted(engine.lock, lambda: learn_anyhow(engine, x, y, weight, detail, read))


def learn_anyhow(
    engine: Engine, x: Features, y: Label, weight: float, detail: int, read: Read[Result]
) -> Result:
    """Admit what is new first. The caller holds the lock, and cannot be interrupted."""
    y = check_label(y)
    do_chores(engine)
    row = x if type(x) in DICTS and _is_familiar(engine, x) else _admit(engine, x)
    if y not in engine.class_index:
        engine.add_classes([y])
    arguments = id(row), engine.class_index[y], weight, detail
    while (answered := calls.learn_one(*engine.addresses, *arguments)) < NONE:
        if answered == UNREADY:
            storage.make_room(engine)
        else:
            engine.reserve_tokens(engine.query.n_tokens)
    result = read(answered - CHORES_DUE if engine.state.chores else answered)
    do_chores(engine)
    return result


def _is_familiar(engine: Engine, x: Features) -> bool:
    """Tell whether the kernels can read a row as it is, and know its features."""
    is_read = calls.learn_one(*engine.addresses, id(x), NONE, 0.0, 0) == UNREADY
    return is_read and not (engine.query.has_new_names or engine.query.has_first_number)


def _admit(engine: Engine, x: Features) -> dict[Any, Any]:
    values = check_features(x)
    engine.schema.vocabulary.check(values)
    columns.admit(engine, values)
    return engine.schema.settle_all(values)


def do_chores(engine: Engine) -> None:
    due, engine.state.chores = engine.state.chores, 0
    for chore, do in _CHORES.items():
        if due & chore:
            do(engine)
