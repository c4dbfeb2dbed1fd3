"""Which label is the rare one, and the labels that do not count yet."""

from __future__ import annotations

import copy
import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from yails_stream.data.values import Label, check_label
from yails_stream.profiles.kernels import FIRST, NAMED, NO_KEY, NOT_FIRST

_YEAR = 365 * 86_400.0


@dataclass
class Tally:
    """Records count the named label and the first one, so a new choice of `rare` loses nothing."""

    named: Label
    rare: int
    first: Label = None
    n_first: int = 0
    n_others: int = 0

    def count(self, label: Label, change: int = 1) -> tuple[int, int, int]:
        """Count a label, or take it back. Return what to add to a record's row."""
        if self.first is None:
            self.first = label
        is_named, is_first = label == self.named, label == self.first
        self.n_first += change * is_first
        self.n_others += change * (not is_first)
        # The margin keeps two classes of a like size from changing places again and again.
        if is_named or self.rare == NAMED:
            self.rare = NAMED
        elif self.n_others > 2 * self.n_first:
            self.rare = FIRST
        elif self.n_first > 2 * self.n_others:
            self.rare = NOT_FIRST
        return change, change * is_named, change * is_first


class Delayed(NamedTuple):
    due: float
    order: int
    time: float
    keys: tuple[int, ...]
    label: Label


class Delays:
    """Labels that were given with a delay. The times of the events make them due."""

    def __init__(self) -> None:
        self.heap: list[Delayed] = []
        self.last_times = (-math.inf, -math.inf)
        self._n_added = 0

    def add(self, due: float, time: float, keys: tuple[int, ...], label: Label) -> None:
        heapq.heappush(self.heap, Delayed(due, self._n_added, time, keys, label))
        self._n_added += 1

    def part(self, times: Iterable[float], keys: set[int], *, with_others: bool) -> Delays:
        """Return a copy with the labels that these times may make due, and only these keys.

        `with_others` keeps the labels that have none of the keys, which still count in a `Tally`.
        """
        part, heap, latest = copy.copy(self), self.heap, max([-math.inf, *times])
        part.heap, places = [], [0]
        for place in places:  # down the heap, as far as labels are due
            if place < len(heap) and (delayed := heap[place]).due <= latest:
                places += (2 * place + 1, 2 * place + 2)
                if with_others or not keys.isdisjoint(delayed.keys):
                    own = tuple(keys.intersection(delayed.keys))
                    part.heap.append(Delayed(*delayed[:3], own, delayed.label))
        heapq.heapify(part.heap)
        return part

    def is_far_ahead(self, time: float) -> bool:
        """Tell whether a time is over a year past one of the last two, as a broken clock's is."""
        return time > min(self.last_times) + _YEAR > -math.inf

    def advance(self, time: float) -> list[Delayed]:
        """Remove and return the labels that are due."""
        heap, due = self.heap, []
        # A leap of over a year is a broken clock, until the next event bears it out.
        if heap and not time > max(self.last_times) + _YEAR > -math.inf:
            while heap and heap[0].due <= time:
                due.append(heapq.heappop(heap))
        self.last_times = (self.last_times[1], time)
        return due

    def correct(self, time: float, keys: tuple[int, ...], old: Label, new: Label) -> bool:
        """Replace a label that is not due yet, and tell whether there was one."""
        for place, delayed in enumerate(self.heap):
            if delayed.time == time and (delayed.keys, delayed.label) == (keys, old):
                self.heap[place] = delayed._replace(label=new)
                return True
        return False

    def forget(self, key: int) -> None:
        for place, delayed in enumerate(self.heap):
            if key in delayed.keys:
                keys = tuple(NO_KEY if each == key else each for each in delayed.keys)
                self.heap[place] = delayed._replace(keys=keys)

    def dump(self) -> dict[str, Any]:
        labels = [(each.due, each.time, each.keys, each.label) for each in sorted(self.heap)]
        return {"last_times": self.last_times, "labels": labels}

    def restore(self, saved: dict[str, Any]) -> None:
        before_last, last = map(float, saved["last_times"])
        self.last_times = (before_last, last)
        for due, time, keys, label in saved["labels"]:
            self.add(float(due), float(time), tuple(map(int, keys)), check_label(label))
