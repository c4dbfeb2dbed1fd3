"""A model's log: the records that one transaction adds to it, and reading it back."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

from sqlalchemy import Connection, select

from yails_service.errors import DamagedError
from yails_service.store import models
from yails_service.store.models import ModelRow, Options
from yails_service.store.prepared import insert_rows
from yails_service.store.records import Entry, Head, Record, encode
from yails_service.store.tables import log

# An entry is encoded and decoded in one call, during which no other thread runs.
ENTRY_BYTES = 2**17


class Appended(NamedTuple):
    """`entries` lead from the record `start` to `head`."""

    start: int
    entries: list[Entry]
    head: Head
    options: Options


class StoredEntry(NamedTuple):
    time: float
    body: bytes


class LogWriter:
    """Numbers records under the model's row lock, so they become visible in order."""

    def __init__(self, connection: Connection, row: ModelRow):
        self.row = row
        self._connection = connection
        self._start, self._n_classes_before = row.seq, len(row.classes)
        self._records: list[Record] = []

    def add(self, records: Sequence[Any]) -> None:
        if self.row.options.banned_features:
            records = [
                {**record, "features": self.row.options.without_banned(record["features"])}
                if "features" in record
                else record
                for record in records
            ]
        self._records += records
        self.row.seq += len(records)

    def save(self) -> Appended:
        row, records, now = self.row, self._records, time.time()
        entries: list[Entry] = []
        n_done, size = 0, max(1, ENTRY_BYTES // len(encode(records[:1])))
        while n_done < len(records):
            part = records[n_done : n_done + size]
            body = encode(part)
            n_done += len(part)
            insert_rows(
                self._connection, log, [(row.key, self._start + n_done, now, crc32(body), body)]
            )
            entries.append(Entry(now, part, len(body)))
            size = max(1, len(part) * ENTRY_BYTES // len(body))
        if len(row.classes) > self._n_classes_before:
            models.update(self._connection, row, classes=encode(row.classes))
        models.save_progress(self._connection, row)
        return Appended(self._start, entries, row.head, row.options)


def read_log(connection: Connection, row: ModelRow, after: int) -> list[StoredEntry]:
    stored = connection.execute(
        select(log).where(log.c.model == row.key, log.c.seq > after).order_by(log.c.seq)
    ).all()
    for entry in stored:
        if not is_whole(entry.body, entry.checksum):
            raise DamagedError(row.name, f"its log is damaged at record {entry.seq}")
    return [StoredEntry(entry.time, entry.body) for entry in stored]


def is_whole(body: object, checksum: int) -> bool:
    return isinstance(body, bytes) and crc32(body) == checksum
