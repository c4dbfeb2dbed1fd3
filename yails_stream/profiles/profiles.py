"""`Profiles`: from an event to its features, live or in a backfill."""

from __future__ import annotations

import copy
import dataclasses
import datetime as dt
import math
import threading
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from river import base

from yails_stream.data.frames import NO_LABEL, Frame, Series, Table
from yails_stream.data.values import Features, Label, check_label, flatten, plain
from yails_stream.errors import InputError
from yails_stream.profiles import frames, names
from yails_stream.profiles.kernels import FIRST, NAMED, NOT_FIRST
from yails_stream.profiles.labels import Delays, Tally
from yails_stream.profiles.parameters import check_params, find_zone
from yails_stream.profiles.reading import Span, read_amount, read_key, read_span, read_time
from yails_stream.profiles.records import Records
from yails_stream.rules.rule import Rule
from yails_stream.storage.model_file import Arrays, Storable
from yails_stream.yails.guards import new_lock, uninterrupted

Keys = tuple[int, ...]

DEFAULT_MEGABYTES = 270


def _parameter(name: str) -> Any:
    """River reads parameters as attributes. None can change, as the records depend on them."""
    return property(lambda profiles: copy.copy(profiles._params[name]))


class Profiles(Storable, base.Base):
    """Derives features for each entity of an event log, from its earlier events and labels.

    Parameters
    ----------
    time
        The column that says when an event happened.
    entities
        The columns that say who or what took part, such as a user, a card or a merchant.
    amounts
        The columns of numbers to add up.
    spans
        How far back the counts, sums and rates reach.
    positive
        The label whose rate is kept. By default "fraud" or, while there is none, the rare label.
    timezone
        The zone of the hour and the weekday.
    keep_ids
        Whether the time and the entities themselves stay among the features. Rules can then name
        them, but a model learns worse: a label tells it of an id sooner than a query would know.
    max_megabytes
        The cap on memory. The entities seen longest ago make room.

    >>> profiles = Profiles(time="ts", entities=["user"], amounts=["amount"])
    >>> _ = profiles.observe_one({"ts": "2024-03-01 10:00", "user": "ann", "amount": 20})
    >>> x = profiles.observe_one({"ts": "2024-03-01 10:30", "user": "ann", "amount": 90})
    >>> x["user.count_1h"], x["user.amount_over_usual"]
    (1.0, 4.5)
    """

    _file_kind = "profiles"
    time, entities, amounts, spans = map(_parameter, ["time", "entities", "amounts", "spans"])
    positive, timezone = map(_parameter, ["positive", "timezone"])
    keep_ids, max_megabytes = map(_parameter, ["keep_ids", "max_megabytes"])

    def __init__(
        self,
        time: str,
        entities: Sequence[str],
        amounts: Sequence[str] | None = None,
        spans: Iterable[Span] = ("1h", "1d", "7d", "30d"),
        positive: Label = None,
        timezone: str = "UTC",
        keep_ids: bool = False,
        max_megabytes: int = DEFAULT_MEGABYTES,
    ) -> None:
        self._params = params = check_params(locals())
        self._time, self._entities, self._amounts = time, params["entities"], params["amounts"]
        self._zone = find_zone(timezone)
        named = "fraud" if positive is None else params["positive"]
        word = named if isinstance(named, str) and named.isidentifier() else "positive"
        defined = list(
            names.define(time, self._entities, self._amounts, params["spans"], word, timezone)
        )
        self._definitions, self._names = dict(defined), [name for name, _ in defined]
        self._columns = [time, *self._entities, *self._amounts]
        if len({*self._names, *self._columns}) < len(defined) + len(self._columns):
            raise ValueError("a derived feature would have another's name; rename a column")
        self.lock = new_lock()
        self._tally = Tally(named, NOT_FIRST if positive is None else NAMED)
        self._delays = Delays()
        seconds = [read_span("spans", span) for span in params["spans"]]
        shape = len(self._entities), len(self._amounts), len(self._names) - 2  # less the calendar
        self._records = Records(*shape, seconds, params["max_megabytes"] * 1_000_000)

    @property
    def params(self) -> dict[str, Any]:
        """The arguments as JSON values. `Profiles(**params)` is an empty copy."""
        return copy.deepcopy(self._params)

    @property
    def definitions(self) -> dict[str, str]:
        """The name of each derived feature, and a sentence that says what it is."""
        return dict(self._definitions)

    @property
    def columns(self) -> list[str]:
        """The time, the entities and the amounts."""
        return list(self._columns)

    @property
    def _dropped(self) -> list[str]:
        return [] if self._params["keep_ids"] else [self._time, *self._entities]

    @property
    def last_time(self) -> float:
        """The time of the event observed last, in seconds since 1970; -inf before the first."""
        return self._delays.last_times[1]

    def definitions_in(self, rules: Iterable[Rule]) -> dict[str, str]:
        """Return the `definitions` of the features that these rules test."""
        tested = {condition.feature for rule in rules for condition in rule.conditions}
        return {name: text for name, text in self._definitions.items() if name in tested}

    def check_rules(self, rules: Iterable[Rule]) -> None:
        """Raise an `InputError` if a rule tests a column that these profiles leave out."""
        dropped = self._dropped
        for rule in rules:
            for condition in rule.conditions:
                if condition.feature in dropped:
                    problem = (
                        "never reaches the model, as its profiles leave out the time and the "
                        f"entities, so the rule {rule.summary} cannot work; to test it, set their "
                        "keep_ids to true"
                    )
                    raise InputError(condition.feature, problem)

    @property
    def n_entities(self) -> int:
        return len(self._records.by_key)

    @property
    def memory_used(self) -> int:
        """The bytes that count towards `max_megabytes`."""
        return self._records.size

    def check_one(self, event: Features) -> None:
        """Raise the `InputError` that `observe_one` would, whatever it has observed."""
        self._read(event := flatten(event))
        self._check_names(event)

    def observe_one(self, event: Features) -> dict[Any, Any]:
        """Return the event with its derived features, from earlier events alone. Then count it."""
        time, keys, amounts = self._read(event := flatten(event))
        self._check_names(event)
        with self.lock:
            features: list[Any] = self._observe(time, keys, amounts)
        if math.isnan(sum(features)):
            features = [value if value == value else None for value in features]
        x = self.without_ids(event)
        x.update(zip(self._names, features, strict=True))
        return x

    def peek_one(self, event: Features) -> dict[Any, Any]:
        """Return what `observe_one` would, and change nothing."""
        return self.draft([event]).observe_one(event)

    def draft(self, events: Iterable[Features]) -> Self:
        """Return a copy of as much as these events need, to try observing them on."""
        read = [self._read(flatten(event)) for event in events]
        wanted = {key for _, keys, _ in read for key in keys}
        draft = self.with_keep_ids(self.keep_ids)
        with self.lock:  # which the draft shares, with the kernels' room to work in
            draft._records, draft._tally = self._records.part(wanted), copy.copy(self._tally)
            times, may_change = [time for time, _, _ in read], self._tally.rare != NAMED
            draft._delays = self._delays.part(times, wanted, with_others=may_change)
        return draft

    def with_keep_ids(self, keep_ids: bool) -> Self:
        """Return profiles that share these ones' counts, which do not depend on `keep_ids`."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _params=self._params | {"keep_ids": keep_ids})
        return twin

    def without_ids(self, features: Features) -> dict[Any, Any]:
        """Return a copy without the time and the entities, unless `keep_ids` keeps them."""
        x = dict(features)
        for name in self._dropped:
            x.pop(name, None)
        return x

    def label_one(self, event: Features, label: Label, *, delay: Span | None = None) -> None:
        """Count an event's label: now, or once the events' times are `delay` past its own."""
        (time, keys, _), label = self._read(flatten(event)), check_label(label)
        seconds = None if delay is None else read_span("delay", delay)
        with self.lock:
            self._label(time, keys, label, seconds)

    def relabel_one(self, event: Features, old: Label, new: Label) -> None:
        """Correct the label that `label_one` was given for an event."""
        (time, keys, _), old, new = self._read(flatten(event)), check_label(old), check_label(new)
        with self.lock:
            if time == time and not self._delays.correct(time, keys, old, new):
                gone, come = self._tally.count(old, -1), self._tally.count(new)
                known = [key for key in keys if key in self._records.by_key]
                self._records.add_label(time, known, (0, gone[1] + come[1], gone[2] + come[2]))

    def observe_many(
        self, frame: Frame, y: Series | None = None, label_delay: Span | None = None
    ) -> Frame:
        """Return the frame with its derived columns, as if its rows had come live, in order.

        Each label counts from `label_delay` after its event, also if that is after the last row.
        A row with a null label is only observed. If any row is bad, nothing changes.
        """
        table = Table(frame, nominal=self._columns)
        self._check_names({*table.columns, *table.sparse.names})
        times = frames.read_each(table, self._time, partial(read_time, self._time))
        keys = [
            frames.read_each(table, name, partial(read_key, name, column))
            for column, name in enumerate(self._entities)
        ]
        amounts = [
            frames.read_each(table, name, partial(read_amount, name)) for name in self._amounts
        ]
        delay = None if label_delay is None else read_span("label_delay", label_delay)
        classes, labels = table.read_labels([None] * len(times) if y is None else y, optional=True)
        frames.warn_if_unsorted(self._time, times)
        frame = frames.flattened(frame)
        features = np.empty((len(times), len(self._names)), order="F")
        rows = zip(times, zip(*keys, strict=True), labels.tolist(), *amounts, strict=True)
        stop = threading.Event()

        def observe() -> None:
            for row, (time, own_keys, label, *own_amounts) in enumerate(rows):
                if stop.is_set():
                    return
                features[row] = self._observe(time, own_keys, own_amounts)
                if label != NO_LABEL:
                    self._label(time, own_keys, classes[label], delay)

        uninterrupted(self.lock, observe, stop)
        return frames.with_columns(frame, self._names, features, self._dropped)

    def forget(self, feature: Any, value: object) -> int:
        """Remove an entity, also from others' distinct values. Count the profiles that had it."""
        if plain(feature, value) in (None, ""):
            raise InputError(feature, "needs a value to forget, not an unknown one")
        if feature not in self._entities:
            return 0
        key = read_key(feature, self._entities.index(feature), value)

        def forget() -> int:
            self._delays.forget(key)
            return self._records.forget(key)

        return uninterrupted(self.lock, forget)

    def _read(self, event: Features) -> tuple[float, Keys, list[float]]:
        get, keys, amounts = event.get, [], []
        for column, name in enumerate(self._entities):
            keys.append(read_key(name, column, get(name)))
        for name in self._amounts:
            amounts.append(read_amount(name, get(name)))
        return read_time(self._time, get(self._time)), tuple(keys), amounts

    def _check_names(self, own: Collection[Any]) -> None:
        if not self._definitions.keys().isdisjoint(own):
            name = next(name for name in self._names if name in own)
            raise InputError(name, "is the name of a derived feature; rename it or leave it out")

    def _observe(self, time: float, keys: Keys, amounts: list[float]) -> list[float]:
        if time != time:
            return [math.nan] * len(self._names)
        for due in self._delays.advance(time):
            self._label(due.time, due.keys, due.label, None)
        try:
            local = dt.datetime.fromtimestamp(time, self._zone)
            calendar = [float(local.hour), float(local.weekday())]
        except (ValueError, OverflowError, OSError):  # outside the years 1 to 9999
            calendar = [math.nan, math.nan]
        return self._records.observe(time, keys, amounts, self._tally.rare) + calendar

    def _label(self, time: float, keys: Keys, label: Label, delay: float | None) -> None:
        if time != time:
            return
        if delay is None:
            self._records.add_label(time, keys, self._tally.count(label))
        else:
            self._delays.add(time + delay, time, keys, label)

    def _dump(self) -> tuple[dict[str, Any], Arrays]:
        def dump() -> tuple[dict[str, Any], Arrays]:
            saved = {"params": self._params, "tally": dataclasses.asdict(self._tally)}
            return {**saved, "delays": self._delays.dump()}, self._records.dump()

        return uninterrupted(self.lock, dump)

    @classmethod
    def _restore(cls, saved: dict[str, Any], arrays: Arrays) -> Self:
        profiles = cls(**saved["params"])
        profiles._tally = Tally(**saved["tally"])
        if profiles._tally.rare not in (NAMED, FIRST, NOT_FIRST):
            raise ValueError("the rare label is not one that records count")
        profiles._delays.restore(saved["delays"])
        profiles._records.restore(arrays)
        return profiles

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)
