"""Which models exist: create, replace, list and delete them, and drop their expired queries."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from yails_service.errors import InvalidError, NoSuchModelError
from yails_service.schemas.models import ModelSummary
from yails_service.schemas.values import Label
from yails_service.store.append import lock_model
from yails_service.store.receipts import Kind, keyed_by
from yails_service.store.records import Head, encode
from yails_service.store.snapshots import add_snapshot
from yails_service.store.tables import log, meta, models, pending, receipts, snapshots

EXPIRED_PER_SWEEP = 20_000


def put_model(
    connection: Connection,
    name: str,
    snapshot: bytes,
    classes: Sequence[Label],
    *,
    replace: bool,
    max_models: int,
) -> bool:
    """Start a model's history from this snapshot. Returns whether the name is new.

    Replacing a model takes one place in its log's order. Its ids and stored queries stay.
    """
    connection.execute(select(meta).with_for_update())
    row = lock_model(connection, name)
    values = {"classes": encode(classes), "written": time.time()}
    if row is None:
        if connection.execute(select(func.count()).select_from(models)).scalar_one() >= max_models:
            raise InvalidError(f"the database holds at most {max_models} models")
        zeros = {"seq": 0, "generation": 0, "n_pending": 0, "n_receipts": encode([0] * len(Kind))}
        insert = models.insert().values(name=name, **values, **zeros).returning(models.c.key)
        head = Head(connection.execute(insert).scalar_one(), generation=0, seq=0)
    elif replace:
        head = Head(row.key, row.generation, row.seq + 1)
        connection.execute(models.update().filter_by(key=row.key).values(seq=head.seq, **values))
        for table in (log, snapshots):
            connection.execute(table.delete().filter_by(model=row.key))
    else:
        return False
    # No earlier snapshot leads here, so a second copy stands in for it.
    add_snapshot(connection, add_snapshot(connection, head, snapshot), snapshot)
    return row is None


def delete_model(connection: Connection, name: str) -> None:
    row = lock_model(connection, name)
    if row is None:
        raise NoSuchModelError(name)
    for table in (log, snapshots):
        connection.execute(table.delete().filter_by(model=row.key))
    for table in (receipts, pending):
        connection.execute(table.delete().where(keyed_by(table, row.key)))
    connection.execute(models.delete().filter_by(key=row.key))


def list_models(connection: Connection) -> list[ModelSummary]:
    query = select(models.c.name, models.c.seq)
    return [{"name": name, "seq": seq} for name, seq in sorted(connection.execute(query))]


def models_written_since(connection: Connection, since: float) -> Sequence[str]:
    """The latest first."""
    recent = select(models.c.name).where(models.c.written >= since)
    return connection.scalars(recent.order_by(models.c.written.desc())).all()


def models_with_expired_queries(connection: Connection) -> Sequence[str]:
    expired = select(pending.c.model).where(pending.c.expires <= time.time())
    return connection.scalars(select(models.c.name).where(models.c.key.in_(expired))).all()


def drop_expired_queries(connection: Connection, name: str) -> None:
    row = lock_model(connection, name)
    if row is None:
        return
    expired = select(pending.c.key).filter_by(model=row.key).where(pending.c.expires <= time.time())
    some = expired.limit(EXPIRED_PER_SWEEP)
    n_dropped = connection.execute(pending.delete().where(pending.c.key.in_(some))).rowcount
    connection.execute(
        models.update().filter_by(key=row.key).values(n_pending=row.n_pending - n_dropped)
    )
