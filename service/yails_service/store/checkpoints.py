"""Checkpoints: copies of a model that outlast its log.

One is copied inside the store, from a snapshot and the log since. So it holds every acknowledged
write, whichever replica makes it, and the model need not be loaded.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from sqlalchemy import Connection, func, select

from yails_service.errors import ConflictError, DamagedError, NotFoundError
from yails_service.schemas.audit import CheckpointReason
from yails_service.store import models
from yails_service.store.log import read_log
from yails_service.store.models import ModelRow, lock_model, read_model
from yails_service.store.records import Record, decode
from yails_service.store.snapshots import newest_good_snapshot
from yails_service.store.tables import checkpoints
from yails_service.store.tables import models as models_table


class Checkpoint(NamedTuple):
    id: int
    seq: int
    time: float
    reason: CheckpointReason


class Content(NamedTuple):
    """A snapshot's body, and the records that lead on from it."""

    body: bytes
    seq: int  # of the snapshot; an imported one's body does not tell
    records: list[Record]


def add_checkpoint(
    connection: Connection, row: ModelRow, reason: CheckpointReason, n_kept: int
) -> Checkpoint:
    """Each reason keeps its own latest, so daily ones push out none that was asked for."""
    snapshot = newest_good_snapshot(connection, row)
    lists = [entry.body for entry in read_log(connection, row, snapshot.seq)]
    log = b"[%b]" % b",".join(body[1:-1] for body in lists)
    new = Checkpoint(last_id(connection, row.key) + 1, row.seq, time.time(), reason)
    values = {"model": row.key, **new._asdict(), **stored_content(snapshot.body, log)}
    connection.execute(checkpoints.insert(), values)
    alike = (checkpoints.c.model == row.key) & (checkpoints.c.reason == reason)
    kept = select(checkpoints.c.id).where(alike).order_by(checkpoints.c.id.desc()).limit(n_kept)
    connection.execute(checkpoints.delete().where(alike, checkpoints.c.id.not_in(kept)))
    return new


def add_on_request(connection: Connection, name: str, n_kept: int) -> Checkpoint:
    return add_checkpoint(connection, lock_model(connection, name), "request", n_kept)


def models_due(connection: Connection, seconds: float) -> Sequence[str]:
    """Those that were written to since their last daily checkpoint, if that is old enough."""
    column = models_table.c
    is_due = (column.checkpointed <= time.time() - seconds) & (column.written > column.checkpointed)
    return connection.scalars(select(column.name).where(is_due).order_by(column.checkpointed)).all()


def add_daily(connection: Connection, name: str, seconds: float, n_kept: int) -> None:
    """With an `n_kept` of 0, this day goes without one."""
    row = lock_model(connection, name)
    last = select(models_table.c.checkpointed).filter_by(key=row.key)
    if connection.execute(last).scalar_one() <= time.time() - seconds:  # no replica was quicker
        models.update(connection, row, checkpointed=time.time())
        with suppress(DamagedError):
            if n_kept:
                add_checkpoint(connection, row, "daily", n_kept)


def list_checkpoints(connection: Connection, name: str) -> list[Checkpoint]:
    """The newest first."""
    query = select(*(checkpoints.c[column] for column in Checkpoint._fields))
    query = query.filter_by(model=read_model(connection, name).key)
    return [Checkpoint(*row) for row in connection.execute(query.order_by(checkpoints.c.id.desc()))]


def read_checkpoint(connection: Connection, name: str, id: int) -> tuple[ModelRow, Content]:
    row = read_model(connection, name)
    found = connection.execute(select(checkpoints).filter_by(model=row.key, id=id)).first()
    if found is None:
        raise NotFoundError(f"model {name!r} has no checkpoint {id}", field="id")
    if found.checksum != stored_content(found.body, found.log)["checksum"]:
        raise ConflictError(f"checkpoint {id} is damaged", field="id")
    records = decode(found.log)
    return row, Content(found.body, found.seq - len(records), records)


def last_id(connection: Connection, model: int) -> int:
    return connection.scalar(select(func.max(checkpoints.c.id)).filter_by(model=model)) or 0


def stored_content(body: bytes, log: bytes = b"[]") -> dict[str, bytes | int]:
    return {"body": body, "log": log, "checksum": crc32(log, crc32(body))}
