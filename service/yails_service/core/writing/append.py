"""Append a group of writes to the logs: refuse what must not enter, and number the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import NamedTuple

from sqlalchemy import Connection

from yails_service.core.writing.events import Events
from yails_service.core.writing.logs import Logs
from yails_service.core.writing.queries import WAITS_ENDED_AT_ONCE, Queries
from yails_service.errors import NoSuchModelError, ServiceError, StaleError
from yails_service.schemas.traffic import Receipt
from yails_service.schemas.values import Label
from yails_service.settings import Settings
from yails_service.store.erasure import Erasure
from yails_service.store.log import Appended
from yails_service.store.models import ModelRow, lock_model, save_options
from yails_service.store.records import Act, Ask, EndWaits, Forget, GiveLabels, Head, Learn, Write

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
            results[name] = _append(connection, row, part, settings)
    return results


def _append(
    connection: Connection, row: ModelRow, checked: Sequence[Checked], settings: Settings
) -> Committed:
    logs, writes = Logs(connection, row, settings.max_classes), [write for write, _ in checked]
    events = Events(connection, logs, [write for write in writes if isinstance(write, Learn)])
    queries = Queries(connection, logs, writes, settings)

    def perform(write: Write) -> Receipt:
        n_learned = 0
        match write:
            case Learn():
                return events.learn(write)
            case Ask():
                return queries.ask(write)
            case GiveLabels():
                return queries.give_labels(write)
            case Act():
                _act(connection, logs, write)
            case Forget():
                _forget(connection, logs, write)
            case EndWaits():
                n_learned = queries.end_waits(WAITS_ENDED_AT_ONCE)
        return {"seq": row.seq, "learned": n_learned, "duplicates": 0}

    outcomes: list[Receipt | ServiceError] = []
    for write, head in checked:
        try:
            if head and (head.key != row.key or head.revision != row.revision):
                raise StaleError(row.name)
            outcomes.append(perform(write))
        except ServiceError as error:
            outcomes.append(error)
    queries.save()
    events.save(settings.kept_ids)
    return Committed(outcomes, {log.row.name: log.save() for log in logs.all}, queries.n_cut_short)


def _act(connection: Connection, logs: Logs, write: Act) -> None:
    action, options = write.action, logs.row.options
    new_classes: dict[Label, Label] = {}
    for label in write.labels:
        logs.classes.check_concluded(label, new_classes)
    logs.own.add([action])
    if action["type"] in ("ban_feature", "allow_feature"):
        options.banned_features = [f for f in options.banned_features if f != action["feature"]]
        if action["type"] == "ban_feature":
            options.banned_features.append(action["feature"])
    # What was worked out before this action, such as the releases to keep, is now stale.
    save_options(connection, logs.row)


def _forget(connection: Connection, logs: Logs, write: Forget) -> None:
    for log in logs.all:
        erasure = Erasure(log.row.seq + 1, *astuple(write.trace))
        log.add([erasure.record])
        log.row.options.erasures.append(erasure)
        log.row.options.forgotten_at = log.row.seq
        save_options(connection, log.row)
