"""The review queue: decisions by status and by the label that they were given, likeliest first.

A decision's rank is its model, its label, its probability and its number, in bytes that sort in
that order. So a page is a short stretch of one index, however many decisions there are.
"""

import struct
from collections.abc import Iterator
from typing import get_args

from sqlalchemy import Connection, Select, select

from yails_service.schemas.audit import Status
from yails_service.schemas.values import label_text
from yails_service.store.receipts import digest
from yails_service.store.records import Answer
from yails_service.store.tables import decisions

PLACE_BYTES = 16  # the probability and the number
_GROUP_BYTES = 12  # the model and the label
_LAST = b"\xff" * _GROUP_BYTES + b"\xff" * PLACE_BYTES


def rank_of(model: int, answer: Answer, number: int) -> bytes:
    label, _, classes, probabilities = answer
    chance = 0.0
    if label is not None and classes and probabilities:  # format 1 kept no probabilities
        chance = probabilities[classes.index(label)]
    # A positive float's bits rise with its value, so inverted they sort the highest first.
    falling = ~int.from_bytes(struct.pack(">d", chance)) % 2**64
    spelling = None if label is None else label_text(label)
    return _group(model, spelling) + falling.to_bytes(8) + number.to_bytes(8)


def page(
    connection: Connection,
    model: int,
    status: Status | None,
    label: str | None,
    start: bytes,
    limit: int,
) -> list[tuple[bytes, bytes]]:
    """The places and the keys of the first decisions from the place `start` on."""
    found: list[tuple[bytes, bytes]] = []
    for own in [status] if status else get_args(Status):
        groups = _groups(connection, model, own) if label is None else [_group(model, label)]
        for group in groups:
            end = found[-1][0] if len(found) == limit else _LAST
            rows = connection.execute(_between(own, group + start, group + end).limit(limit))
            found = sorted([*found, *((rank[_GROUP_BYTES:], key) for rank, key in rows)])[:limit]
    return found


def _group(model: int, label: str | None) -> bytes:
    return model.to_bytes(4) + digest(label)


def _groups(connection: Connection, model: int, status: Status) -> Iterator[bytes]:
    """Skip through the index from each label to the next."""
    start, end = model.to_bytes(4), model.to_bytes(4) + _LAST
    while rank := connection.scalar(_between(status, start, end).limit(1)):
        yield rank[:_GROUP_BYTES]
        start = rank[:_GROUP_BYTES] + _LAST


def _between(status: Status, start: bytes, end: bytes) -> Select[bytes, bytes]:
    rank = decisions.c.rank
    ranked = select(rank, decisions.c.key).filter_by(status=status).order_by(rank)
    return ranked.where(rank.between(start, end))
