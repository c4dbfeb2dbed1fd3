"""A file as a log of events: each row's time, and the features that profiles derive for it."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from yails_service.cli.commands.answers import placed_errors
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
        times: list[float] = []
        with placed_errors(reader, batch.numbers, times):
            times.extend(read_time(name, value) for value in batch.column(name))
        if profiled and not earlier:
            _check_start(profiled, reader, times)
        _check_order(name, earlier + times)
        batch.times = earlier = times
        if events := (_derived(batch, reader, profiled) if profiled else batch):
            yield events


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
    profiles, delay = profiled.profiles, profiled.label_delay
    labels = as_list(batch.labels) or [None] * len(batch)
    rows: list[dict[str, Any]] = []
    with placed_errors(reader, batch.numbers, rows):
        if batch.objects is None:
            with warnings.catch_warnings(action="ignore"):  # the order is checked across batches
                columns = profiles.observe_many(batch.columns, labels, delay)
            batch.columns = columns | {n: pa.array(columns[n]) for n in profiles.definitions}
        else:
            for event, label in zip(batch.objects, labels, strict=True):
                x = profiles.observe_one(event)
                if label is not None:
                    profiles.label_one(event, label, delay=delay)
                rows.append(x)
            batch.objects = rows
    if reader.roles.label is not None and None in labels:
        return batch.take([row for row, label in enumerate(labels) if label is not None])
    return batch
