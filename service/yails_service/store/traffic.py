"""A model's latest queries, from all replicas. Each adds its own, about once a second."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from yails_service.schemas.traffic import ClassProbability, Prediction
from yails_service.schemas.values import Features, Label
from yails_service.store.erasure import Erasure
from yails_service.store.models import lock_model, read_model
from yails_service.store.records import decode, encode
from yails_service.store.tables import traffic

N_QUERIES = 1000
N_BYTES = 4 * 2**20  # of wide queries, fewer are kept

RecentQuery = tuple[Features, Label | None, list[ClassProbability]]


def add_queries(
    connection: Connection, name: str, key: int, answered: Sequence[tuple[Features, Prediction]]
) -> None:
    row = lock_model(connection, name)
    options, lines, size = row.options, list[bytes](), 0
    for features, given in reversed(answered):
        # What was answered before a `forget` may hold its value, and the purge has missed it.
        if row.key == key and given["seq"] >= options.forgotten_at and size < N_BYTES:
            seen: RecentQuery = (
                options.without_banned(features),
                given["label"],
                given["probabilities"],
            )
            lines.append(encode(seen))
            size += len(lines[-1])
    if not lines:
        return
    column = traffic.c
    newest = select(column.n_queries, column.n_bytes).filter_by(model=key)
    before = connection.execute(newest.order_by(column.n_queries.desc()).limit(1)).first() or (0, 0)
    n_queries, n_bytes = before[0] + len(lines), before[1] + size
    place = {"model": key, "n_queries": n_queries, "n_bytes": n_bytes}
    connection.execute(traffic.insert(), {**place, "body": b"[%b]" % b",".join(reversed(lines))})
    is_old = (column.n_queries <= n_queries - N_QUERIES) | (column.n_bytes <= n_bytes - N_BYTES)
    connection.execute(traffic.delete().filter_by(model=key).where(is_old))


def read_queries(connection: Connection, name: str) -> list[RecentQuery]:
    bodies = select(traffic.c.body).filter_by(model=read_model(connection, name).key)
    stored = connection.scalars(bodies.order_by(traffic.c.n_queries))
    return [seen for body in stored for seen in decode(body)][-N_QUERIES:]


def purge_queries(connection: Connection, name: str, erasure: Erasure) -> None:
    model = lock_model(connection, name).key
    for row in connection.execute(select(traffic).filter_by(model=model)).all():
        held = decode(row.body)
        kept = [seen for seen in held if not erasure.trace.is_in(seen[0])]
        if len(kept) < len(held):
            this = traffic.update().filter_by(model=model, n_queries=row.n_queries)
            connection.execute(this, {"body": encode(kept)})
