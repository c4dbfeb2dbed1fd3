"""Queries that have an id, and their labels: late ones, default ones and corrections."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection

from yails_service.core.writing.logs import Follower, Logs, interleaved
from yails_service.errors import ConflictError, NotFoundError, ServiceError
from yails_service.schemas.traffic import LabelReceipt, Receipt
from yails_service.schemas.values import Id, Label
from yails_service.settings import Settings
from yails_service.store.decisions import Decision, Decisions, query_of
from yails_service.store.receipts import digest, reused
from yails_service.store.records import (
    Answer,
    Ask,
    AskReceipt,
    GiveLabels,
    StoredQuery,
    Write,
    decode,
    derived_for,
    encode,
    follower_answer,
    live_answer,
)

WAITS_ENDED_AT_ONCE = 5000
_HOW_TO_CORRECT = 'to replace it, send "correct": true'


class _LabelledQuery(NamedTuple):
    """A label for a stored query."""

    decision: Decision
    asked: StoredQuery
    label: Label
    passed_over: Collection[int] = ()  # followers that cannot take the label

    def passes_over(self, follower: Follower) -> bool:
        return follower.key in (*self.passed_over, *self.asked.get("passed_over", ()))

    def record(self, model: int, answer: Answer | None) -> dict[str, Any]:
        features = self.asked["features"] | derived_for(self.asked, model)
        number = self.decision.number
        return {"features": features, "answer": answer, "label": self.label, "number": number}


class Queries:
    def __init__(
        self, connection: Connection, logs: Logs, writes: Sequence[Write], settings: Settings
    ):
        self._logs, self._row = logs, logs.row
        self.n_cut_short = 0
        ids = [id for write in writes if isinstance(write, Ask) for _, id, _ in write.stored]
        ids += [e["id"] for write in writes if isinstance(write, GiveLabels) for e in write.labels]
        self._n_ids = len(ids)
        self._decisions = Decisions(connection, logs.row, ids, settings)

    def save(self) -> None:
        if n_excess := self._decisions.n_excess:  # a lower limit is reached in steps
            self.end_waits(min(n_excess, self._n_ids + WAITS_ENDED_AT_ONCE))
        self._decisions.save()

    def ask(self, write: Ask) -> AskReceipt:
        decisions = self._decisions
        new: dict[bytes, tuple[bytes, StoredQuery]] = {}
        repeats: dict[int, StoredQuery] = {}
        for position, id, asked in write.stored:
            key, content = decisions.keys[id], digest(asked["features"])
            if (known := decisions.known.get(key)) and decisions.is_final(known):
                first_content = known.digest
                first = query_of(known) if "reasons" in asked and known.body else asked
            else:
                first_content, first = new.setdefault(key, (content, asked))
            if first_content != content:
                raise reused(id, position)
            if first is not asked and "reasons" in asked and "reasons" in first:
                repeats[position or 0] = first
        for key, (content, asked) in new.items():
            known = decisions.known.get(key)
            if "derived" in asked and not (known and known.digest == content):
                for log in self._logs.all:
                    if derived_for(asked, log.row.key):
                        log.add([{"type": "observe", "features": asked["features"]}])
            if self._row.options.banned_features:
                asked = {**asked, "features": self._row.options.without_banned(asked["features"])}
            decisions.add(key, content, asked)
        self._logs.own.add(write.promotions)
        n_repeated = len(write.stored) - len(new)
        return {"seq": self._row.seq, "learned": 0, "duplicates": n_repeated, "repeats": repeats}

    def give_labels(self, write: GiveLabels) -> Receipt:
        decisions, classes = self._decisions, self._logs.classes
        given: dict[bytes, _LabelledQuery] = {}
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
                    given[decision.key] = _LabelledQuery(decision, asked, label, write.passed_over)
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
        self._log_labelled(interleaved(fresh, (each.label for each in fresh)) or fresh)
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

    def _correct(self, given: _LabelledQuery) -> bool:
        """Returns whether the label is another than before."""
        decision, before = given.decision, given.decision.label
        self._decisions.correct(decision, given.label)
        if before is None or before == decision.label:
            return False
        change = {"type": "relabel", "old": decode(before), "learned_at": decision.label_seq}
        self._logs.own.add([given.record(self._row.key, live_answer(given.asked)) | change])
        for follower in self._logs.followers:
            # One that did not answer the query may not have been there for its label either.
            answer = follower_answer(given.asked, follower.key)
            if answer and change["old"] in follower.classes:
                record = given.record(follower.key, answer) | change | {"learned_at": None}
                follower.add([record], given.passes_over(follower))
        return True

    def end_waits(self, n_most: int) -> int:
        ended = self._decisions.take_oldest(n_most)
        if not ended:
            return 0
        self.n_cut_short += sum(map(self._decisions.is_waiting, ended))
        label = self._row.options.default_label
        if label is not None and self._logs.classes.admit(label):
            opened = ((decision, self._open(decision)) for decision in ended)
            self._log_labelled(
                [_LabelledQuery(each, asked, label) for each, asked in opened if asked]
            )
            self._decisions.close(ended, label, "defaulted")
        else:
            self._decisions.close(ended, None, "expired")
        return len(ended)

    def _open(self, decision: Decision) -> StoredQuery | None:
        """None if it holds a value that is being forgotten, which must not be learned again."""
        if decision.body is None:  # format 1 dropped it at the label
            return None
        asked = query_of(decision)
        for erasure in self._row.options.erasures:
            if erasure.trace.is_in(asked["features"]):
                return None
        return asked

    def _log_labelled(self, labelled: list[_LabelledQuery]) -> None:
        self._logs.own.add(
            [each.record(self._row.key, live_answer(each.asked)) for each in labelled]
        )
        for follower in self._logs.followers:
            for is_passed_over, run in groupby(
                labelled, partial(_LabelledQuery.passes_over, follower=follower)
            ):
                key = follower.key
                records = [each.record(key, follower_answer(each.asked, key)) for each in run]
                follower.add(records, is_passed_over)


def _not_waiting(id: Id, decision: Decision | None) -> NotFoundError:
    if decision and decision.status == "defaulted":
        detail = f"the query with id {id!r} has got the default label; {_HOW_TO_CORRECT}"
    else:
        detail = f"no query with id {id!r} is waiting: none was made, or it has expired"
    return NotFoundError(detail, field="id")
