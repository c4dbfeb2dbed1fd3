"""From each format of the database to the next, in the transaction that opens it.

The format's number is the revision, so Alembic's operations are used without its scripts. A step
spells out the tables as they were at its time, and takes nothing from `tables`.
"""

import time
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any
from uuid import uuid4
from zlib import crc32

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, Connection, Double, Integer, LargeBinary, String

from yails_service.store import old_actions
from yails_service.store.log import is_whole
from yails_service.store.queue import rank_of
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


def _from_2_to_3(connection: Connection, op: Operations) -> None:
    """Decisions get ranks, the latest queries a table, and another learner replays the logs."""
    _rank_decisions(connection, op)
    op.create_table(
        "yails_traffic",
        Column("model", Integer, nullable=False),
        Column("n_queries", BigInteger, nullable=False),
        Column("n_bytes", BigInteger, nullable=False),
        Column("body", LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("model", "n_queries"),
    )
    stored = sa.MetaData()
    stored.reflect(connection, only=lambda name, _: name.startswith("yails_"))
    n_unwiped = connection.scalar(sa.select(stored.tables["yails_meta"].c.n_unwiped))
    op.drop_table("yails_meta")
    meta = op.create_table(
        "yails_meta",
        Column("format", Integer, nullable=False),
        Column("n_unwiped", BigInteger, nullable=False),
        sa.CheckConstraint("format >= 3", name="yails_meta_format"),
    )
    connection.execute(meta.insert(), {"format": 3, "n_unwiped": n_unwiped})
    models = stored.tables["yails_models"]
    for key, name in connection.execute(sa.select(models.c.key, models.c.name)).all():
        _word_log(connection, stored, key, name)
        _word_checkpoints(connection, stored.tables["yails_checkpoints"], key, name)


def _rank_decisions(connection: Connection, op: Operations) -> None:
    name = "yails_decisions"
    op.add_column(name, Column("status", String(9), nullable=False, server_default="waiting"))
    op.add_column(name, Column("rank", LargeBinary))
    op.add_column(name, Column("corrected_from", LargeBinary))
    decisions = sa.Table(name, sa.MetaData(), autoload_with=connection)
    column = decisions.c
    status = sa.case(
        (column.label_seq.is_not(None), "labelled"),
        (column.label.is_not(None), "defaulted"),
        else_="expired",
    )
    connection.execute(decisions.update().where(column.closed > 0).values(status=status))
    some = sa.select(decisions).where(column.body.is_not(None)).order_by(column.key)
    update, after = decisions.update().filter_by(key=sa.bindparam("own")), b""
    while rows := connection.execute(some.where(column.key > after).limit(ROWS_AT_ONCE)).all():
        ranks = [
            {"own": row.key, "rank": rank_of(row.model, decode(row.body)["answer"], row.number)}
            for row in rows
        ]
        connection.execute(update, ranks)
        after = rows[-1].key
    op.create_index("yails_decisions_by_rank", name, ["status", "rank"])


def _word_log(connection: Connection, stored: sa.MetaData, key: int, name: str) -> None:
    """Each stretch of the log is read beside the newest good snapshot before it."""
    log, snapshots = stored.tables["yails_log"], stored.tables["yails_snapshots"]
    entries = connection.execute(sa.select(log).filter_by(model=key).order_by(log.c.seq)).all()
    entries = [entry for entry in entries if is_whole(entry.body, entry.checksum)]
    if not any(old_actions.may_name_rules(entry.body) for entry in entries):
        return
    newest_first = sa.select(snapshots).filter_by(model=key).order_by(snapshots.c.generation.desc())
    for snapshot in connection.execute(newest_first).all():
        if not is_whole(snapshot.body, snapshot.checksum):
            continue
        later = {entry.seq: decode(entry.body) for entry in entries if entry.seq > snapshot.seq}
        entries = [entry for entry in entries if entry.seq <= snapshot.seq]
        if old_actions.add_wordings(name, snapshot.body, [*chain.from_iterable(later.values())]):
            for seq, records in later.items():
                body, this = encode(records), log.update().filter_by(model=key, seq=seq)
                connection.execute(this, {"body": body, "checksum": crc32(body)})


def _word_checkpoints(connection: Connection, checkpoints: sa.Table, key: int, name: str) -> None:
    logs = sa.select(checkpoints.c.id, checkpoints.c.log).filter_by(model=key)
    for id, log in connection.execute(logs).all():
        if not old_actions.may_name_rules(log):
            continue
        found = connection.execute(sa.select(checkpoints).filter_by(model=key, id=id)).one()
        if found.checksum == crc32(log, crc32(found.body)):
            records = decode(log)
            old_actions.add_wordings(f"{name}, checkpoint {id}", found.body, records)
            worded, this = encode(records), checkpoints.update().filter_by(model=key, id=id)
            connection.execute(this, {"log": worded, "checksum": crc32(worded, crc32(found.body))})


STEPS: dict[int, Callable[[Connection, Operations], None]] = {1: _from_1_to_2, 2: _from_2_to_3}
