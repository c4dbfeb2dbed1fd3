"""From each format of the database to the next, in the transaction that opens it.

The format's number is the revision, so Alembic's operations are used without its scripts. A step
spells out the tables as they were at its time, and takes nothing from `tables`.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any
from uuid import uuid4
from zlib import crc32

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, Connection, Double, Integer, LargeBinary, String

from yails_service.store.receipts import digest, key_prefix
from yails_service.store.records import decode, encode

ROWS_AT_ONCE = 5000


def upgrade(connection: Connection, found: int, wanted: int) -> None:
    operations = Operations(MigrationContext.configure(connection))
    for format in range(found, wanted):
        STEPS[format](connection, operations)


def _from_1_to_2(connection: Connection, op: Operations) -> None:
    now = time.time()
    _add_tables_of_2(connection, op)
    # Old replicas name these columns, so from here on they can write nothing.
    op.alter_column("yails_models", "n_receipts", new_column_name="counts")
    op.alter_column("yails_models", "n_pending", new_column_name="revision")
    op.add_column("yails_models", Column("options", LargeBinary, nullable=False, server_default=""))
    for name in ("label_wait_seconds", "waiting_since", "erasing_since"):
        op.add_column("yails_models", Column(name, Double))
    op.add_column(
        "yails_models", Column("checkpointed", Double, nullable=False, server_default="0")
    )
    op.add_column("yails_log", Column("time", Double, nullable=False, server_default="0"))

    stored = sa.MetaData()
    stored.reflect(connection, only=lambda name, _: name.startswith("yails_"))
    models = stored.tables["yails_models"]
    for model in connection.execute(sa.select(models)).all():
        _type_records(connection, stored.tables["yails_log"], model)
        n_events, n_batches, n_labels = decode(model.counts)
        _move_labels(connection, stored, model, now)
        n_waiting = _move_waiting(connection, stored, model, now)
        counts = {"event_ids": n_events, "batch_ids": n_batches, "closed": n_labels}
        connection.execute(
            models.update().filter_by(key=model.key),
            {
                "revision": 0,
                "options": encode({"uid": uuid4().hex, "upgraded": now}),
                "counts": encode({**counts, "asked": n_waiting, "waiting": n_waiting}),
                "waiting_since": now if n_waiting else None,
                "checkpointed": now,
            },
        )
    op.drop_table("yails_pending")


def _add_tables_of_2(connection: Connection, op: Operations) -> None:
    def required(**types: Any) -> list[Column[Any]]:
        return [Column(name, type_, nullable=False) for name, type_ in types.items()]

    op.drop_table("yails_meta")
    meta = op.create_table(
        "yails_meta",
        *required(format=Integer, n_unwiped=BigInteger),
        sa.CheckConstraint("format >= 2", name="yails_meta_format"),
    )
    # Format 1 left deleted models in the file's free pages.
    connection.execute(meta.insert(), {"format": 2, "n_unwiped": 1})
    op.create_table(
        "yails_checkpoints",
        *required(model=Integer, id=BigInteger, seq=BigInteger, time=Double, reason=String(16)),
        *required(checksum=BigInteger, log=LargeBinary, body=LargeBinary),
        sa.PrimaryKeyConstraint("model", "id"),
    )
    if connection.dialect.name == "postgresql":
        op.execute("ALTER TABLE yails_checkpoints ALTER body SET STORAGE EXTERNAL")
    op.create_table(
        "yails_history",
        *required(model=Integer, seq=BigInteger, time=Double, kinds=String, body=LargeBinary),
        sa.PrimaryKeyConstraint("model", "seq"),
    )
    op.create_table(
        "yails_decisions",
        *required(key=LargeBinary, model=Integer, closed=BigInteger, number=BigInteger),
        *required(time=Double, digest=LargeBinary),
        Column("label", LargeBinary),
        Column("label_seq", BigInteger),
        Column("body", LargeBinary),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("yails_decisions_in_order", "yails_decisions", ["model", "closed", "number"])


def _type_records(connection: Connection, log: sa.Table, model: sa.Row[Any]) -> None:
    """A promotion gets its type, and a late label's answer room for probabilities."""
    mine = log.c.model == model.key
    connection.execute(log.update().where(mine).values(time=model.written))
    for entry in connection.execute(sa.select(log).where(mine)).all():
        if not isinstance(entry.body, bytes) or crc32(entry.body) != entry.checksum:
            continue  # a damaged entry must not get a good checksum
        if b'"promote"' in entry.body or b'"answer"' in entry.body:
            records = decode(entry.body)
            for record in records:
                if "promote" in record:
                    record.update(type="promote", id=record.pop("promote"))
                elif "answer" in record:
                    record["answer"] += [None, None]
            body = encode(records)
            this = log.update().where(mine, log.c.seq == entry.seq)
            connection.execute(this, {"body": body, "checksum": crc32(body)})


def _move_labels(
    connection: Connection, stored: sa.MetaData, model: sa.Row[Any], now: float
) -> None:
    """A label's receipt held the digests of the features and of the label, and no more."""
    receipts = stored.tables["yails_receipts"]
    labels = {digest(label): encode(label) for label in decode(model.classes)}
    mine = receipts.c.key.between(key_prefix(model.key, 2), key_prefix(model.key, 3))
    for rows in _in_parts(connection, sa.select(receipts).where(mine)):
        closed = [
            {"key": row.key, "model": model.key, "closed": row.number, "number": 0, "time": now}
            | {"digest": row.digest[:8], "label_seq": row.seq}
            | {"label": labels.get(row.digest[8:], b"null")}  # an import may have dropped the class
            for row in rows
        ]
        connection.execute(stored.tables["yails_decisions"].insert(), closed)
    connection.execute(receipts.delete().where(mine))


def _move_waiting(
    connection: Connection, stored: sa.MetaData, model: sa.Row[Any], now: float
) -> int:
    """Format 1 did not note when a query came, so each one's wait starts anew."""
    pending, n_moved = stored.tables["yails_pending"], 0
    mine = pending.c.key.between(key_prefix(model.key, 2), key_prefix(model.key, 3))
    unexpired = sa.select(pending).where(mine, pending.c.expires > now)
    for rows in _in_parts(connection, unexpired.order_by(pending.c.expires)):
        waiting = []
        for row in rows:
            asked, n_moved = decode(row.body), n_moved + 1
            asked.update(answer=[*asked["answer"], None, None], rule=None, seq=None)
            waiting.append(
                {"key": row.key, "model": model.key, "closed": 0, "number": n_moved, "time": now}
                | {"digest": digest(asked["features"]), "body": encode(asked)}
            )
        connection.execute(stored.tables["yails_decisions"].insert(), waiting)
    return n_moved


def _in_parts(connection: Connection, query: sa.Select[Any]) -> Iterator[Any]:
    return connection.execute(query).partitions(ROWS_AT_ONCE)


STEPS: dict[int, Callable[[Connection, Operations], None]] = {1: _from_1_to_2}
