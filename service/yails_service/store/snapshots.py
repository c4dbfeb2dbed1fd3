"""Read a model's history, and shorten it with snapshots."""

import logging
from collections.abc import Collection
from typing import NamedTuple
from zlib import crc32

from sqlalchemy import Connection, select

from yails_service.errors import DamagedError, NoSuchModelError
from yails_service.store.append import lock_model
from yails_service.store.records import Head
from yails_service.store.tables import log, models, snapshots

logger = logging.getLogger(__name__)

_HEAD = (models.c.key, models.c.generation, models.c.seq)


class Snapshot(NamedTuple):
    generation: int
    seq: int
    body: bytes


class History(NamedTuple):
    """The way to `head`: start from `snapshot` if there is one, then replay `entries`."""

    head: Head
    snapshot: Snapshot | None
    entries: list[bytes]


def read_heads(connection: Connection, names: Collection[str]) -> dict[str, Head]:
    query = select(models.c.name, *_HEAD)
    if len(names) <= 100:  # a longer list takes more time to send than the whole table to read
        query = query.where(models.c.name.in_(names))
    return {name: Head(*head) for name, *head in connection.execute(query)}


def read_history(connection: Connection, name: str, known: Head | None) -> History:
    """What a process that stands at `known` has missed.

    Whoever did not write the newest snapshot starts again from it. That covers a trimmed log and
    an import, and it brings together replicas whose releases learn differently from one log.
    """
    head = read_heads(connection, [name]).get(name)
    if head is None:
        raise NoSuchModelError(name)
    if known and known._replace(seq=head.seq) == head and known.seq <= head.seq:
        snapshot, start = None, known.seq
    else:
        snapshot = _newest_good_snapshot(connection, name, head.key)
        start = snapshot.seq
    rows = connection.execute(
        select(log.c.seq, log.c.checksum, log.c.body)
        .where(log.c.model == head.key, log.c.seq > start)
        .order_by(log.c.seq)
    ).all()
    for row in rows:
        if not _is_whole(row.body, row.checksum):
            raise DamagedError(name, f"its log is damaged at record {row.seq}")
    return History(head, snapshot, [row.body for row in rows])


def save_snapshot(
    connection: Connection, name: str, at: Head, body: bytes, keep: int
) -> Head | None:
    """Add a snapshot of the model as it stood `at`; None if another replica was quicker.

    The snapshot of generation `keep`, which the caller knows to be good, stays with its log.
    """
    row = lock_model(connection, name)
    if row is None or (row.key, row.generation) != (at.key, at.generation):
        return None
    of_model = snapshots.c.model == at.key
    kept_seq = select(snapshots.c.seq).where(of_model, snapshots.c.generation == keep)
    connection.execute(snapshots.delete().where(of_model, snapshots.c.generation != keep))
    connection.execute(
        log.delete().where(log.c.model == at.key, log.c.seq <= kept_seq.scalar_subquery())
    )
    return add_snapshot(connection, at, body)


def add_snapshot(connection: Connection, at: Head, body: bytes) -> Head:
    generation = at.generation + 1
    connection.execute(
        snapshots.insert(),
        {
            "model": at.key,
            "generation": generation,
            "seq": at.seq,
            "checksum": crc32(body),
            "body": body,
        },
    )
    connection.execute(models.update().filter_by(key=at.key).values(generation=generation))
    return at._replace(generation=generation)


def _newest_good_snapshot(connection: Connection, name: str, key: int) -> Snapshot:
    stored = select(snapshots).filter_by(model=key).order_by(snapshots.c.generation.desc())
    for age in (0, 1):
        row = connection.execute(stored.offset(age).limit(1)).first()
        if row and _is_whole(row.body, row.checksum):
            return Snapshot(row.generation, row.seq, row.body)
        logger.error("A snapshot of model %r is damaged", name)
    raise DamagedError(name, "both of its snapshots are damaged")


def _is_whole(body: object, checksum: int) -> bool:
    return isinstance(body, bytes) and crc32(body) == checksum
