"""An entity's record, and the compiled functions that read it and add to it.

A record is a run of float64s. The first holds, as 16-bit integers, where each of three tables ends:

    events    by time      time, count, and for each amount: how many are known, and their sum
    labels    by time      the event's time, count, those with the named label, with the first label
    partners  by arrival   time, and the key of another entity that shared an event with this one

Features are added up afresh from the rows, so no rounding builds up, and an event that comes late
is read like any other. `names.py` lists the features in the order in which they are written here.
"""

from __future__ import annotations

import numpy as np
from numba.core import types
from numpy.typing import NDArray

from yails_stream.compiled.compiling import Entries, Entry, kernel

Floats = NDArray[np.float64]
Ends = NDArray[np.uint16]

MAX_ENTITIES = 8  # a power of two, as a key's last bits are its column
MAX_AMOUNTS, MAX_SPANS = 16, 8
MAX_ROWS = 256  # of events, and of labels
MAX_PARTNERS = 100  # from each other column
NO_KEY = -1
EVENTS, LABELS, PARTNERS = range(3)
TIME, COUNT, NAMED, FIRST = range(4)
NOT_FIRST = 4  # the labels that can count as rare are NAMED, FIRST or these
LABEL_WIDTH, PARTNER_WIDTH = 4, 2
EMPTY = np.array([1, 1, 1, 0], np.uint16).tobytes()
_FEW_ROWS = 16  # too few for their middle to be a time to trust
_TINY = 1e-100  # dividing by less could overflow


def event_width(n_amounts: int) -> int:
    return 2 + 2 * n_amounts


def max_length(n_entities: int, n_amounts: int) -> int:
    """Return the most floats that a record takes, with room for a row that is being added."""
    rows = (MAX_ROWS + 1) * (event_width(n_amounts) + LABEL_WIDTH)
    return 1 + rows + MAX_PARTNERS * PARTNER_WIDTH * n_entities


def without_partner(record: bytes, key: int) -> bytes:
    floats, ends = np.frombuffer(record), np.frombuffer(record, np.uint16, 4).copy()
    partners = floats[ends[LABELS] :].reshape(-1, PARTNER_WIDTH)
    kept = partners[partners[:, 1] != key]
    ends[PARTNERS] = ends[LABELS] + kept.size
    return ends.tobytes() + record[8 : 8 * int(ends[LABELS])] + bytes(kept.tobytes())


def _observe(
    records: Floats, ends: Ends, event: Floats, spans: Floats, rare: int, out: Floats
) -> None:
    """Write the features of an event (its time, keys and amounts), and add it to its records."""
    n_entities = len(records)
    time, keys, amounts = event[0], event[1 : 1 + n_entities], event[1 + n_entities :]
    width, n_features = 2 + 2 * len(amounts), len(out) // n_entities
    for place in range(len(out)):
        out[place] = np.nan
    for entity in range(n_entities):
        if keys[entity] == NO_KEY:
            continue
        record, end, rest = records[entity], ends[entity], out[entity * n_features :]
        rest = rest[_read_events(record[1 : end[EVENTS]], time, amounts, spans, rest) :]
        rest = rest[_read_labels(record[end[EVENTS] : end[LABELS]], time, rare, spans, rest) :]
        for other in range(n_entities):
            if other != entity:
                rest = rest[_meet(record, end, time, other, keys[other], spans[-1], rest) :]
        row = _row_at(record, end, EVENTS, width, time)
        record[row + COUNT] += 1
        for index in range(len(amounts)):
            if amounts[index] == amounts[index]:
                record[row + 2 + 2 * index] += 1
                record[row + 3 + 2 * index] += amounts[index]
        _shorten(record, end, EVENTS, width, spans[-1])


def _add_label(
    record: Floats, end: Ends, time: float, count: int, named: int, first: int, longest: float
) -> None:
    row = _row_at(record, end, LABELS, LABEL_WIDTH, time)
    record[row + COUNT] += count
    record[row + NAMED] += named
    record[row + FIRST] += first
    _shorten(record, end, LABELS, LABEL_WIDTH, longest)


@kernel
def _read_events(rows: Floats, time: float, amounts: Floats, spans: Floats, out: Floats) -> int:
    width, n_spans = 2 + 2 * len(amounts), len(spans)
    last = _last_row(rows, width, time)
    _sum_spans(rows, width, last, COUNT, time, spans, out)
    if last >= 0:
        out[n_spans], out[n_spans + 1] = time - rows[last], time - rows[0]
    place = n_spans + 2
    for index in range(len(amounts)):
        _sum_spans(rows, width, last, 3 + 2 * index, time, spans, out[place:])
        count = total = 0.0
        for row in range(0, last + 1, width):
            count += rows[row + 2 + 2 * index]
            total += rows[row + 3 + 2 * index]
        if total > _TINY:
            out[place + n_spans] = amounts[index] / (total / count)
        place += n_spans + 1
    return place


