"""River's models, with their own defaults, for `evaluate --compare`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from river import forest, tree

from yails_service.cli.commands.prequential import Prediction, Row
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch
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
        self._classes: dict[Any, None] = {}

    @property
    def classes(self) -> list[Any]:
        return list(self._classes)

    def answer(self, x: Row) -> Prediction:
        found = self._call(self._model.predict_proba_one, x)
        if not found:
            return Prediction(None, [])
        probabilities = [found.get(label, 0.0) for label in self._classes]
        return Prediction(max(found, key=found.get), probabilities)

    def learn(self, x: Row, y: Any, w: Any) -> None:
        """Not all of River's models take weights, so none is given any."""
        self._classes[y] = None
        self._call(self._model.learn_one, x, y)

    def _call(self, method: Callable[..., Any], row: Row, *label: Any) -> Any:
        x = self._features(row)
        if not self._takes_text:
            x = {name: value for name, value in x.items() if not isinstance(value, str)}
        try:
            return method(x, *label)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise CommandError(f"River's {self._name} fails on this file: {error!r}") from None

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
