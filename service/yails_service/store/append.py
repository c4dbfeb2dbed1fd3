"""Append a group of writes to the logs: refuse what must not enter, and number the rest.

All of it happens under the model's row lock, so replicas agree on what is a duplicate or a clash.
A model's followers get its examples in the same transaction.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from sqlalchemy import Connection

from yails_service.errors import NoSuchModelError, NotFoundError, ServiceError, StaleError
from yails_service.schemas.traffic import Event, LabelReceipt, Receipt
from yails_service.schemas.values import Id, Label
from yails_service.settings import Settings
from yails_service.store.decisions import Decision, Decisions, asked_of
from yails_service.store.erasure import Erasure
from yails_service.store.log import Appended, LogWriter
from yails_service.store.models import ModelRow, lock_model, save_options
from yails_service.store.receipts import Kind, Receipts, Seen, digest, reused
from yails_service.store.records import (
    Act,
    Ask,
    Asked,
    AskReceipt,
    EndWaits,
    Forget,
    GiveLabels,
    Head,
    Learn,
    Write,
    encode,
)
from yails_stream.data.ordering import MIN_FILE_ROWS, learning_order

Item = TypeVar("Item")

WAITS_ENDED_AT_ONCE = 5000

# A write comes with the head of the model that it was checked against, if it needed a check.
Checked = tuple[Write, Head | None]


class Committed(NamedTuple):
    """There is one outcome for each write. `logs` are the model's and its followers', by name."""

    outcomes: Sequence[Receipt | ServiceError]
    logs: dict[str, Appended]
    n_cut_short: int = 0  # queries whose wait was ended for lack of room


def append(
    connection: Connection, writes: Mapping[str, Sequence[Checked]], settings: Settings
) -> dict[str, Committed]:
    results = {}
    for name, part in writes.items():
        try:
            row = lock_model(connection, name)
        except NoSuchModelError as error:
            results[name] = Committed([error] * len(part), {})
        else:
            results[name] = _Appender(connection, row, part, settings).run()
    return results


class _Appender:
    """One model's writes. Each is checked whole before it changes anything."""

    def __init__(
        self, connection: Connection, row: ModelRow, writes: Sequence[Checked], settings: Settings
    ):
        self._connection, self._row, self._settings = connection, row, settings
        self._writes = writes
        self._n_cut_short = 0
        self._log = LogWriter(connection, row, settings.max_classes)
        self._followers = [
            LogWriter(connection, lock_model(connection, name), settings.max_classes)
            for name in sorted(row.options.followers)
        ]
        ids = _ids_by_kind(write for write, _ in writes)
        self._event_ids = Receipts(connection, row.key, Kind.EVENT, ids[Kind.EVENT])
        self._batch_ids = Receipts(connection, row.key, Kind.BATCH, ids[Kind.BATCH])
        self._n_asked = len(ids[Kind.QUERY])
        self._decisions = Decisions(connection, row, ids[Kind.QUERY], settings)

    def run(self) -> Committed:
        row, n_kept = self._row, self._settings.kept_ids
        outcomes: list[Receipt | ServiceError] = []
        for write, head in self._writes:
            try:
                if head and (head.key != row.key or head.revision != row.revision):
                    raise StaleError(row.name)
                outcomes.append(self._write(write))
            except ServiceError as error:
                outcomes.append(error)
        if n_excess := self._decisions.n_excess:  # a lower limit is reached in steps
            self._end_waits(min(n_excess, self._n_asked + WAITS_ENDED_AT_ONCE))
        self._decisions.save()
        row.counts.event_ids = self._event_ids.save(row.counts.event_ids, n_kept)
        row.counts.batch_ids = self._batch_ids.save(row.counts.batch_ids, n_kept)
        logs = {log.row.name: log.save() for log in (self._log, *self._followers)}
        return Committed(outcomes, logs, self._n_cut_short)

    def _write(self, write: Write) -> Receipt:
        match write:
            case Learn():
                return self._learn(write)
            case Ask():
                return self._ask(write)
            case GiveLabels():
                return self._give_labels(write)
            case Act():
                self._act(write)
            case Forget():
                self._forget(write)
            case EndWaits():
                n_ended = self._end_waits(WAITS_ENDED_AT_ONCE)
                return {"seq": self._row.seq, "learned": n_ended, "duplicates": 0}
        return {"seq": self._row.seq, "learned": 0, "duplicates": 0}

    # Events

    def _learn(self, write: Learn) -> Receipt:
        if write.batch_id is None:
            return self._learn_events(write.events, write.is_batch)
        key, content = self._batch_ids.keys[write.batch_id], digest(write.events)
        if seen := self._batch_ids.seen.get(key):
            if seen[0] != content:
                raise reused(write.batch_id)
            return {"seq": seen[1], "learned": 0, "duplicates": len(write.events)}
        receipt = self._learn_events(write.events, write.is_batch)
        self._batch_ids.add({key: (content, receipt["seq"])})
        return receipt

    def _learn_events(self, events: list[Event], is_batch: bool) -> Receipt:
        receipts, classes = self._event_ids, self._log.classes
        fresh: list[Event] = []
        new_ids: dict[bytes, Seen] = {}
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
                error.position = position if is_batch else None
                raise
            fresh.append(event)
        if mixed := _interleaved(fresh, (event["label"] for event in fresh)):
            fresh = mixed
            for seq, event in enumerate(fresh, self._row.seq + 1):
                if (id := event.get("id")) is not None:
                    key = receipts.keys[id]
                    new_ids[key] = new_ids[key][0], seq
        receipts.add(new_ids)
        classes.add(new_classes)
        self._log.add(fresh)
        for follower in self._followers:
            admit = follower.classes.admit
            follower.add([e for e in fresh if e.get("weight") == 0 or admit(e["label"])])
        seq = duplicate_seq if events and not fresh else self._row.seq
        return {"seq": seq, "learned": len(fresh), "duplicates": len(events) - len(fresh)}

    # Queries and their labels

    def _ask(self, write: Ask) -> AskReceipt:
        decisions = self._decisions
        new: dict[bytes, tuple[bytes, Asked]] = {}
        repeats: dict[int, Asked] = {}
        for position, id, asked in write.stored:
            key, content = decisions.keys[id], digest(asked["features"])
            if (known := decisions.known.get(key)) and decisions.is_final(known):
                first_content = known.digest
                first = asked_of(known) if "reasons" in asked and known.body else asked
            else:
                first_content, first = new.setdefault(key, (content, asked))
            if first_content != content:
                raise reused(id, position)
            if first is not asked and "reasons" in asked and "reasons" in first:
                repeats[position or 0] = first
        for key, (content, asked) in new.items():
            if self._row.options.banned_features:
                asked = {**asked, "features": self._log.without_banned(asked["features"])}
            decisions.add(key, content, asked)
        self._log.add(write.promotions)
        n_repeated = len(write.stored) - len(new)
        return {"seq": self._row.seq, "learned": 0, "duplicates": n_repeated, "repeats": repeats}

    def _give_labels(self, write: GiveLabels) -> Receipt:
        decisions, classes = self._decisions, self._log.classes
        fresh: dict[bytes, tuple[Asked, Label]] = {}
        by_label: dict[Label, list[Decision]] = defaultdict(list)
        new_classes: dict[Label, Label] = {}
        not_found: list[Id] = []
        duplicate_seq = 0
        for position, item in enumerate(write.labels):
            id, label = item["id"], item["label"]
            decision = decisions.known.get(decisions.keys[id])
            try:
                if decision and decision.label_seq is not None:
                    if decision.label != encode(label):
                        raise reused(id)
                    duplicate_seq = max(duplicate_seq, decision.label_seq)
                elif decision and decision.key in fresh:
                    if encode(fresh[decision.key][1]) != encode(label):
                        raise reused(id)
                elif (
                    decision and decisions.is_waiting(decision) and (asked := self._open(decision))
                ):
                    if label not in classes:
                        classes.check(label, new_classes)
                    fresh[decision.key] = asked, label
                    by_label[label].append(decision)
                elif write.is_batch:
                    not_found.append(id)
                else:
                    detail = f"no query with id {id!r} is waiting: none was made, or it has expired"
                    raise NotFoundError(detail, field="id")
            except ServiceError as error:
                error.position = position if write.is_batch else None
                raise
        classes.add(new_classes)
        labelled = list(fresh.values())
        self._log_labelled(_interleaved(labelled, (label for _, label in labelled)) or labelled)
        for label, group in by_label.items():
            decisions.close(group, label, self._row.seq)
        receipt: Receipt = {
            "seq": duplicate_seq if duplicate_seq and not fresh else self._row.seq,
            "learned": len(fresh),
            "duplicates": len(write.labels) - len(fresh) - len(not_found),
        }
        return LabelReceipt(**receipt, not_found=not_found) if write.is_batch else receipt

    def _end_waits(self, n_most: int) -> int:
        ended = self._decisions.take_oldest(n_most)
        if not ended:
            return 0
        self._n_cut_short += sum(map(self._decisions.is_waiting, ended))
        label = self._row.options.default_label
        if label is not None and self._log.classes.admit(label):
            self._log_labelled([(asked, label) for asked in map(self._open, ended) if asked])
            self._decisions.close(ended, label, None)
        else:
            self._decisions.close(ended, None, None)
        return len(ended)

    def _open(self, decision: Decision) -> Asked | None:
        """None if it holds a value that is being forgotten, which must not be learned again."""
        asked = asked_of(decision)
        for erasure in self._row.options.erasures:
            if erasure.is_in(asked["features"]):
                return None
        return asked

    def _log_labelled(self, labelled: list[tuple[Asked, Label]]) -> None:
        self._log.add(
            [
                {"features": asked["features"], "answer": asked["answer"], "label": label}
                for asked, label in labelled
            ]
        )
        for follower in self._followers:
            for asked, label in labelled:
                if follower.classes.admit(label):
                    answers = {key: answer for _, key, answer in asked.get("followers", ())}
                    answer = answers.get(follower.row.key)
                    follower.add(
                        [{"features": asked["features"], "answer": answer, "label": label}]
                    )

    # Experts

    def _act(self, write: Act) -> None:
        action, options = write.action, self._row.options
        if write.label is not None:
            new_classes: dict[Label, Label] = {}
            self._log.classes.check(write.label, new_classes)
            self._log.classes.add(new_classes)
        self._log.add([action])
        if action["type"] in ("ban_feature", "allow_feature"):
            options.banned_features = [f for f in options.banned_features if f != action["feature"]]
            if action["type"] == "ban_feature":
                options.banned_features.append(action["feature"])
            save_options(self._connection, self._row)

    def _forget(self, write: Forget) -> None:
        for log in (self._log, *self._followers):
            log.add([{"type": "forget", "feature": write.feature, "value": write.value}])
            erasure = Erasure(log.row.seq, write.feature, write.value, write.is_text)
            log.row.options.erasures.append(erasure)
            save_options(self._connection, log.row)


def _interleaved(items: list[Item], labels: Iterable[Label]) -> list[Item] | None:
    """Reorder a batch that is grouped by class, as the library does. Its log then replays as is."""
    if len(items) < MIN_FILE_ROWS:  # most writes are one event, and should not pay for an array
        return None
    classes: dict[Label, int] = {}
    order = learning_order(np.array([classes.setdefault(label, len(classes)) for label in labels]))
    return None if order is None else [items[position] for position in order.tolist()]


def _ids_by_kind(writes: Iterable[Write]) -> dict[Kind, list[Id]]:
    events: list[Id] = []
    batches: list[Id] = []
    queries: list[Id] = []
    for write in writes:
        if isinstance(write, Learn):
            events += [id for event in write.events if (id := event.get("id")) is not None]
            if write.batch_id is not None:
                batches.append(write.batch_id)
        elif isinstance(write, GiveLabels):
            queries += [item["id"] for item in write.labels]
        elif isinstance(write, Ask):
            queries += [id for _, id, _ in write.stored]
    return {Kind.EVENT: events, Kind.BATCH: batches, Kind.QUERY: queries}
