"""A model's row: where its log stands, its options and its counts."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, bindparam, select

from yails_service.errors import NoSuchModelError
from yails_service.schemas.values import Features, Label, without
from yails_service.store.erasure import Erasure
from yails_service.store.prepared import Prepared
from yails_service.store.records import Head, decode, encode
from yails_service.store.tables import models


@dataclass(slots=True)
class Options:
    """What decides whether a write may enter the log, and whom it reaches."""

    uid: str = field(default_factory=lambda: uuid4().hex)  # new at each import or restore
    replaced_at: int = 0  # the seq of the latest of those
    upgraded: float | None = None  # when it came from format 1, which kept no history
    classes: list[Label] | None = None  # the declared ones
    outcomes: list[Label] | None = None  # that rules may conclude, and that are never learned
    default_label: Label | None = None
    label_wait_seconds: float | None = None
    follows: str | None = None
    followers: dict[str, int] = field(default_factory=dict)  # their keys, by name
    banned_features: list[str] = field(default_factory=list)
    forgotten_at: int = 0  # the seq of the latest `forget`
    erasures: list[Erasure] = field(default_factory=list)  # those that are not finished

    def without_banned(self, features: Features) -> Features:
        return without(features, self.banned_features)

    @property
    def labels(self) -> list[Label]:
        """All that are declared."""
        return [*(self.classes or ()), *(self.outcomes or ())]


@dataclass(slots=True)
class Counts:
    event_ids: int = 0  # ever issued, like all but `waiting`
    batch_ids: int = 0
    asked: int = 0
    closed: int = 0
    waiting: int = 0


@dataclass(slots=True)
class ModelRow:
    key: int
    name: str
    seq: int
    generation: int
    revision: int
    options: Options
    classes: list[Label]
    counts: Counts
    waiting_since: float | None

    @property
    def head(self) -> Head:
        return Head(self.key, self.revision, self.generation, self.seq)


_BY_NAME = select(*(models.c[name] for name in ModelRow.__match_args__))
_BY_NAME = _BY_NAME.filter_by(name=bindparam("name"))
_READ = Prepared(_BY_NAME)
_LOCK = Prepared(_BY_NAME.with_for_update())
_SAVE_PROGRESS = Prepared(
    models.update()
    .filter_by(key=bindparam("model"))
    .values({name: bindparam(name) for name in ("seq", "counts", "waiting_since", "written")})
)


def read_model(connection: Connection, name: str) -> ModelRow:
    return _fetch(connection, _READ, name)


def lock_model(connection: Connection, name: str) -> ModelRow:
    """A model is locked before its followers."""
    return _fetch(connection, _LOCK, name)


def read_heads(connection: Connection, names: Collection[str]) -> dict[str, Head]:
    query = select(models.c.name, *(models.c[name] for name in Head._fields))
    if len(names) <= 5000:  # a statement takes only so many values
        query = query.where(models.c.name.in_(names))
    return {name: Head(*head) for name, *head in connection.execute(query)}


def save_progress(connection: Connection, row: ModelRow) -> None:
    """Store what an ordinary commit changes."""
    progress = {"seq": row.seq, "counts": encode(row.counts), "waiting_since": row.waiting_since}
    _SAVE_PROGRESS.run(connection, {"model": row.key, "written": time.time(), **progress})


def save_options(connection: Connection, row: ModelRow) -> None:
    """A write that was checked against the earlier revision has to be checked again."""
    row.revision += 1
    update(
        connection,
        row,
        revision=row.revision,
        options=encode(row.options),
        label_wait_seconds=row.options.label_wait_seconds,
        erasing_since=time.time() if row.options.erasures else None,
    )


def update(connection: Connection, row: ModelRow, **values: Any) -> None:
    connection.execute(models.update().filter_by(key=row.key).values(values))


def _fetch(connection: Connection, statement: Prepared, name: str) -> ModelRow:
    rows = statement.run(connection, [name]).fetchall()
    if not rows:
        raise NoSuchModelError(name)
    key, _, seq, generation, revision, stored_options, classes, counts, waiting_since = rows[0]
    options = Options(**decode(stored_options))
    options.erasures = [Erasure(*erasure) for erasure in options.erasures]
    contents = options, decode(classes), Counts(**decode(counts))
    return ModelRow(key, name, seq, generation, revision, *contents, waiting_since)
