"""Append a group of writes to the logs: refuse what must not enter, and number the rest.

All of it happens under the model's row lock, so replicas agree on what is a duplicate or a clash.
A model's followers get its examples in the same transaction.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import Connection

from yails_service.errors import (
    ConflictError,
    NoSuchModelError,
    NotFoundError,
    ServiceError,
    StaleError,
)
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
    Answer,
    Ask,
    Asked,
    AskReceipt,
    EndWaits,
    Forget,
    GiveLabels,
    Head,
    Learn,
    Write,
    decode,
    derived_for,
    encode,
    follower_answer,
    live_answer,
)
from yails_stream.data.ordering import MIN_FILE_ROWS, learning_order

Item = TypeVar("Item")

WAITS_ENDED_AT_ONCE = 5000
_HOW_TO_CORRECT = 'to replace it, send "correct": true'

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


class _Given(NamedTuple):
    """A label for a stored query."""

    decision: Decision
    asked: Asked
    label: Label

    def record(self, log: LogWriter, answer: Answer | None) -> dict[str, Any]:
        features = self.asked["features"] | derived_for(self.asked, log.row.key)
        number = self.decision.number
        return {"features": features, "answer": answer, "label": self.label, "number": number}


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
        events, receipts, classes = write.events, self._event_ids, self._log.classes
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
                error.position = position if write.is_batch else None
                raise
            fresh.append(event)
        if not write.keeps_order and (mixed := _interleaved(fresh, (e["label"] for e in fresh))):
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
            known = decisions.known.get(key)
            if "derived" in asked and not (known and known.digest == content):
                for log in (self._log, *self._followers):
                    if derived_for(asked, log.row.key):
                        log.add([{"type": "observe", "features": asked["features"]}])
            if self._row.options.banned_features:
                asked = {**asked, "features": self._row.options.without_banned(asked["features"])}
            decisions.add(key, content, asked)
        self._log.add(write.promotions)
        n_repeated = len(write.stored) - len(new)
        return {"seq": self._row.seq, "learned": 0, "duplicates": n_repeated, "repeats": repeats}

    def _give_labels(self, write: GiveLabels) -> Receipt:
        decisions, classes = self._decisions, self._log.classes
        given: dict[bytes, _Given] = {}
        new_classes: dict[Label, Label] = {}
        not_found: list[Id] = []
        duplicate_seq = 0
        for position, item in enumerate(write.labels):
            id, label, corrects = item["id"], item["label"], item.get("correct", False)
            decision = decisions.known.get(decisions.keys[id])
            is_labelled = decision is not None and decision.status == "labelled"
            try:
                if decision and decision.key in given:
                    if encode(given[decision.key].label) != encode(label):
                        raise reused(id)
                elif decision and is_labelled and decision.label == encode(label):
                    seq = self._row.seq if decision.corrected_from else decision.label_seq
                    duplicate_seq = max(duplicate_seq, seq or 0)
                elif is_labelled and not corrects:
                    raise ConflictError(
                        f"id {id!r} has another label; {_HOW_TO_CORRECT}", field="id"
                    )
                elif (
                    decision
                    and (
                        decision.status != "expired" if corrects else decisions.is_waiting(decision)
                    )
                    and (asked := self._open(decision))
                ):
                    if label not in classes:
                        classes.check(label, new_classes)
                    given[decision.key] = _Given(decision, asked, label)
                elif write.is_batch:
                    not_found.append(id)
                else:
                    raise _not_waiting(id, decision)
            except ServiceError as error:
                error.position = position if write.is_batch else None
                raise
        classes.add(new_classes)
        fresh = [each for each in given.values() if not each.decision.closed]
        n_corrected = sum(self._correct(each) for each in given.values() if each.decision.closed)
        self._log_labelled(_interleaved(fresh, (each.label for each in fresh)) or fresh)
        by_label: dict[Label, list[Decision]] = defaultdict(list)
        for each in fresh:
            by_label[each.label].append(each.decision)
        for label, group in by_label.items():
            decisions.close(group, label, "labelled")
        receipt: Receipt = {
            "seq": duplicate_seq if duplicate_seq and not given else self._row.seq,
            "learned": len(fresh),
            "duplicates": len(write.labels) - len(fresh) - n_corrected - len(not_found),
        }
        if any(item.get("correct") for item in write.labels):
            receipt["corrected"] = n_corrected
        return LabelReceipt(**receipt, not_found=not_found) if write.is_batch else receipt

    def _correct(self, given: _Given) -> bool:
        """Returns whether the label is another than before."""
        decision, before = given.decision, given.decision.label
        self._decisions.correct(decision, given.label)
        if before is None or before == decision.label:
            return False
        change = {"type": "relabel", "old": decode(before), "learned_at": decision.label_seq}
        self._log.add([given.record(self._log, live_answer(given.asked)) | change])
        for follower in self._followers:
            # One that did not answer the query may not have been there for its label either.
            answer = follower_answer(given.asked, follower.row.key)
            if answer and change["old"] in follower.classes and follower.classes.admit(given.label):
                follower.add([given.record(follower, answer) | change | {"learned_at": None}])
        return True

    def _end_waits(self, n_most: int) -> int:
        ended = self._decisions.take_oldest(n_most)
        if not ended:
            return 0
        self._n_cut_short += sum(map(self._decisions.is_waiting, ended))
        label = self._row.options.default_label
        if label is not None and self._log.classes.admit(label):
            opened = ((decision, self._open(decision)) for decision in ended)
            self._log_labelled([_Given(each, asked, label) for each, asked in opened if asked])
            self._decisions.close(ended, label, "defaulted")
        else:
            self._decisions.close(ended, None, "expired")
        return len(ended)

    def _open(self, decision: Decision) -> Asked | None:
        """None if it holds a value that is being forgotten, which must not be learned again."""
        if decision.body is None:  # format 1 dropped it at the label
            return None
        asked = asked_of(decision)
        for erasure in self._row.options.erasures:
            if erasure.is_in(asked["features"]):
                return None
        return asked

    def _log_labelled(self, labelled: list[_Given]) -> None:
        self._log.add([each.record(self._log, live_answer(each.asked)) for each in labelled])
        for follower in self._followers:
            for each in labelled:
                if follower.classes.admit(each.label):
                    answer = follower_answer(each.asked, follower.row.key)
                    follower.add([each.record(follower, answer)])

    # Experts

    def _act(self, write: Act) -> None:
        action, options = write.action, self._row.options
        new_classes: dict[Label, Label] = {}
        for label in write.labels:
            self._log.classes.check_concluded(label, new_classes)
        self._log.add([action])
        if action["type"] in ("ban_feature", "allow_feature"):
            options.banned_features = [f for f in options.banned_features if f != action["feature"]]
            if action["type"] == "ban_feature":
                options.banned_features.append(action["feature"])
        # What was worked out before this action, such as the releases to keep, is now stale.
        save_options(self._connection, self._row)

    def _forget(self, write: Forget) -> None:
        for log in (self._log, *self._followers):
            log.add([{"type": "forget", "feature": write.feature, "value": write.value}])
            erasure = Erasure(log.row.seq, write.feature, write.value, write.is_text)
            log.row.options.erasures.append(erasure)
            log.row.options.forgotten_at = erasure.seq
            save_options(self._connection, log.row)


def _not_waiting(id: Id, decision: Decision | None) -> NotFoundError:
    if decision and decision.status == "defaulted":
        detail = f"the query with id {id!r} has got the default label; {_HOW_TO_CORRECT}"
    else:
        detail = f"no query with id {id!r} is waiting: none was made, or it has expired"
    return NotFoundError(detail, field="id")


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
