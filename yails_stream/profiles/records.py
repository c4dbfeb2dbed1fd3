"""Every entity's record, under a cap on memory, and the way to and from the kernels."""

from __future__ import annotations

import copy
import itertools
import struct
import sys
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from yails_stream.profiles import kernels
from yails_stream.profiles.kernels import EMPTY, LABEL_WIDTH, NO_KEY, PARTNER_WIDTH, PARTNERS, calls
from yails_stream.storage.model_file import Arrays

# What CPython needs for a key, a `bytes` and their place in a dict. It is not measured at run
# time, as replicas must evict alike.
_OVERHEAD = 160


class Records:
    """`by_key` is in the order in which the entities were last seen."""

    def __init__(
        self, n_entities: int, n_amounts: int, n_features: int, spans: Sequence[float], cap: int
    ) -> None:
        self.by_key: dict[int, bytes] = {}
        self.size, self._cap, self._moves_left = 0, cap, 0
        self._spans, self._longest = np.array(spans, float), float(spans[-1])
        self._event_width = kernels.event_width(n_amounts)
        self._max_length = kernels.max_length(n_entities, n_amounts)
        self._event, self._features = np.zeros(1 + n_entities + n_amounts), np.zeros(n_features)
        self._pack_event = partial(
            struct.Struct(f"{len(self._event)}d").pack_into, self._event.data, 0
        )
        # Kernels work on copies, so a stored record is small and never half changed. The room is
        # doubled so that not even a record from an altered file can outgrow it.
        self._open = np.zeros((n_entities, 2 * self._max_length))
        self._ends = self._open.view(np.uint16)
        self._views = [(row.data.cast("B"), row.data.cast("B").cast("H")) for row in self._open]
        self._first = self._open[0], self._ends[0]

    def observe(
        self, time: float, keys: Sequence[int], amounts: Sequence[float], rare: int
    ) -> list[float]:
        """Return the features of an event's entities, and count it."""
        by_key, views = self.by_key, self._views
        for column, key in enumerate(keys):
            record = by_key.get(key, EMPTY)
            views[column][0][: len(record)] = record
        self._pack_event(time, *keys, *amounts)
        calls.observe(self._open, self._ends, self._event, self._spans, rare, self._features)
        for column, key in enumerate(keys):
            if key != NO_KEY:
                view, ends = views[column]
                old, record = by_key.get(key), view[: 8 * ends[PARTNERS]].tobytes()
                growth = len(record) - (len(old) if old else -_OVERHEAD)
                if old:  # from here on there is no call, so no signal finds the record gone
                    del by_key[key]
                by_key[key] = record
                self.size += growth
        if self.size > self._cap:
            self._evict()
        self._moves_left -= len(keys)
        if self._moves_left < 0:
            # Each move leaves a hole. Left to fill up with them, a dict would double its size.
            self.by_key, self._moves_left = dict(by_key), max(len(by_key) // 6, 100_000)
        features: list[float] = self._features.tolist()
        return features

    def add_label(self, time: float, keys: Sequence[int], counts: tuple[int, int, int]) -> None:
        view, ends = self._views[0]
        for key in keys:
            if key != NO_KEY:
                record = self.by_key.get(key, EMPTY)
                view[: len(record)] = record
                calls.add_label(*self._first, time, *counts, self._longest)
                self._replace(key, view[: 8 * ends[PARTNERS]].tobytes())
        if self.size > self._cap:
            self._evict()

    def part(self, keys: Iterable[int]) -> Records:
        """Return a copy with only these entities, which drops none of them for room."""
        part = copy.copy(self)
        part.by_key = {key: self.by_key[key] for key in keys if key in self.by_key}
        part._cap = sys.maxsize
        return part

    def forget(self, key: int) -> int:
        """Remove an entity and its place among others' partners. Count the records changed."""
        n_changed, spelling = int(key in self.by_key), struct.pack("d", key)
        if n_changed:
            self._remove(key)
        for other in [other for other, record in self.by_key.items() if spelling in record]:
            self._replace(other, kernels.without_partner(self.by_key[other], key))
            n_changed += 1
        for scratch in (self._open, self._event, self._features):
            scratch.fill(0)
        return n_changed

    def dump(self) -> Arrays:
        floats = bytearray()  # `join` would take 80 bytes for each record besides
        for record in self.by_key.values():
            floats += record
        keys = np.fromiter(self.by_key, np.int64, len(self.by_key))
        return {"keys": keys, "records": np.frombuffer(floats, np.uint8)}

    def restore(self, arrays: Arrays) -> None:
        """Kernels check no bounds, so each record's tables are checked here."""
        data, start = arrays["records"].data, 0
        for key in arrays["keys"].tolist():
            events, labels, partners = data[start : start + 6].cast("H")
            if not 1 <= events <= labels <= partners <= self._max_length or (
                (events - 1) % self._event_width
                or (labels - events) % LABEL_WIDTH
                or (partners - labels) % PARTNER_WIDTH
            ):
                raise ValueError("a record's tables do not fit together")
            self._replace(key, data[start : start + 8 * partners].tobytes())
            start += 8 * partners
        if start != data.nbytes:
            raise ValueError("the records do not match their keys")

    def _replace(self, key: int, record: bytes) -> None:
        old = self.by_key.get(key)
        self.by_key[key] = record
        self.size += len(record) - (len(old) if old else -_OVERHEAD)

    def _remove(self, key: int) -> None:
        self.size -= len(self.by_key.pop(key)) + _OVERHEAD

    def _evict(self) -> None:
        """Free a hundredth of the cap at once, as finding a dict's first key can be slow."""
        excess = self.size - self._cap * 99 // 100
        sizes = itertools.accumulate(len(record) + _OVERHEAD for record in self.by_key.values())
        n_gone = 1 + sum(1 for _ in itertools.takewhile(lambda size: size < excess, sizes))
        for key in list(itertools.islice(self.by_key, n_gone)):
            self._remove(key)
