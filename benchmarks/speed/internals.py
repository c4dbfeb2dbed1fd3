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
from yails_stream.compiled.bits import popcount
from yails_stream.compiled.lanes import WIDTH, load, popcounts, spread, store, total
from yails_stream.yails.calls import calls
from yails_stream.yails.stream import LABEL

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
def _tally_by_lanes(rows, covered, weights):
    found = 0
    for _ in range(REPEATS):
        for position in range(len(rows)):
            tallies = spread(0)
            for block in range(len(covered) // WIDTH):
                both = load(rows[position], block) & load(covered, block)
                tallies += popcounts(both) * load(weights, block)
            found = found * 3 + total(tallies)
    return found


@numba.njit
def _tally_by_loops(rows, covered, weights):
    found = 0
    for _ in range(REPEATS):
        for position in range(len(rows)):
            tally = 0
            for word in range(len(covered)):
                tally += popcount(rows[position, word] & covered[word]) * weights[word]
            found = found * 3 + tally
    return found


@numba.njit
def _step_by_lanes(votes, voters, errors):
    for _ in range(REPEATS):
        for voter in voters:
            for block in range(len(errors) // WIDTH):
                store(votes[voter], block, load(votes[voter], block) + load(errors, block))


@numba.njit
def _step_by_loops(votes, voters, errors):
    for _ in range(REPEATS):
        for voter in voters:
            for lane in range(len(errors)):
                votes[voter, lane] += errors[lane]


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
    engine.resize_columns(len(x))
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
    tally = rng.integers(2**62, size=(40, 16)), rng.integers(2**62, size=16), np.arange(16)
    step = (
        np.zeros((512, WIDTH), np.float32),
        rng.permutation(512)[:100],
        np.ones(WIDTH, np.float32),
    )
    found = _calls()
    for name, arguments, ways in [
        ("Tallying 40 bins, beside loops", tally, (_tally_by_lanes, _tally_by_loops)),
        ("A step for 100 voters, beside loops", step, (_step_by_lanes, _step_by_loops)),
    ]:
        times = [_nanoseconds(lambda way=way, a=arguments: way(*a), 5) / REPEATS for way in ways]
        found.append((name, *times))
    rows = [[name, f"{own:,.0f} ns", f"{usual:,.0f} ns"] for name, own, usual in found]
    print_table("What the internals save", ["Job", "The library's way", "The usual way"], rows)
