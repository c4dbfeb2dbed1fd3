"""Run a model over a batch, in one call where the rows make a data frame."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch, as_list
from yails_service.cli.reading.cells import Values
from yails_service.cli.reading.reader import Reader
from yails_stream import InputError, YAILSClassifier


def predict(model: YAILSClassifier, batch: Batch, reader: Reader) -> Values:
    if not batch.columns:
        return each_row(lambda x, _: model.predict_one(x), batch, reader)
    return _all_rows(lambda: model.predict_many(batch.columns), batch, reader)


def predict_then_learn(model: YAILSClassifier, batch: Batch, reader: Reader) -> Values:
    if not batch.columns:
        return each_row(lambda x, y: model.predict_then_learn_one(x, y).label, batch, reader)
    labels = batch.labels
    return _all_rows(lambda: model.predict_then_learn_many(batch.columns, labels), batch, reader)


def each_row(call: Callable[[dict[str, Any], Any], Any], batch: Batch, reader: Reader) -> list[Any]:
    results = []
    try:
        for x, y in zip(batch.rows(), as_list(batch.labels) or [None] * len(batch), strict=True):
            results.append(call(x, y))
    except InputError as error:
        raise _refusal(error, reader.place(batch.numbers[len(results)])) from None
    return results


def _all_rows(call: Callable[[], Any], batch: Batch, reader: Reader) -> Values:
    try:
        labels = call()
    except InputError as error:
        raise _refusal(error, reader.place(batch.numbers[error.row or 0])) from None
    return pa.array(labels) if labels.dtype != np.object_ else labels.tolist()


def _refusal(error: InputError, place: str) -> CommandError:
    return CommandError(f"{place}: {error.field!r} {error.problem}.")
