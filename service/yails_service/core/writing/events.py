"""Labelled events: each is logged once, however often it is sent."""

from collections.abc import Sequence

from sqlalchemy import Connection

from yails_service.core.writing.logs import Logs, interleaved
from yails_service.errors import ServiceError
from yails_service.schemas.traffic import Event, Receipt
from yails_service.schemas.values import Label
from yails_service.store.receipts import Kind, Receipts, StoredReceipt, digest, reused
from yails_service.store.records import Learn


class Events:
    def __init__(self, connection: Connection, logs: Logs, writes: Sequence[Learn]):
        self._logs, self._row = logs, logs.row
        ids = [id for write in writes for e in write.events if (id := e.get("id")) is not None]
        batch_ids = [write.batch_id for write in writes if write.batch_id is not None]
        self._event_ids = Receipts(connection, logs.row.key, Kind.EVENT, ids)
        self._batch_ids = Receipts(connection, logs.row.key, Kind.BATCH, batch_ids)

    def save(self, n_kept: int) -> None:
        counts = self._row.counts
        counts.event_ids = self._event_ids.save(counts.event_ids, n_kept)
        counts.batch_ids = self._batch_ids.save(counts.batch_ids, n_kept)

    def learn(self, write: Learn) -> Receipt:
        if write.batch_id is None:
            return self._learn_events(write)
        key, content = self._batch_ids.keys[write.batch_id], digest(write.events)
        if seen := self._batch_ids.seen.get(key):
            if seen[0] != content:
                raise reused(write.batch_id)
            return {"seq": seen[1], "learned": 0, "duplicates": len(write.events)}
        receipt = self._learn_events(write)
        self._batch_ids.add({key: (content, receipt["seq"])})
        return receipt

    def _learn_events(self, write: Learn) -> Receipt:
        events, receipts, classes = write.events, self._event_ids, self._logs.classes
        fresh: list[Event] = []
        new_ids: dict[bytes, StoredReceipt] = {}
        new_classes: dict[Label, Label] = {}
        duplicate_seq = 0
        for position, event in enumerate(events):
            label, weight = event["label"], event.get("weight", 1.0)
            try:
                if (id := event.get("id")) is not None:
                    key, content = receipts.keys[id], digest((event["features"], label, weight))
                    if seen := receipts.seen.get(key) or new_ids.get(key):
                        if seen[0] != content:
                            raise reused(id)
                        duplicate_seq = max(duplicate_seq, seen[1])
                        continue
                    new_ids[key] = content, self._row.seq + len(fresh) + 1
                if weight and label not in classes:
                    classes.check(label, new_classes)
            except ServiceError as error:
                error.position = position if write.is_batch else None
                raise
            fresh.append(event)
        may_reorder = write.is_batch and not write.keeps_order
        if may_reorder and (mixed := interleaved(fresh, (e["label"] for e in fresh))):
            fresh = mixed
            for seq, event in enumerate(fresh, self._row.seq + 1):
                if (id := event.get("id")) is not None:
                    key = receipts.keys[id]
                    new_ids[key] = new_ids[key][0], seq
        receipts.add(new_ids)
        classes.add(new_classes)
        self._logs.own.add(fresh)
        for follower in self._logs.followers:
            follower.add(fresh, follower.key in write.passed_over)
        seq = duplicate_seq if events and not fresh else self._row.seq
        return {"seq": seq, "learned": len(fresh), "duplicates": len(events) - len(fresh)}
