"""The rules of formats 1 and 2 as exact conditions, and a matcher for many rows at once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from yails_stream.data.cells import is_absent, is_category
from yails_stream.yails import sizes, tables
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    HAS_TOKEN,
    KNOWN,
    NONE,
    NOT_AMONG,
    UNKNOWN,
    Doubles,
    Longs,
    Rules,
)
from yails_stream.yails.storing.layout import Content

# A column had 64 bins. Numbers counted up from 0, and named categories down from these.
OTHER_BIN, UNKNOWN_BIN, ABSENT_BIN = 61, 62, 63


class Test(NamedTuple):
    column: int
    test: int
    lower: float = -math.inf
    upper: float = math.inf
    or_absent: bool = False
    codes: tuple[int, ...] = ()


Tests = tuple[Test, ...]  # the conditions of one rule. One with none never matches.


def listing(column: int, test: int, codes: Iterable[int]) -> Test | None:
    """A list may have lost all of its categories. Return None if nothing can meet it then."""
    if listed := tuple(sorted(set(codes))):
        return Test(column, test, codes=listed)
    return Test(column, KNOWN) if test == NOT_AMONG else None


def whole(found: Sequence[Test | None]) -> Tests:
    return () if None in found else tuple(each for each in found if each)


def fits_pool(tests: Tests) -> bool:
    """The pool tests no tokens, and lists only categories."""
    codes = np.array([code for each in tests for code in each.codes], np.int64)
    is_short = len(codes) <= sizes.LISTED_VALUES and all(each.test != HAS_TOKEN for each in tests)
    return is_short and bool(is_category(codes.view(np.float64)).all())


def of_masks(theory: Content, is_count: Sequence[bool]) -> list[Tests]:
    """Read rules whose conditions are masks of the bins that they allow."""

    def read(column: int, allowed: int) -> Test | None:
        first, last = (allowed & -allowed).bit_length() - 1, allowed.bit_length() - 1
        if last <= theory["n_cuts"][column]:
            cuts = theory["cuts"][column]
            lower = math.nextafter(cuts[first - 1], math.inf) if first else -math.inf
            upper = float(cuts[last])
            return Test(column, BETWEEN, lower, upper, is_count[column] and lower <= 0 <= upper)
        is_negated, codes = last == OTHER_BIN, theory["categories"][column].tolist()
        named = range(max(OTHER_BIN - theory["n_categories"][column], 0), OTHER_BIN)
        listed = [codes[at] for at in named if allowed >> at & 1 != is_negated and codes[at]]
        return listing(column, NOT_AMONG if is_negated else AMONG, listed)

    rows = (theory[name].tolist() for name in ("tested", "allowed", "n_conditions"))
    return [
        whole([read(*each) for each in zip(tested[:length], allowed, strict=False)])
        for tested, allowed, length in zip(*rows, strict=True)
    ]


def table(rules: Sequence[Tests], records: Content, columns: Longs) -> Rules:
    """Write rules into a new table. `columns` gives each old column's new number."""
    n_codes = [sum(len(each.codes) for each in tests) for tests in rules]
    found = tables.new_table(len(rules), max(map(len, rules), default=0))
    found.resize({"codes": sum(n_codes)})
    found.first_code[:] = np.cumsum([0, *n_codes])[:-1]
    found.codes[:] = [code for tests in rules for each in tests for code in each.codes]
    for name in tables.BY_SLOT:
        getattr(found, name)[:] = [*map(len, rules)] if name == "n_conditions" else records[name]
    for slot, tests in enumerate(rules):
        stop = 0
        for index, (old, test, lower, upper, or_absent, codes) in enumerate(tests):
            first, stop, column = stop, stop + len(codes), NONE if old == NONE else columns[old]
            found.conditions[slot, index] = lower, upper, first, stop, column, test, or_absent
    return found


def of_table(rules: Rules, slots: Longs, columns: Longs) -> list[Tests]:
    """Read some of a pool's rules back, with their columns' old numbers."""
    old = np.flatnonzero(columns != NONE).tolist()

    def read(slot: int) -> Iterable[Test]:
        codes = rules.codes[rules.first_code[slot] :]
        for record in rules.conditions[slot, : rules.n_conditions[slot]].tolist():
            lower, upper, first, stop, column, test, or_absent = record
            yield Test(old[column], test, lower, upper, or_absent, (*codes[first:stop].tolist(),))

    return [tuple(read(slot)) for slot in slots.tolist()]


def places_of(codes: Longs, wanted: Longs) -> Longs:
    """Return where each wanted code is among some codes, or NONE."""
    order = np.append(np.argsort(codes, kind="stable"), NONE)
    places = order[np.searchsorted(codes[order[:-1]], wanted)]
    return np.where(np.append(codes, 0)[places] == wanted, places, NONE)


def matrix(columns: Sequence[Any], n_rows: int, shares: Sequence[Any] = ()) -> Any:
    """Return a sparse matrix that holds 1, or its share, in the rows that each column lists."""
    rows = np.concatenate([np.zeros(0, np.int32), *columns], dtype=np.int32)
    data = np.concatenate(shares, dtype=np.float32) if shares else np.ones(len(rows), np.float32)
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    return sparse.csc_array((data, rows, starts), shape=(n_rows, len(columns)))


class Rows:
    """Examples: their cells, and a sparse matrix of their tokens with a column for each code."""

    def __init__(self, cells: Doubles, tokens: Any, codes: Longs) -> None:
        self.cells, self.tokens, self.codes = np.asfortranarray(cells), tokens, codes
        self._meeting: dict[Test, Any] = {}

    def __len__(self) -> int:
        return len(self.cells)

    def holds(self, test: Test) -> Any:
        if test.test == HAS_TOKEN:
            return self.tokens @ (self.codes == test.codes[0]) > 0
        cells = self.cells[:, test.column]
        if test.test == BETWEEN:
            is_inside = (test.lower <= cells) & (cells <= test.upper)
            return is_inside | is_absent(cells) if test.or_absent else is_inside
        is_known = (cells == cells) | is_category(cells)
        if test.test in (KNOWN, UNKNOWN):
            return is_known == (test.test == KNOWN)
        is_listed = np.isin(cells.view(np.int64), test.codes)
        return is_listed if test.test == AMONG else is_known & ~is_listed

    def bits(self, test: Test) -> Any:
        if test not in self._meeting:
            self._meeting[test] = np.packbits(self.holds(test))
        return self._meeting[test]

    def matching(self, tests: Tests) -> Longs:
        found = np.bitwise_and.reduce([*map(self.bits, tests)] or [np.zeros(1, np.uint8)])
        return np.flatnonzero(np.unpackbits(found).view(np.bool_))

    def match(self, rules: Sequence[Tests]) -> Any:
        return matrix([self.matching(tests).astype(np.int32) for tests in rules], len(self))
