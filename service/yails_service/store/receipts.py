"""The ids of past writes, which tell a repeated write from a new one."""

from collections.abc import Sequence
from enum import IntEnum
from hashlib import blake2b

import orjson
from sqlalchemy import ColumnElement, Connection, Table, select

from yails_service.errors import ConflictError
from yails_service.schemas.values import Id
from yails_service.store.prepared import for_keys, insert_rows
from yails_service.store.tables import receipts

StoredReceipt = tuple[bytes, int]  # the digest of a write's content, and its seq

_select_receipts = for_keys(
    select(receipts.c.key, receipts.c.digest, receipts.c.seq).where, receipts.c.key
)


class Kind(IntEnum):
    """Each kind has its own ids, so a flood of event ids pushes out no batch id."""

    EVENT = 0
    BATCH = 1
    QUERY = 2


def key_prefix(model: int, kind: int) -> bytes:
    """A row's key is this, then the id. With one column, no planner can pick a slow look-up."""
    return model.to_bytes(4) + kind.to_bytes(1)


def keys_of(model: int, kind: Kind, ids: Sequence[Id]) -> dict[Id, bytes]:
    prefix = key_prefix(model, kind)
    return {id: prefix + str(id).encode() for id in ids}


def keyed_by(table: Table, model: int, kind: Kind | None = None) -> ColumnElement[bool]:
    """Picks a model's rows of one kind, or of all."""
    first, last = (min(Kind), max(Kind)) if kind is None else (kind, kind)
    return table.c.key.between(key_prefix(model, first), key_prefix(model, last + 1))


def digest(content: object) -> bytes:
    """Tells contents apart, whatever the order of their keys. Stored digests fix this form."""
    return blake2b(orjson.dumps(content, option=orjson.OPT_SORT_KEYS), digest_size=8).digest()


def reused(id: Id, position: int | None = None) -> ConflictError:
    detail = f"id {id!r} was already used with other content"
    return ConflictError(detail, field="id", position=position)


class Receipts:
    """The receipts of one kind for the given ids, and those that the transaction adds."""

    def __init__(self, connection: Connection, model: int, kind: Kind, ids: Sequence[Id]):
        self._connection, self._model, self._kind = connection, model, kind
        self._new: dict[bytes, StoredReceipt] = {}
        self.keys = keys_of(model, kind, ids)
        rows = _select_receipts(connection, list(self.keys.values()))
        self.seen: dict[bytes, StoredReceipt] = {key: (digest, seq) for key, digest, seq in rows}

    def add(self, new: dict[bytes, StoredReceipt]) -> None:
        self.seen |= new
        self._new |= new

    def save(self, n_before: int, n_kept: int) -> int:
        """Store the new receipts, forget the oldest, and return how many were ever issued."""
        if not self._new:
            return n_before
        numbered = enumerate(self._new.items(), n_before + 1)
        rows = [(key, digest, seq, number) for number, (key, (digest, seq)) in numbered]
        insert_rows(self._connection, receipts, rows)
        n_after = n_before + len(rows)
        # Forgetting scans the model's receipts, so it is done for a fifth of them at a time.
        step = max(1, n_kept // 5)
        if n_after > n_kept and n_after // step > n_before // step:
            mine = keyed_by(receipts, self._model, self._kind)
            is_old = receipts.c.number <= n_after - n_kept
            self._connection.execute(receipts.delete().where(mine, is_old))
        return n_after
