"""The batches of `yails send`, under ids that tell how much of a file a model has learned.

A batch's id is a digest of all rows up to its last. So a model that knows the id of any row has
learned the file up to that row, whichever run sent it.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pydantic_core import to_json

# Changing either of these changes the ids, so that a file sent before would be learned again.
BATCH_EVENTS = 2000
BATCH_BYTES = 1 << 20

NumberedEvent = tuple[int, bytes]


@dataclass(frozen=True)
class EventBatch:
    numbers: list[int]  # of the rows in the file
    events: list[bytes]
    id: str
    digest_before: "hashlib._Hash"

    def ids_by_row(self) -> list[str]:
        """The id that the batch would have had, had the file ended at each of its rows."""
        digest = self.digest_before.copy()
        ids: list[str] = []
        for event in self.events:
            digest.update(b"," + event if ids else event)
            ids.append(_id(digest))
        return ids

    def body(self, first: int) -> bytes:
        return b'{"id":"%s","events":[%s]}' % (self.id.encode(), b",".join(self.events[first:]))


def batches(events: Iterator[NumberedEvent], run_name: str) -> Iterator[EventBatch]:
    digest = hashlib.sha256(to_json(run_name))
    while True:
        numbers, parts, size = [], [], 0
        for number, event in islice(events, BATCH_EVENTS):
            numbers.append(number)
            parts.append(event)
            size += len(event)
            if size > BATCH_BYTES:
                break
        if not parts:
            return
        before = digest.copy()
        digest.update(b",".join(parts))
        yield EventBatch(numbers, parts, _id(digest), before)


def _id(digest: "hashlib._Hash") -> str:
    return f"send-{digest.hexdigest()[:32]}"
