"""Checks that depend on the model: the memory that a write will take, and the features' units."""

from collections.abc import Mapping, Sequence
from typing import Any

from yails_service.core.validation import refusal
from yails_service.errors import InvalidError
from yails_service.schemas.values import Features, Label
from yails_stream import InputError, YAILSClassifier
from yails_stream.data.values import check_date, unit_of


class Forecast:
    """The features and classes that a model will have once the accepted writes are learned."""

    def __init__(self, name: str, model: YAILSClassifier, max_bytes: int):
        self._name, self._model, self._max_bytes = name, model, max_bytes
        self._classes = set(model.classes)
        self._names: set[str] = set()
        self._settled: set[str] = set()  # those that have had a value, which gave them their unit
        self._dated: set[str] = set()
        self._read_features()

    def admit(self, items: Sequence[Mapping[str, Any]], first_position: int | None = None) -> None:
        """Each item is an event, a query that will be learned, or a late label."""
        is_settled, classes = self._settled.issuperset, self._classes
        for offset, item in enumerate(items):
            features, label = item.get("features", ()), item.get("label")
            is_plain = is_settled(features) and (label is None or label in classes)
            if (is_plain and not self._dated) or item.get("weight") == 0:
                continue
            position = None if first_position is None else first_position + offset
            try:
                if not is_plain:
                    self._grow(features or {}, label, position)
                for name in self._dated.intersection(features):
                    check_date(name, features[name])
            except InputError as error:
                raise refusal(error, position) from None

    def _grow(self, features: Features, label: Label | None, position: int | None) -> None:
        model = self._model
        unsettled = set(features) - self._settled
        if any(map(model.knows_feature, unsettled - self._names)):
            self._read_features()  # another replica's writes have brought some
            unsettled = unsettled - self._settled
        new = unsettled - self._names
        n_features = len(self._names) + len(new)
        is_new_class = label is not None and label not in self._classes
        if new or is_new_class:
            n_classes = len(self._classes) + is_new_class
            needed = model.memory_needed(n_features, max(n_classes, 2))
            if needed > self._max_bytes:
                raise InvalidError(
                    f"with {n_features} features and {n_classes} classes, model {self._name!r} "
                    f"would need {needed} bytes and the limit is {self._max_bytes}; "
                    "send fewer features, or use a lower window or max_rules",
                    field="features" if new else "label",
                    position=position,
                )
        self._names |= new
        if label is not None:
            self._classes.add(label)
        for name in unsettled:
            if features[name] is not None:
                self._settled.add(name)
                if unit_of(features[name]) == "moment" and name not in self._declared:
                    self._dated.add(name)

    def _read_features(self) -> None:
        model = self._model
        params = model.params
        self._declared = {
            *(params["nominal_attributes"] or ()),
            *(params["text_attributes"] or ()),
        }
        self._settled.update(model.banned_features)
        for feature in model.features:
            self._names.add(feature.name)
            if feature.kind != "unknown":
                self._settled.add(feature.name)
                self._dated.discard(feature.name)
            if feature.unit == "moment":
                self._dated.add(feature.name)
