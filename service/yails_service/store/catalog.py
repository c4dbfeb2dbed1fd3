"""Which models exist: create, replace, list and delete."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple
from uuid import uuid4

from sqlalchemy import Connection, func, select

from yails_service.errors import DamagedError, InvalidError, NoSuchModelError
from yails_service.schemas.models import ModelSummary
from yails_service.schemas.values import Id, Label
from yails_service.settings import Settings
from yails_service.store import tables
from yails_service.store.checkpoints import add_checkpoint
from yails_service.store.history import Segment, save_segment
from yails_service.store.models import (
    Counts,
    ModelRow,
    Options,
    lock_model,
    read_model,
    save_options,
    update,
)
from yails_service.store.receipts import Kind, Receipts, keyed_by
from yails_service.store.records import encode
from yails_service.store.snapshots import start_from
from yails_service.store.tables import meta, models


class Start(NamedTuple):
    """A model to start a log from. The store gives the one change of `segment` its place."""

    snapshot: bytes
    classes: list[Label]
    banned_features: list[str]
    segment: Segment


def create_model(
    connection: Connection, name: str, start: Start, settings: Settings
) -> ModelRow | None:
    """Returns None if the name is taken."""
    connection.execute(select(meta).with_for_update())
    if connection.scalar(select(models.c.key).filter_by(name=name)) is not None:
        return None
    limit = settings.max_models
    if connection.execute(select(func.count()).select_from(models)).scalar_one() >= limit:
        raise InvalidError(f"the database holds at most {limit} models")
    empty = {"options": encode(Options()), "classes": b"[]", "counts": encode(Counts())}
    times = dict.fromkeys(("written", "checkpointed"), time.time())
    connection.execute(
        models.insert(), {"name": name, "seq": 0, "generation": 0, "revision": 0, **empty, **times}
    )
    row = lock_model(connection, name)
    _begin(connection, row, start, settings)
    return row


def replace_model(
    connection: Connection,
    row: ModelRow,
    start: Start,
    reason: Literal["import", "restore"],
    settings: Settings,
) -> None:
    """This takes one place in the log's order. The model's options, ids and decisions stay."""
    with suppress(DamagedError):  # then there is nothing to go back to
        add_checkpoint(connection, row, reason, settings.kept_checkpoints)
    row.seq += 1
    row.options.uid, row.options.replaced_at = uuid4().hex, row.seq
    update(connection, row, seq=row.seq, written=time.time())
    _begin(connection, row, start, settings)
    save_options(connection, row)


def delete_model(connection: Connection, name: str) -> Options:
    """Returns the options that it had."""
    row = lock_after_leaders(connection, name)
    if row.options.follows:
        unlink(connection, row.options.follows, name)
    for follower in sorted(row.options.followers):
        unlink(connection, name, follower)
    for table in (tables.log, tables.snapshots, tables.checkpoints, tables.history, tables.traffic):
        connection.execute(table.delete().filter_by(model=row.key))
    for table in (tables.receipts, tables.decisions):
        connection.execute(table.delete().where(keyed_by(table, row.key)))
    connection.execute(models.delete().filter_by(key=row.key))
    connection.execute(meta.update().values(n_unwiped=meta.c.n_unwiped + 1))
    return row.options


def list_models(connection: Connection) -> list[ModelSummary]:
    query = select(models.c.name, models.c.seq)
    return [{"name": name, "seq": seq} for name, seq in sorted(connection.execute(query))]


def models_written_since(connection: Connection, since: float) -> Sequence[str]:
    """The latest first."""
    recent = select(models.c.name).where(models.c.written >= since)
    return connection.scalars(recent.order_by(models.c.written.desc())).all()


def models_with_ended_waits(connection: Connection, default_seconds: float) -> Sequence[str]:
    end = models.c.waiting_since + func.coalesce(models.c.label_wait_seconds, default_seconds)
    return connection.scalars(select(models.c.name).where(end <= time.time())).all()


def batch_seqs(connection: Connection, name: str, ids: Sequence[Id]) -> list[int | None]:
    """For each batch id that the model remembers, the `seq` of its receipt."""
    receipts = Receipts(connection, read_model(connection, name).key, Kind.BATCH, ids)
    return [receipts.seen.get(receipts.keys[id], (None, None))[1] for id in ids]


def _begin(connection: Connection, row: ModelRow, start: Start, settings: Settings) -> None:
    row.classes, row.options.banned_features = list(start.classes), start.banned_features
    update(connection, row, classes=encode(row.classes))
    start_from(connection, row, row.seq, start.snapshot)
    (change,) = start.segment["changes"]
    placed: Segment = {
        **start.segment,
        "changes": [{**change, "seq": row.seq, "time": time.time()}],
    }
    save_segment(connection, row.key, placed, settings.history_bytes)


def unlink(connection: Connection, leader_name: str, follower_name: str) -> None:
    leader = lock_model(connection, leader_name)
    del leader.options.followers[follower_name]
    save_options(connection, leader)
    follower = lock_model(connection, follower_name)
    follower.options.follows = None
    save_options(connection, follower)


def lock_after_leaders(
    connection: Connection, name: str, new_leader: str | None = None
) -> ModelRow:
    """Lock in the order in which a write does."""
    for leader in (read_model(connection, name).options.follows, new_leader):
        if leader:
            with suppress(NoSuchModelError):
                lock_model(connection, leader)
    return lock_model(connection, name)
