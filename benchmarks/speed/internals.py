"""What the records, the lanes and the reading of dicts each save over numba's usual way.

Each row does one small job both ways. The library's way is taken from `yails_stream.compiled`.
"""

import struct
import timeit
from pathlib import Path

import numba
import numpy as np
from numba.experimental import jitclass

from benchmarks.markdown import print_table
from yails_stream import YAILSClassifier
from yails_stream.compiled.lanes import WIDTH, load, store
from yails_stream.yails import sizes
from yails_stream.yails.kernels.answer import LABEL
from yails_stream.yails.kernels.calls import calls

N_ARRAYS = 40  # about as many as one answer reads
REPEATS = 1000


@jitclass([(f"array_{index}", numba.float64[::1]) for index in range(N_ARRAYS)])
class _Record:
    def __init__(self) -> None:
        pass


@numba.njit
def _do_nothing(state, query, spare, x, detail, is_query):
    return detail


@numba.njit
def _step_by_lanes(weights, rules, errors):
    for _ in range(REPEATS):
        for rule in rules:
            for block in range(len(errors) // WIDTH):
                store(weights[rule], block, load(weights[rule], block) + load(errors, block))


@numba.njit
def _step_by_loops(weights, rules, errors):
    for _ in range(REPEATS):
        for rule in rules:
            for lane in range(len(errors)):
                weights[rule, lane] += errors[lane]


def _nanoseconds(call, number: int) -> float:
    call()
    return min(timeit.repeat(call, number=number, repeat=5)) / number * 1e9


def _calls() -> list[tuple[str, float, float]]:
    """A model with columns and no class does nothing but take the call and read the dict."""
    x = {f"f{index}": "abc"[index % 3] if index % 2 else -0.5 for index in range(10)}
    engine, record, empty = YAILSClassifier()._engine, _Record(), {}
    model = YAILSClassifier()
    model.learn_one(x, "a")
    engine.schema.roles.update(model._engine.schema.roles)
    engine.resize(sizes.of_columns(len(x)))
    engine.state.columns[:] = model._engine.state.columns
    engine.state.n_columns = len(x)
    cells = {"a": 1.0, "b": 2.0, "c": 3.0}
    readers = {name: (at, {float: float, str: cells.__getitem__}) for at, name in enumerate(x)}
    pack = struct.Struct(f"{len(x)}d").pack

    def encode() -> bytes:
        row = [0.0] * len(x)
        for name, value in x.items():
            column, read = readers[name]
            row[column] = read[type(value)](value)
        return pack(*row)

    state, query, spare = engine.addresses
    call = calls.predict_one
    bare = _nanoseconds(lambda: call(state, query, spare, id(empty), LABEL, False), 20_000)
    read = _nanoseconds(lambda: call(state, query, spare, id(x), LABEL, False), 20_000)
    usual = _nanoseconds(lambda: _do_nothing(record, record, record, 0, LABEL, False), 20_000)
    return [
        ("A call with three records, beside `jitclass`", bare, usual),
        ("Reading a dict of 10 values, beside Python", read - bare, _nanoseconds(encode, 20_000)),
    ]


def internals(_: Path | None) -> None:
    rng = np.random.default_rng(0)
    step = (
        np.zeros((512, WIDTH), np.float32),
        rng.permutation(512)[:100],
        np.ones(WIDTH, np.float32),
    )
    found = _calls()
    ways = _step_by_lanes, _step_by_loops
    times = [_nanoseconds(lambda way=way: way(*step), 5) / REPEATS for way in ways]
    found.append(("A step for 100 rules, beside loops", *times))
    rows = [[name, f"{own:,.0f} ns", f"{usual:,.0f} ns"] for name, own, usual in found]
    print_table("What the internals save", ["Job", "The library's way", "The usual way"], rows)