@kernel
def _read_labels(rows: Floats, time: float, rare: int, spans: Floats, out: Floats) -> int:
    """Spans end at the latest labelled event, so they hold labels however late those come."""
    row = last = _last_row(rows, LABEL_WIDTH, time)
    n_spans, count, n_rare = len(spans), 0.0, 0.0
    for span in range(n_spans):
        while row >= 0 and rows[row] > rows[last] - spans[span]:
            own = rows[row + COUNT] - rows[row + FIRST] if rare == NOT_FIRST else rows[row + rare]
            count += rows[row + COUNT]
            n_rare += own
            row -= LABEL_WIDTH
        if count > 0:  # a correction may lie outside the span that its merged label is in
            out[span] = min(max(n_rare / count, 0.0), 1.0)
    out[n_spans] = max(n_rare, 0.0)
    return n_spans + 1


@kernel
def _meet(
    record: Floats, end: Ends, time: float, column: int, key: float, span: float, out: Floats
) -> int:
    """Write the features of the partners from one column, and make `key` the latest of them."""
    n_kept = n_recent = 0
    oldest = own = -1
    for row in range(end[LABELS], end[PARTNERS], PARTNER_WIDTH):
        if int(record[row + 1]) & (MAX_ENTITIES - 1) == column:
            oldest = row if oldest < 0 else oldest
            own = row if record[row + 1] == key else own
            n_kept += 1
            n_recent += time - span < record[row] <= time
    out[0] = n_recent
    if key != NO_KEY:
        out[1] = own < 0
        if own >= 0 or n_kept >= MAX_PARTNERS:
            _resize(record, end, PARTNERS, own if own >= 0 else oldest, -PARTNER_WIDTH)
        record[end[PARTNERS]], record[end[PARTNERS] + 1] = time, key
        end[PARTNERS] += PARTNER_WIDTH
    return 2


@kernel
def _last_row(rows: Floats, width: int, time: float) -> int:
    """Return where the last row that is not after `time` starts, or a negative number."""
    row = len(rows) - width
    while row >= 0 and rows[row] > time:
        row -= width
    return row


@kernel
def _sum_spans(
    rows: Floats, width: int, row: int, column: int, time: float, spans: Floats, out: Floats
) -> None:
    total = 0.0
    for span in range(len(spans)):
        while row >= 0 and rows[row] > time - spans[span]:
            total += rows[row + column]
            row -= width
        out[span] = total


@kernel
def _row_at(record: Floats, end: Ends, table: int, width: int, time: float) -> int:
    """Find a table's row for this time, or make one."""
    start: int = end[table - 1] if table else 1
    row: int = start + _last_row(record[start : end[table]], width, time)
    if row < start or record[row] != time:
        row += width
        _resize(record, end, table, row, width)
        for column in range(width):
            record[row + column] = 0.0 if column else time
    return row


@kernel
def _shorten(record: Floats, end: Ends, table: int, width: int, longest: float) -> None:
    """Keep a table short. Its first row keeps its time, and takes in those that no span reaches.

    Age is measured from the middle row, which a few times from a broken clock cannot move.
    """
    start = end[table - 1] if table else 1
    while True:
        rows = record[start : end[table]]
        n_rows = len(rows) // width
        if n_rows > _FEW_ROWS and rows[width] <= rows[n_rows // 2 * width] - longest:
            gone, kept = width, 0
        elif n_rows > MAX_ROWS:
            gone = _cheapest_pair(rows, width)
            kept = gone + width  # the later time, so that no event counts before it happened
        else:
            return
        for column in range(1, width):
            rows[kept + column] += rows[gone + column]
        _resize(record, end, table, start + gone, -width)


@kernel
def _cheapest_pair(rows: Floats, width: int) -> int:
    """Find the neighbours that are fewest beside the events after them.

    As in an exponential histogram, a span that ends among them then errs by a small share.
    """
    best, lowest, n_later = width, np.inf, 0.0
    for row in range(len(rows) - 3 * width, 0, -width):
        n_later += rows[row + 2 * width + COUNT]
        size = rows[row + COUNT] + rows[row + width + COUNT]
        if size <= lowest * n_later:
            best, lowest = row, size / n_later
    return best


@kernel
def _resize(record: Floats, end: Ends, table: int, place: int, change: int) -> None:
    """Open a gap at `place` in a table or, with a negative `change`, close one."""
    tail = record[place : end[PARTNERS] + max(change, 0)]
    lower, upper = tail[: len(tail) - abs(change)], tail[abs(change) :]
    if change > 0:
        for index in range(len(lower) - 1, -1, -1):
            upper[index] = lower[index]
    else:
        for index in range(len(lower)):
            lower[index] = upper[index]
    for later in range(table, PARTNERS + 1):
        end[later] += change


_INT, _FLOAT, _END = types.int64, types.float64, types.uint16
_FLOATS = _FLOAT[::1]


class _Calls(Entries):
    observe = Entry(_observe, _FLOAT[:, ::1], _END[:, ::1], _FLOATS, _FLOATS, _INT, _FLOATS)
    add_label = Entry(_add_label, _FLOATS, _END[::1], _FLOAT, _INT, _INT, _INT, _FLOAT)


calls = _Calls()
