"""A model's log: the records that one transaction adds to it, and reading it back."""

import time
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from zlib import crc32

from sqlalchemy import Connection, select

from yails_service.errors import DamagedError, InvalidError
from yails_service.schemas.values import Label
from yails_service.store import models
from yails_service.store.models import ModelRow, Options
from yails_service.store.prepared import insert_rows
from yails_service.store.records import Entry, Head, Record, decode, encode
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


class Classes:
    """The labels that a model may learn. In Python 1, 1.0 and True are equal: they would merge."""

    def __init__(self, row: ModelRow, limit: int):
        self._row, self._limit = row, limit
        self._known = {label: label for label in row.classes}
        declared = row.options.classes
        self._declared = None if declared is None else {label: label for label in declared}
        self._outcomes = {label: label for label in row.options.outcomes or ()}

    def __contains__(self, label: Label) -> bool:
        """Whether the label may be learned, and is a class already."""
        return (
            type(self._known.get(label)) is type(label)
            and label not in self._outcomes
            and (self._declared is None or type(self._declared.get(label)) is type(label))
        )

    def check(self, label: Label, new: dict[Label, Label], field: str = "label") -> None:
        """Note a label in `new`, unless it is a class already."""
        if label in self._outcomes:
            detail = f"{field} {_quoted(label)} is one of the outcomes, which are never learned"
            raise InvalidError(detail, field=field)
        if self._declared is not None and type(self._declared.get(label)) is not type(label):
            listed = ", ".join(map(_quoted, list(self._declared)[:20]))
            detail = f"{field} {_quoted(label)} is not among the declared classes: {listed}"
            raise InvalidError(detail + (", …" if len(self._declared) > 20 else ""), field=field)
        self._check_clashes(label, new, field)

    def check_concluded(self, label: Label, new: dict[Label, Label], field: str = "label") -> None:
        """For the label of a written rule, which may be an outcome."""
        if type(self._outcomes.get(label)) is type(label) or self._declared is None:
            self._check_clashes(label, new, field)
        elif type(self._declared.get(label)) is not type(label):
            listed = ", ".join(map(_quoted, list(self._declared)[:20]))
            raise InvalidError(
                f"{field} {_quoted(label)} is not among the declared classes: {listed}; "
                'to let rules conclude it, add it to the option "outcomes"',
                field=field,
            )

    def _check_clashes(self, label: Label, new: dict[Label, Label], field: str) -> None:
        classes = ChainMap(self._known, new)
        check_distinct(label, classes, field)
        if label not in classes:
            if len(self._known) + len(new) >= self._limit:
                detail = f"{field}: a model has at most {self._limit} classes"
                raise InvalidError(detail, field=field)
            new[label] = label

    def add(self, new: dict[Label, Label]) -> None:
        self._known |= new
        self._row.classes += new

    def admit(self, label: Label) -> bool:
        """For a label that no client waits on: make it a class, or tell that it cannot be one."""
        if label in self:
            return True
        new: dict[Label, Label] = {}
        try:
            self.check(label, new)
        except InvalidError:
            return False
        self.add(new)
        return True


class LogWriter:
    """Numbers records under the model's row lock, so they become visible in order."""

    def __init__(self, connection: Connection, row: ModelRow, max_classes: int):
        self.row = row
        self.classes = Classes(row, max_classes)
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


def check_distinct(label: Label, classes: Mapping[Label, Label], field: str = "label") -> None:
    """Refuse a label that is one of the classes in another form. Each class maps to itself."""
    if label in classes:
        if type(classes[label]) is not type(label):
            raise InvalidError(
                f"{field} {_quoted(label)} clashes with the class {_quoted(classes[label])}: "
                "the model could not tell them apart",
                field=field,
            )
        return
    meaning = _meaning(label)  # a file gives the text "1" where a program gives 1
    for other in () if isinstance(meaning, str) else classes:
        if isinstance(label, str) != isinstance(other, str) and _meaning(other) == meaning:
            raise InvalidError(
                f"{field} {_quoted(label)} would be a second class beside {_quoted(other)}; "
                f"send it as {_quoted(other)}",
                field=field,
            )


def _meaning(label: Label) -> object:
    """What a label that spells a number or a boolean spells."""
    if isinstance(label, str):
        with suppress(ValueError):
            if isinstance(spelled := decode(label.lower().encode()), int | float):
                return _meaning(spelled)
        return label
    return isinstance(label, bool), label


def _quoted(label: Label) -> str:
    return encode(label).decode()
