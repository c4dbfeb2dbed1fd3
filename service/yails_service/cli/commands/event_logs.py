"""A file as a log of events: each row's time, and the features that profiles derive for it."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from yails_service.cli.commands.answers import each_row, placed_errors
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch, as_list
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import listed
from yails_service.cli.terminal import say
from yails_stream import ProfiledClassifier
from yails_stream.profiles.frames import warn_if_unsorted
from yails_stream.profiles.reading import read_time


def as_events(
    batches: Iterable[Batch], reader: Reader, profiled: ProfiledClassifier | None
) -> Iterator[Batch]:
    """Give rows their times and their derived features. Without profiles or a time, do nothing."""
    earlier: list[float] = []
    for batch in batches:
        name = profiled.profiles.time if profiled else reader.roles.time
        if name is None:
            yield batch
            continue
        times = each_row(partial(_time_of, name), batch, reader)
        if profiled and not earlier:
            _check_start(profiled, reader, times)
        _check_order(name, earlier + times)
        batch.times = earlier = times
        if events := (_derived(batch, reader, profiled) if profiled else batch):
            yield events


def _time_of(name: str, event: dict[str, Any]) -> float:
    return read_time(name, event.get(name))


def _check_start(profiled: ProfiledClassifier, reader: Reader, times: list[float]) -> None:
    profiles, path = profiled.profiles, reader.source.path
    if missing := [name for name in profiles.columns if name not in reader.roles.features.values()]:
        raise CommandError(f"{path} has no column {listed(missing)}, which the profiles read.")
    if next((time for time in times if time == time), math.inf) < profiles.last_time:
        say(
            f"Note: {path} starts before the last event that the model has seen. "
            "Any event that it has seen counts twice, and may see its own label."
        )


def _check_order(name: str, times: list[float]) -> None:
    try:
        with warnings.catch_warnings(action="error"):
            warn_if_unsorted(name, times)
    except UserWarning:
        raise CommandError(
            f"the rows are far from the order of {name!r}. Sort the file by it, oldest first."
        ) from None


def _derived(batch: Batch, reader: Reader, profiled: ProfiledClassifier) -> Batch:
    """Every row counts in the profiles. Where labels are wanted, only those with one go on."""
    profiles, has_labels = profiled.profiles, reader.roles.label is not None
    labels = as_list(batch.labels) if has_labels else [None] * len(batch)
    rows: list[dict[str, Any]] = []
    with placed_errors(reader, batch.numbers, rows):
        for event, label in zip(batch.rows(), labels, strict=True):
            x = profiles.observe_one(event)
            if label is not None:
                profiles.label_one(event, label, delay=profiled.label_delay)
            rows.append(x)
    if not has_labels:
        return replace(batch, columns={}, objects=rows)

    def labelled(values: Iterable[Any]) -> list[Any]:
        return [each for each, label in zip(values, labels, strict=True) if label is not None]

    weights = None if batch.weights is None else labelled(as_list(batch.weights))
    numbers, times = labelled(batch.numbers), labelled(batch.times)
    return Batch(numbers, labelled(labels), {}, labelled(rows), weights, times=times)
