"""A model's log and its followers', which get its examples in the same transaction."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import Connection

from yails_service.core.classes import Classes
from yails_service.schemas.values import Label
from yails_service.store.log import LogWriter
from yails_service.store.models import ModelRow, lock_model
from yails_stream.data.ordering import MIN_FILE_ROWS, learning_order

Item = TypeVar("Item")


class Follower(NamedTuple):
    log: LogWriter
    classes: Classes

    @property
    def key(self) -> int:
        return self.log.row.key

    def add(self, examples: Sequence[Mapping[str, Any]], is_passed_over: bool) -> None:
        """Log those that it can take, and how many it cannot."""
        offered, admit = () if is_passed_over else examples, self.classes.admit
        self.log.add(taken := [e for e in offered if e.get("weight") == 0 or admit(e["label"])])
        if len(taken) < len(examples):
            self.log.add([{"type": "pass_over", "n_examples": len(examples) - len(taken)}])


class Logs:
    def __init__(self, connection: Connection, row: ModelRow, max_classes: int):
        self.row, self.own = row, LogWriter(connection, row)
        self.classes = Classes(row, max_classes)
        rows = [lock_model(connection, name) for name in sorted(row.options.followers)]
        self.followers = [Follower(LogWriter(connection, r), Classes(r, max_classes)) for r in rows]
        self.all = [self.own, *(follower.log for follower in self.followers)]


def interleaved(items: list[Item], labels: Iterable[Label]) -> list[Item] | None:
    """Reorder a batch that is grouped by class, as the library does. Its log then replays as is."""
    if len(items) < MIN_FILE_ROWS:  # most writes are one event, and should not pay for an array
        return None
    classes: dict[Label, int] = {}
    order = learning_order(np.array([classes.setdefault(label, len(classes)) for label in labels]))
    return None if order is None else [items[position] for position in order.tolist()]
