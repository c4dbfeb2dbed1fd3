"""Tell whether a model will take an example, while earlier ones still wait to be learned."""

from __future__ import annotations

from typing import Any

from yails_stream.data.values import MAX_FEATURES, MOMENT, Features, Label, Value, plain
from yails_stream.data.vocabulary import FLAGS, Vocabulary
from yails_stream.errors import InputError
from yails_stream.yails import exact_form
from yails_stream.yails.columns import DENSE
from yails_stream.yails.engine import Engine

# A rare name takes no column, so rows of a given width can keep only so many in use.
COLUMNS_PER_VALUE = round(2 / DENSE)


class Screen:
    """For whoever queues examples, and must refuse a bad one before the model meets it.

    `check_example` refuses what no model takes. This refuses what depends on the examples before:
    a value that its feature would misread, and growth past `max_bytes`. The model may go on
    learning. After any other change to it, make a new screen.
    """

    def __init__(self, engine: Engine, max_bytes: int) -> None:
        self._engine, self._max_bytes = engine, max_bytes
        self._coming = Vocabulary()  # the features as the admitted examples will leave them
        for name in engine.schema.vocabulary.names:
            self._coming.add(name)
        self._takes_anything: set[Any] = set()
        self._revision = -1  # of the model's features, when those were found
        self._booleans: set[Any] = set()
        self._classes = set(engine.classes)
        self._widest = engine.state.n_columns
        self._room = 0, 0  # features and classes that are known to fit

    def admit(self, x: Features, y: Label = None) -> None:
        """Count on a flat example's being learned next, or raise an `InputError`.

        Without a label, it is a query that will be learned once that comes.
        """
        schema = self._engine.schema
        if self._revision != schema.revision:  # it may have learned what was not admitted here
            self._revision, self._takes_anything = schema.revision, {*schema.exact, *schema.banned}
        if len(x) > self._widest or (y is not None and y not in self._classes):
            self._grow(x, y)
        if not self._takes_anything.issuperset(x):
            if not self._coming.columns.keys() >= (names := x.keys() - self._takes_anything):
                self._grow(x, y)
            for name in names:
                value = x[name]  # a letter starts most categories, and no number or date
                if not (type(value) is str and value[:1].isalpha()):
                    self._read(name, value)

    def _read(self, name: Any, given: object) -> None:
        vocabulary, value = self._engine.schema.vocabulary, plain(name, given)
        column = vocabulary.columns.get(name)
        if column is None or not vocabulary.units[column]:
            vocabulary, column = self._coming, self._coming.columns.get(name)
            if column is None:
                return
            if not self._is_boolean(name, value):
                vocabulary.observe(column, value)
        if vocabulary.units[column] == MOMENT:
            vocabulary.check({name: value})
        elif vocabulary.units[column]:
            self._takes_anything.add(name)

    def _is_boolean(self, name: Any, value: Value) -> bool:
        """On a feature that has held True or False, 1 and 0 are no numbers."""
        if isinstance(value, bool):
            self._booleans.add(name)
        elif value not in FLAGS:
            return False
        with self._engine.lock:
            return name in self._booleans or exact_form.is_boolean(self._engine, name, value)

    def _grow(self, x: Features, y: Label) -> None:
        widest = max(self._widest, len(x))
        coming = self._coming.columns
        new = [name for name in x if name not in coming]
        n_names = len(coming) + len(new)
        classes = self._classes if y is None or y in self._classes else self._classes | {y}
        self._price(min(n_names, widest * COLUMNS_PER_VALUE, MAX_FEATURES), len(classes))
        self._widest, self._classes = widest, classes
        for name in new[: max(MAX_FEATURES - len(coming), 0)]:  # sparse rows bring them for ever
            self._coming.add(name)

    def _price(self, n_features: int, n_classes: int) -> None:
        if n_features <= self._room[0] and n_classes <= self._room[1]:
            return
        # Pricing takes a while, so twice the size is tried first.
        ample = min(2 * n_features, MAX_FEATURES), 2 * max(n_classes, 1)
        for size in ample, (n_features, max(n_classes, 2)):
            if (needed := self._engine.bytes_needed(*size)) <= self._max_bytes:
                self._room = size
                return
        raise InputError(
            "features" if n_features > self._room[0] else "label",
            f"would take the model to {n_features} features and {n_classes} classes, which need "
            f"{needed} bytes, and the limit is {self._max_bytes}; "
            "send fewer features, or use a lower window or max_rules",
        )
