"""Append a group of writes to the logs: refuse what must not enter, and number the rest.

All of it happens under the model's row lock. So replicas agree on what is a duplicate or a
clash, and records become visible in the order of their numbers.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

from sqlalchemy import Connection, bindparam, select

from yails_service.errors import (
    BusyError,
    ConflictError,
    InvalidError,
    NoSuchModelError,
    NotFoundError,
    ServiceError,
)
from yails_service.schemas.traffic import Event, Receipt
from yails_service.schemas.values import Id, Label
from yails_service.settings import Settings
from yails_service.store.prepared import Prepared, insert_rows
from yails_service.store.receipts import Kind, Receipts, Seen, Waiting, digest
from yails_service.store.records import (
    Ask,
    Asked,
    GiveLabel,
    Head,
    Learn,
    Record,
    Write,
    decode,
    encode,
)
from yails_service.store.tables import log, models

_LOCK_MODEL = Prepared(select(models).filter_by(name=bindparam("name")).with_for_update())


def _setter(*names: str) -> Prepared:
    update = models.update().filter_by(key=bindparam("model"))
    return Prepared(update.values({name: bindparam(name) for name in names}))


_SET_COUNTS = _setter("seq", "n_receipts", "n_pending", "written")
_SET_CLASSES = _setter("classes")


class ModelRow(NamedTuple):
    key: int
    name: str
    seq: int
    generation: int
    classes: bytes
    n_receipts: bytes
    n_pending: int
    written: float


def lock_model(connection: Connection, name: str) -> ModelRow | None:
    rows = _LOCK_MODEL.run(connection, [name]).fetchall()
    return ModelRow(*rows[0]) if rows else None


class Appended(NamedTuple):
    """`records` end at `head`. There is one outcome for each write."""

    head: Head
    records: list[Record]
    n_bytes: int
    outcomes: list[Receipt | ServiceError]


def append(
    connection: Connection, writes: Mapping[str, Sequence[Write]], settings: Settings
) -> dict[str, Appended | NoSuchModelError]:
    results: dict[str, Appended | NoSuchModelError] = {}
    for name in sorted(writes):  # every replica locks in one order, so none deadlocks
        row = lock_model(connection, name)
        results[name] = (
            _Appender(connection, row, writes[name], settings).run()
            if row
            else NoSuchModelError(name)
        )
    return results


class _Appender:
    """One model's writes. Each is checked whole before it changes anything."""

    def __init__(
        self, connection: Connection, row: ModelRow, writes: Sequence[Write], settings: Settings
    ):
        self._connection = connection
        self._row = row
        self._writes = writes
        self._settings = settings
        self._seq: int = row.seq
        self._records: list[Record] = []
        self._classes: dict[Label, Label] = {label: label for label in decode(row.classes)}
        self._n_classes_before = len(self._classes)
        ids = _ids_by_kind(writes)
        self._receipts = [Receipts(connection, row.key, kind, ids[kind]) for kind in Kind]
        query_keys = set(self._receipts[Kind.LABEL].keys.values())
        self._waiting = Waiting(connection, row.key, query_keys, row.n_pending)

    def run(self) -> Appended:
        outcomes: list[Receipt | ServiceError] = []
        for write in self._writes:
            try:
                if isinstance(write, Learn):
                    outcomes.append(self._learn(write))
                elif isinstance(write, GiveLabel):
                    outcomes.append(self._give_label(write))
                else:
                    outcomes.append(self._ask(write))
            except ServiceError as error:
                outcomes.append(error)
        head = Head(self._row.key, self._row.generation, self._seq)
        return Appended(head, self._records, self._save(), outcomes)

    def _learn(self, write: Learn) -> Receipt:
        if write.batch_id is None:
            return self._learn_events(write.events, write.is_batch)
        receipts = self._receipts[Kind.BATCH]
        key, content = receipts.keys[write.batch_id], digest(write.events)
        if key in receipts.seen:
            earlier, seq = receipts.seen[key]
            _require_same(earlier, content, write.batch_id)
            return {"seq": seq, "learned": 0, "duplicates": len(write.events)}
        receipt = self._learn_events(write.events, write.is_batch)
        receipts.add({key: (content, receipt["seq"])})
        return receipt

    def _learn_events(self, events: list[Event], is_batch: bool) -> Receipt:
        receipts, classes = self._receipts[Kind.EVENT], self._classes
        fresh: list[Event] = []
        new_ids: dict[bytes, Seen] = {}
        new_classes: dict[Label, Label] = {}
        duplicate_seq = 0
        for position, event in enumerate(events):
            label = event["label"]
            try:
                if (id := event.get("id")) is not None:
                    key = receipts.keys[id]
                    content = digest((event["features"], label, event.get("weight", 1.0)))
                    if seen := receipts.seen.get(key) or new_ids.get(key):
                        _require_same(seen[0], content, id)
                        duplicate_seq = max(duplicate_seq, seen[1])
                        continue
                    new_ids[key] = content, self._seq + len(fresh) + 1
                if type(classes.get(label)) is not type(label):
                    self._admit(label, new_classes)
            except ServiceError as error:
                error.position = position if is_batch else None
                raise
            fresh.append(event)
        receipts.add(new_ids)
        classes |= new_classes
        self._log(fresh)
        seq = duplicate_seq if events and not fresh else self._seq
        return {"seq": seq, "learned": len(fresh), "duplicates": len(events) - len(fresh)}

    def _give_label(self, write: GiveLabel) -> Receipt:
        receipts = self._receipts[Kind.LABEL]
        # A label's receipt holds the digest of the query's features, then that of the label.
        key, content = receipts.keys[write.id], digest(write.label)
        if key in receipts.seen:
            earlier, seq = receipts.seen[key]
            _require_same(earlier[len(content) :], content, write.id)
            return {"seq": seq, "learned": 0, "duplicates": 1}
        asked = self._waiting.queries.get(key)
        if asked is None:
            raise NotFoundError(
                f"no query with id {write.id!r} is waiting: none was made, or it has expired",
                field="id",
            )
        new_classes: dict[Label, Label] = {}
        self._admit(write.label, new_classes)
        self._classes |= new_classes
        self._waiting.remove(key)
        self._log(
            [{"features": asked["features"], "answer": asked["answer"], "label": write.label}]
        )
        receipts.add({key: (digest(asked["features"]) + content, self._seq)})
        return {"seq": self._seq, "learned": 1, "duplicates": 0}

    def _ask(self, write: Ask) -> Receipt:
        receipts = self._receipts[Kind.LABEL]
        new: dict[bytes, Asked] = {}
        for position, id, asked in write.stored:
            key = receipts.keys[id]
            if key in receipts.seen:
                content = digest(asked["features"])
                _require_same(receipts.seen[key][0][: len(content)], content, id, position)
            elif earlier := self._waiting.queries.get(key) or new.get(key):
                _require_same(digest(earlier["features"]), digest(asked["features"]), id, position)
            else:
                new[key] = asked
        limit = self._settings.max_pending_queries
        if new and len(self._waiting) + len(new) > limit:
            raise BusyError(f"at most {limit} queries may wait for their labels", field="id")
        self._waiting.add(new)
        self._log(write.promotions)
        return {"seq": self._seq, "learned": 0, "duplicates": len(write.stored) - len(new)}

    def _admit(self, label: Label, new_classes: dict[Label, Label]) -> None:
        """Note a label as a class. In Python 1, 1.0 and True are equal: they would be merged."""
        known = self._classes.get(label, new_classes.get(label))
        if known is None:
            if len(self._classes) + len(new_classes) >= self._settings.max_classes:
                limit = self._settings.max_classes
                raise InvalidError(f"label: a model has at most {limit} classes", field="label")
            new_classes[label] = label
        elif type(known) is not type(label):
            raise InvalidError(
                f"label {encode(label).decode()} clashes with the class {encode(known).decode()}: "
                "the model could not tell them apart",
                field="label",
            )

    def _log(self, records: Sequence[Record]) -> None:
        self._records += records
        self._seq += len(records)

    def _save(self) -> int:
        connection, row, settings = self._connection, self._row, self._settings
        body = b""
        if self._records:
            body = encode(self._records)
            insert_rows(connection, log, [(row.key, self._seq, crc32(body), body)])
        if len(self._classes) > self._n_classes_before:
            _SET_CLASSES.run(connection, {"model": row.key, "classes": encode(list(self._classes))})
        self._waiting.save(settings.query_ttl_seconds)
        n_receipts = [
            receipts.save(n_before, settings.kept_ids)
            for receipts, n_before in zip(self._receipts, decode(row.n_receipts), strict=True)
        ]
        counts = {
            "seq": self._seq,
            "n_receipts": encode(n_receipts),
            "n_pending": len(self._waiting),
        }
        _SET_COUNTS.run(connection, {"model": row.key, "written": time.time(), **counts})
        return len(body)


def _ids_by_kind(writes: Iterable[Write]) -> dict[Kind, list[Id]]:
    events: list[Id] = []
    batches: list[Id] = []
    labels: list[Id] = []
    for write in writes:
        if isinstance(write, Learn):
            events += [id for event in write.events if (id := event.get("id")) is not None]
            if write.batch_id is not None:
                batches.append(write.batch_id)
        elif isinstance(write, GiveLabel):
            labels.append(write.id)
        else:
            labels += [id for _, id, _ in write.stored]
    return {Kind.EVENT: events, Kind.BATCH: batches, Kind.LABEL: labels}


def _require_same(earlier: bytes, now: bytes, id: Id, position: int | None = None) -> None:
    if earlier != now:
        raise ConflictError(
            f"id {id!r} was already used with other content", field="id", position=position
        )
