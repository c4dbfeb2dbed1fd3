"""Queries that had an id: they wait for their labels, and stay a while for the audit."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from yails_service.schemas.audit import Status
from yails_service.schemas.values import Id, Label
from yails_service.settings import Settings
from yails_service.store import queue
from yails_service.store.models import ModelRow, read_model
from yails_service.store.prepared import Prepared, for_keys, insert_rows
from yails_service.store.receipts import Kind, key_prefix, keys_of
from yails_service.store.records import StoredQuery, decode, encode
from yails_service.store.tables import decisions

DROPPED_AT_ONCE = 1000
READ_AT_ONCE = 32
BYTES_PER_PAGE = 4 * 2**20


@dataclass(slots=True)
class Decision:
    """The columns of one row."""

    key: bytes
    closed: int
    time: float
    digest: bytes
    label: bytes | None
    label_seq: int | None
    body: bytes | None
    number: int
    status: Status = "waiting"
    corrected_from: bytes | None = None


_COLUMNS = select(*(decisions.c[name] for name in Decision.__match_args__))
_CLOSING: dict[str, Any] = {
    name: bindparam(name) for name in ("closed", "label", "label_seq", "status")
}

select_decisions = for_keys(_COLUMNS.where, decisions.c.key)
delete_decisions = for_keys(decisions.delete().where, decisions.c.key)
_close = for_keys(decisions.update().values(_CLOSING).where, decisions.c.key)
_CORRECT = Prepared(
    decisions.update()
    .filter_by(key=bindparam("own"))
    .values({name: bindparam(name) for name in ("label", "status", "corrected_from")})
)
_SELECT_WAITING = Prepared(
    _COLUMNS.filter_by(model=bindparam("model"), closed=bindparam("closed"))
    .order_by(decisions.c.number)
    .limit(bindparam("limit"))
    .offset(bindparam("offset"))
)


def read_decision(connection: Connection, name: str, id: Id) -> Decision | None:
    key = keys_of(read_model(connection, name).key, Kind.QUERY, [id])[id]
    return next((Decision(*row) for row in select_decisions(connection, [key])), None)


def read_stored_queries(
    connection: Connection, name: str, ids: Sequence[Id]
) -> dict[tuple[str, bytes], StoredQuery]:
    """The queries that had these ids, each by its id and the digest of its features."""
    keys = keys_of(read_model(connection, name).key, Kind.QUERY, ids)
    found = (Decision(*row) for row in select_decisions(connection, list(keys.values())))
    return {(id_of(each), each.digest): query_of(each) for each in found if each.body}


def read_queue(
    connection: Connection,
    name: str,
    status: Status | None,
    label: str | None,
    start: bytes,
    limit: int,
) -> tuple[list[Decision], bytes | None]:
    """A page of the review queue, and the `start` of the next."""
    places = queue.page(
        connection, read_model(connection, name).key, status, label, start, limit + 1
    )
    page: list[Decision] = []
    n_bytes = 0
    for first in range(0, len(places), READ_AT_ONCE):
        part = places[first : first + READ_AT_ONCE]
        rows = {row[0]: row for row in select_decisions(connection, [key for _, key in part])}
        for place, key in part:
            if len(page) == limit or n_bytes > BYTES_PER_PAGE:
                return page, place
            page.append(Decision(*rows[key]))
            n_bytes += len(page[-1].body or b"")
    return page, None


class Decisions:
    """The decisions with the given ids, and those that the transaction adds or closes."""

    def __init__(
        self, connection: Connection, row: ModelRow, ids: Sequence[Id], settings: Settings
    ):
        self._connection, self._row, self._settings = connection, row, settings
        self._now = time.time()
        self._cutoff = self._now - (row.options.label_wait_seconds or settings.query_ttl_seconds)
        self._n_closed_before = row.counts.closed
        self._new: list[tuple[object, ...]] = []
        self._replaced: list[bytes] = []
        self.keys = keys_of(row.key, Kind.QUERY, ids)
        rows = select_decisions(connection, list(self.keys.values()))
        self.known = {row[0]: Decision(*row) for row in rows}

    def is_waiting(self, decision: Decision) -> bool:
        return not decision.closed and decision.time > self._cutoff

    def is_final(self, decision: Decision) -> bool:
        """Whether it has a label or may yet get one. If not, its id is free again."""
        if decision.closed:
            return decision.label is not None
        return self.is_waiting(decision) or self._row.options.default_label is not None

    def add(self, key: bytes, digest: bytes, asked: StoredQuery) -> None:
        row, body = self._row, encode(asked)
        if earlier := self.known.get(key):
            self._replaced.append(key)
            row.counts.waiting -= not earlier.closed
        row.counts.asked += 1
        row.counts.waiting += 1
        row.waiting_since = row.waiting_since or self._now
        number, now = row.counts.asked, self._now
        rank = queue.rank_of(row.key, asked["answer"], number)
        self.known[key] = Decision(key, 0, now, digest, None, None, body, number)
        self._new.append(
            (key, row.key, 0, number, now, digest, None, None, body, "waiting", rank, None)
        )

    def close(self, group: list[Decision], label: Label | None, status: Status) -> None:
        """Call it once the label is in the log."""
        self._insert_new()
        seq = None if label is None else self._row.seq
        counts, stored = self._row.counts, None if label is None else encode(label)
        counts.waiting -= len(group)
        counts.closed += len(group)
        for decision in group:
            decision.closed, decision.label, decision.label_seq = counts.closed, stored, seq
            decision.status = status
        keys = [decision.key for decision in group]
        _close(self._connection, keys, counts.closed, stored, seq, status)

    def correct(self, decision: Decision, label: Label) -> None:
        """A default label that a client confirms becomes that client's."""
        if (stored := encode(label)) != decision.label:
            decision.label, decision.corrected_from = stored, decision.label
        decision.status = "labelled"
        _CORRECT.run(self._connection, {"own": decision.key, **asdict(decision)})

    @property
    def n_excess(self) -> int:
        return max(0, self._row.counts.waiting - self._settings.max_pending_queries)

    def take_oldest(self, n_most: int) -> list[Decision]:
        """The oldest queries that are past their time, or that there is no room for."""
        self._insert_new()
        place = {"model": self._row.key, "closed": 0, "limit": n_most, "offset": 0}
        rows = _SELECT_WAITING.run(self._connection, place).fetchall()
        ended: list[Decision] = []
        for stored in rows:
            decision = self.known.get(stored[0]) or Decision(*stored)
            self._row.waiting_since = decision.time
            if len(ended) >= self.n_excess and self.is_waiting(decision):
                return ended
            ended.append(decision)
        if len(rows) < n_most:
            self._row.waiting_since = None
        return ended

    def save(self) -> None:
        self._insert_new()
        n_closed, n_kept = self._row.counts.closed, self._settings.kept_ids
        step = min(DROPPED_AT_ONCE, n_kept)
        if n_closed > n_kept and n_closed // step > self._n_closed_before // step:
            old = decisions.delete().where(decisions.c.closed.between(1, n_closed - n_kept))
            self._connection.execute(old.filter_by(model=self._row.key))

    def _insert_new(self) -> None:
        delete_decisions(self._connection, self._replaced)
        insert_rows(self._connection, decisions, self._new)
        self._replaced, self._new = [], []


def query_of(decision: Decision) -> StoredQuery:
    assert decision.body is not None
    asked: StoredQuery = decode(decision.body)
    return asked


def id_of(decision: Decision) -> str:
    return decision.key[len(key_prefix(0, Kind.QUERY)) :].decode()
