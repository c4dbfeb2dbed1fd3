"""A model's snapshots, which let its log be cut, and the way from one of them to the present."""

import logging
from typing import NamedTuple
from zlib import crc32

from sqlalchemy import Connection, select

from yails_service.errors import DamagedError
from yails_service.store import history, models
from yails_service.store.history import Segment
from yails_service.store.log import StoredEntry, is_whole, read_log
from yails_service.store.models import ModelRow, Options, lock_model, read_model
from yails_service.store.records import Head
from yails_service.store.tables import log, snapshots

logger = logging.getLogger(__name__)


class Snapshot(NamedTuple):
    generation: int
    seq: int
    body: bytes


class Backlog(NamedTuple):
    """The way to `head`: start from `snapshot` if there is one, then replay `entries`."""

    head: Head
    options: Options
    snapshot: Snapshot | None
    entries: list[StoredEntry]


class NewSnapshot(NamedTuple):
    """A model as it stood `at`, with the changes of its foreground since the last snapshot."""

    at: Head
    body: bytes
    segment: Segment
    keep: int  # the generation of an earlier snapshot that is known to be good


def read_backlog(connection: Connection, name: str, known: Head | None) -> Backlog:
    """What a process that stands at `known` has missed.

    Whoever did not write the newest snapshot starts again from it. That covers a trimmed log and
    an import, and it brings together replicas whose releases learn differently from one log.
    """
    row = read_model(connection, name)
    is_same = known and (known.key, known.generation) == (row.key, row.generation)
    if known and is_same and known.seq <= row.seq:
        snapshot, start = None, known.seq
    else:
        snapshot = newest_good_snapshot(connection, row)
        start = snapshot.seq
    return Backlog(row.head, row.options, snapshot, read_log(connection, row, start))


def save_snapshot(
    connection: Connection, name: str, new: NewSnapshot, history_bytes: int
) -> int | None:
    """Returns its generation, or None if it is outdated. The snapshot `keep` stays with its log."""
    row = lock_model(connection, name)
    if is_outdated(new, row):
        return None
    of_model = snapshots.c.model == row.key
    kept_seq = select(snapshots.c.seq).where(of_model, snapshots.c.generation == new.keep)
    connection.execute(snapshots.delete().where(of_model, snapshots.c.generation != new.keep))
    connection.execute(
        log.delete().where(log.c.model == row.key, log.c.seq <= kept_seq.scalar_subquery())
    )
    history.save_segment(connection, row.key, new.segment, history_bytes)
    _add_snapshot(connection, row, new.at.seq, new.body)
    return row.generation


def is_outdated(new: NewSnapshot, row: ModelRow) -> bool:
    """Whether another replica was quicker, or a value was forgotten that the snapshot may hold."""
    return new.at._replace(seq=row.seq) != row.head


def start_from(connection: Connection, row: ModelRow, seq: int, body: bytes) -> None:
    """Put this snapshot in the place of all that came before it."""
    connection.execute(snapshots.delete().filter_by(model=row.key))
    connection.execute(log.delete().where(log.c.model == row.key, log.c.seq <= seq))
    for _ in range(2):  # no earlier snapshot leads here, so a second copy stands in for it
        _add_snapshot(connection, row, seq, body)


def newest_good_snapshot(connection: Connection, row: ModelRow) -> Snapshot:
    stored = select(snapshots).filter_by(model=row.key).order_by(snapshots.c.generation.desc())
    for age in (0, 1):
        found = connection.execute(stored.offset(age).limit(1)).first()
        if found and is_whole(found.body, found.checksum):
            return Snapshot(found.generation, found.seq, found.body)
        logger.error("A snapshot of model %r is damaged", row.name)
    raise DamagedError(row.name, "both of its snapshots are damaged")


def _add_snapshot(connection: Connection, row: ModelRow, seq: int, body: bytes) -> None:
    row.generation += 1
    place = {"model": row.key, "generation": row.generation, "seq": seq}
    connection.execute(snapshots.insert(), {**place, "checksum": crc32(body), "body": body})
    models.update(connection, row, generation=row.generation)
