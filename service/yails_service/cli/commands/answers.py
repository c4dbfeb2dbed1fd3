"""Ask a model about a batch, and name the row that it refuses."""

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch
from yails_service.cli.reading.cells import Values
from yails_service.cli.reading.reader import Reader
from yails_stream import Answer, InputError, YAILSClassifier


def predict(model: YAILSClassifier, batch: Batch, reader: Reader) -> Values:
    if not batch.columns:
        return each_row(model.predict_one, batch, reader)
    with placed_errors(reader, batch.numbers):
        labels = model.predict_many(batch.columns)
    return labels.tolist() if labels.dtype == np.object_ else pa.array(labels)


def answer(model: YAILSClassifier, x: dict[str, Any]) -> Answer:
    """The whole answer, with any promotion that `predict_one` would cause."""
    found = model.answer_one(x)
    if model.queries_promote:
        model.predict_one(x)
    return found


def each_row(call: Callable[[dict[str, Any]], Any], batch: Batch, reader: Reader) -> list[Any]:
    results: list[Any] = []
    with placed_errors(reader, batch.numbers, results):
        for x in batch.rows():
            results.append(call(x))
    return results


@contextmanager
def placed_errors(reader: Reader, numbers: Sequence[int], done: Sized = ()) -> Iterator[None]:
    """A batch call's error has its row. In a loop, the row is the first that is not `done`."""
    try:
        yield
    except InputError as error:
        raise refusal(error, reader.place(numbers[error.row or len(done)])) from None


def refusal(error: InputError, place: str) -> CommandError:
    return CommandError(f"{place}: {error.field!r} {error.problem}.")
