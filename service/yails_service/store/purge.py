"""Take a forgotten value out of all that is stored for a model, a small transaction at a time.

Each step can be repeated. Until the last, the model's row lists the erasure: that keeps the value
from coming back, and lets any replica finish the work after a crash.
"""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, select

from yails_service.store import checkpoints, history, snapshots, tables
from yails_service.store.decisions import Decision, delete_decisions, query_of, select_decisions
from yails_service.store.erasure import Erasure
from yails_service.store.models import lock_model, read_model, save_options, save_progress
from yails_service.store.receipts import Kind, key_prefix, keys_of
from yails_service.store.records import decode, encode
from yails_service.store.snapshots import NewSnapshot

DECISIONS_PER_STEP = 2000


def models_erasing_for(connection: Connection, seconds: float) -> Sequence[str]:
    is_late = tables.models.c.erasing_since <= time.time() - seconds
    return connection.scalars(select(tables.models.c.name).where(is_late)).all()


def find_decisions(
    connection: Connection, name: str, erasure: Erasure, after: bytes
) -> tuple[list[bytes], bytes | None]:
    """Look through some decisions. Returns the keys to purge, and the next `after`, if any."""
    model, column = read_model(connection, name).key, tables.decisions.c
    start, end = max(after, key_prefix(model, Kind.QUERY)), key_prefix(model, Kind.QUERY + 1)
    rows = connection.execute(
        select(column.key, column.body)
        .where(column.key > start, column.key < end, column.body.is_not(None))
        .order_by(column.key)
        .limit(DECISIONS_PER_STEP)
    ).all()
    keys = []
    for row in rows:
        asked = decode(row.body)
        if erasure.trace.is_in(asked["features"]) or erasure.mask_decision(asked) != asked:
            keys.append(row.key)
    return keys, rows[-1].key if rows else None


def purge_decisions(connection: Connection, name: str, erasure: Erasure, keys: list[bytes]) -> int:
    """Delete those that hold the value, and mask it in the rules and reasons of the others."""
    row = lock_model(connection, name)
    gone = []
    for decision in (Decision(*stored) for stored in select_decisions(connection, keys)):
        asked = query_of(decision)
        if erasure.trace.is_in(asked["features"]):
            gone.append(decision.key)
            row.counts.waiting -= not decision.closed
        else:
            update = tables.decisions.update().filter_by(key=decision.key)
            connection.execute(update.values(body=encode(erasure.mask_decision(asked))))
    delete_decisions(connection, gone)
    save_progress(connection, row)
    return len(gone)


def purge_ids(connection: Connection, name: str, erasure: Erasure) -> int:
    """The value may have served as an id too. Returns the number of decisions that had it."""
    row, id = lock_model(connection, name), str(erasure.trace.spellings[0])
    event, batch, query = (keys_of(row.key, kind, [id])[id] for kind in Kind)
    connection.execute(tables.receipts.delete().where(tables.receipts.c.key.in_([event, batch])))
    found = [Decision(*stored) for stored in select_decisions(connection, [query])]
    delete_decisions(connection, [query])
    row.counts.waiting -= sum(not decision.closed for decision in found)
    save_progress(connection, row)
    return len(found)


def purge_segment(connection: Connection, name: str, erasure: Erasure, before: int) -> int | None:
    """Mask the value in the newest segment before this `seq`. Returns the next `before`."""
    model = lock_model(connection, name).key
    segment = next(history.read_segments(connection, model, before), None)
    if segment is None:
        return None
    seq, clean = segment["changes"][0]["seq"], history.masked(segment, erasure)
    if clean != segment:
        update = tables.history.update().filter_by(model=model, seq=seq)
        connection.execute(update.values(body=encode(clean)))
    return seq


def replace_checkpoint(connection: Connection, name: str, id: int, body: bytes | None) -> None:
    """Without a body, delete it."""
    model, table = lock_model(connection, name).key, tables.checkpoints
    change = table.update().values(checkpoints.stored_content(body)) if body else table.delete()
    connection.execute(change.filter_by(model=model, id=id))


def finish(
    connection: Connection,
    name: str,
    new: NewSnapshot,
    done: list[Erasure],
    last_checkpoint: int,
    history_bytes: int,
) -> int | None:
    """Put a clean snapshot in the place of the older ones and the log, `forget` records included.

    Returns its generation, or None if it is outdated or a checkpoint has been added meanwhile.
    """
    row = lock_model(connection, name)
    if (
        snapshots.is_outdated(new, row)
        or checkpoints.last_id(connection, row.key) > last_checkpoint
    ):
        return None
    history.save_segment(connection, row.key, new.segment, history_bytes)
    snapshots.start_from(connection, row, new.at.seq, new.body)
    row.options.erasures = [erasure for erasure in row.options.erasures if erasure not in done]
    save_options(connection, row)
    meta = tables.meta
    connection.execute(meta.update().values(n_unwiped=meta.c.n_unwiped + 1))
    return row.generation
