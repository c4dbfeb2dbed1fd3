"""River's models, with their own defaults, for `evaluate --compare`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from river import forest, tree

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch, as_list
from yails_stream.data.times import parse_time

_MAKERS: dict[str, Callable[..., Any]] = {
    "tree": tree.HoeffdingTreeClassifier,
    "adaptive-tree": partial(tree.HoeffdingAdaptiveTreeClassifier, seed=0),
    "forest": partial(forest.ARFClassifier, seed=0),
}


class RiverModel:
    def __init__(self, name: str, nominal: Sequence[str], first: Batch) -> None:
        self._name = name
        self._nominal = frozenset(nominal)
        # River's compiled trees take only numbers, so it must be told of text beforehand.
        rows = map(self._features, first.rows())
        texts = {name for x in rows for name, value in x.items() if isinstance(value, str)}
        self._model = _MAKERS[name](nominal_attributes=sorted(texts) or None)
        self._takes_text = bool(texts)

    def predict_then_learn(self, batch: Batch) -> list[Any]:
        answers = []
        for row, label in zip(batch.rows(), as_list(batch.labels), strict=True):
            x = self._features(row)
            if not self._takes_text:
                x = {name: value for name, value in x.items() if not isinstance(value, str)}
            try:
                answers.append(self._model.predict_one(x))
                self._model.learn_one(x, label)
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                raise CommandError(f"River's {self._name} fails on this file: {error!r}") from None
        return answers

    def _features(self, row: dict[str, Any]) -> dict[str, Any]:
        """River takes no unknown values, and no numbers and text under one name."""
        x: dict[str, Any] = {}
        for name, value in row.items():
            if value is None or (isinstance(value, float) and not math.isfinite(value)):
                continue
            if name not in self._nominal and isinstance(value, str):
                value = value if (seconds := parse_time(value)) is None else float(seconds)
            if name in self._nominal or isinstance(value, str | bool):
                x[f"{name} (text)"] = str(value)
            else:
                x[name] = value
        return x
