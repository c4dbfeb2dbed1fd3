"""Take single examples and queries to the kernels, and do what they leave to Python."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from yails_stream.data.values import Features, Label, check_features, check_label
from yails_stream.yails import columns, storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.guards import uninterrupted
from yails_stream.yails.kernels.calls import DONE, NOT_READ, TASKS_DUE, UNREAD, UNREADY
from yails_stream.yails.kernels.records import NONE
from yails_stream.yails.maintenance import run_tasks

Result = TypeVar("Result")
Read = Callable[[], Result]  # makes the result from the answer that the query holds, under the lock

DICTS = frozenset({dict, collections.Counter, collections.defaultdict, collections.OrderedDict})


def ask(engine: Engine, x: Features, detail: int, is_query: bool, read: Read[Result]) -> Result:
    with engine.lock:
        for row in _forms(engine, x):
            if engine.calls.predict_one(*engine.addresses, id(row), detail, is_query) != NOT_READ:
                return read()
    return uninterrupted(engine.lock, lambda: ask_anyhow(engine, x, detail, is_query, read))


def _forms(engine: Engine, x: Any) -> Iterator[Any]:
    """Yield the forms in which the kernels may take a row, quickest first."""
    if type(x) in DICTS:
        yield engine.schema.settle_indirect(x) if engine.schema.indirect else x
    yield engine.schema.settle_all(x)


def ask_anyhow(
    engine: Engine, x: Features, detail: int, is_query: bool, read: Read[Result]
) -> Result:
    """The caller holds the lock, and cannot be interrupted."""
    row = engine.schema.settle_all(x)
    while engine.calls.predict_one(*engine.addresses, id(row), detail, is_query) == NOT_READ:
        engine.reserve_tokens(engine.query.n_tokens)
    return read()


def learn(
    engine: Engine, x: Features, y: Label, weight: float, detail: int, read: Read[Result]
) -> Result:
    """Learn an example, and read the answer that the model gave before."""
    with engine.lock:
        try:
            label = engine.class_index[y]
        except (KeyError, TypeError):
            label = engine.class_index.get(check_label(y), NONE)
        for row in _forms(engine, x):
            outcome = engine.calls.learn_one(*engine.addresses, id(row), label, weight, detail)
            if outcome != UNREAD:
                break
        if outcome == DONE:
            return read()
        if outcome == TASKS_DUE:
            result = read()
    if outcome != TASKS_DUE:
        return uninterrupted(engine.lock, lambda: learn_anyhow(engine, x, y, weight, detail, read))
    uninterrupted(engine.lock, lambda: run_tasks(engine))
    return result


def learn_anyhow(
    engine: Engine, x: Features, y: Label, weight: float, detail: int, read: Read[Result]
) -> Result:
    """Admit what is new first. The caller holds the lock, and cannot be interrupted."""
    y = check_label(y)
    run_tasks(engine)
    row = x if type(x) in DICTS and _is_familiar(engine, x) else _admit(engine, x)
    if y not in engine.class_index:
        engine.add_classes([y])
    arguments = id(row), engine.class_index[y], weight, detail
    while (outcome := engine.calls.learn_one(*engine.addresses, *arguments)) >= UNREAD:
        if outcome == UNREADY:
            storage.make_room(engine)
        else:
            engine.reserve_tokens(engine.query.n_tokens)
    result = read()
    run_tasks(engine)
    return result


def _is_familiar(engine: Engine, x: Features) -> bool:
    """Tell whether the kernels can read a row as it is, and know its features."""
    is_read = engine.calls.learn_one(*engine.addresses, id(x), NONE, 0.0, 0) == UNREADY
    return is_read and not (engine.query.has_new_names or engine.query.has_first_number)


def _admit(engine: Engine, x: Features) -> dict[Any, Any]:
    values = check_features(x)
    engine.schema.vocabulary.check(values)
    columns.admit(engine, values)
    return engine.schema.settle_all(values)
