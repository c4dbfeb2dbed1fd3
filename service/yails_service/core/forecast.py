"""Checks that depend on the model: the memory that a write will take, and the features' units."""

from collections.abc import Mapping, Sequence
from typing import Any

from yails_service.core.state import State
from yails_service.core.validation import PRICED_FEATURES, check_events, refusal
from yails_service.errors import DamagedError, InvalidError
from yails_service.schemas.values import Features, Label
from yails_service.store.log import check_distinct
from yails_stream import MAX_FEATURES, InputError, YAILSClassifier
from yails_stream.data.values import MOMENT, check_date, unit_of
from yails_stream.yails.columns import DENSE

# A rare name takes no column, so rows of a given width can keep only so many in use.
COLUMNS_PER_VALUE = round(2 / DENSE)


class Forecast:
    """The features and classes that a model will have once the accepted writes are learned."""

    def __init__(self, name: str, state: State, max_bytes: int):
        model, self._profiling = state.model, state.profiling
        self._name, self._model, self._max_bytes = name, model, max_bytes
        self._classes = set(model.classes)
        self._held: dict[Any, Any] = {label: label for label in model.classes}
        self._names: set[str] = set()
        self._settled: set[str] = set()  # those that have had a value, which gave them their unit
        self._dated: set[str] = set()
        self._room = 0, 0  # features and classes that are known to fit
        self._read_features()
        self._widest = len(self._names)

    def admit(self, items: Sequence[Mapping[str, Any]], first_position: int | None = None) -> None:
        """Each item is an event, a query that will be learned, or a late label."""
        if self._profiling.profiles:
            items = [self._with_derived(item, first_position, n) for n, item in enumerate(items)]
        check_events(items, first_position)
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

    def check_labels(self, items: Sequence[Mapping[str, Any]], is_batch: bool) -> None:
        """The store does not know the labels that only experts' rules have."""
        for position, item in enumerate(items):
            try:
                check_distinct(item["label"], self._held)
            except InvalidError as error:
                error.position = position if is_batch else None
                raise

    def _with_derived(
        self, item: Mapping[str, Any], first_position: int | None, offset: int
    ) -> Mapping[str, Any]:
        try:
            if "features" in item:
                return {**item, "features": self._profiling.outline(item["features"])}
        except InputError as error:
            position = None if first_position is None else first_position + offset
            raise refusal(error, position) from None
        return item

    def _grow(self, features: Features, label: Label | None, position: int | None) -> None:
        if self.is_behind and len(self._names) < MAX_FEATURES:
            self._read_features()
        unsettled = set(features) - self._settled
        n_names = len(self._names) + len(unsettled - self._names)
        widest = max(self._widest, len(features))
        n_features = min(n_names, widest * COLUMNS_PER_VALUE, MAX_FEATURES)
        is_new_class = label is not None and label not in self._classes
        self._price(n_features, len(self._classes) + is_new_class, position)

        self._widest = widest
        if label is not None:
            self._classes.add(label)
        if len(self._names) < MAX_FEATURES:  # sparse rows may bring new names for ever
            self._names |= unsettled
            for name in unsettled:
                if features[name] is not None:
                    self._settled.add(name)
                    if unit_of(features[name]) == MOMENT and name not in self._declared:
                        self._dated.add(name)

    def _price(self, n_features: int, n_classes: int, position: int | None) -> None:
        if n_features <= self._room[0] and n_classes <= self._room[1]:
            return
        # Pricing takes a while, so twice the size is tried first.
        ample = min(2 * n_features, MAX_FEATURES), 2 * max(n_classes, 1)
        for size in ample, (n_features, max(n_classes, 2)):
            needed = self._model.memory_needed(*size)
            if needed <= self._max_bytes:
                self._room = size
                return
        raise InvalidError(
            f"with {n_features} features and {n_classes} classes, model {self._name!r} would need "
            f"{needed} bytes and the limit is {self._max_bytes}; "
            "send fewer features, or use a lower window or max_rules",
            field="features" if n_features > self._room[0] else "label",
            position=position,
        )

    def _read_features(self) -> None:
        model = self._model
        params = model.params
        self.is_behind = False  # set when another replica's writes may have brought features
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


def check_replay(
    name: str, model: YAILSClassifier, records: Sequence[Mapping[str, Any]], max_bytes: int
) -> None:
    """A log of format 1 was not priced. One of its events could take the whole process down."""
    learned = (record for record in records if "label" in record and record.get("weight") != 0)
    width = max((len(record["features"]) for record in learned), default=0)
    if width > PRICED_FEATURES and (needed := model.memory_needed(width, 2)) > max_bytes:
        cause = f"an event of {width} features needs {needed} bytes, past YAILS_MAX_MODEL_BYTES"
        raise DamagedError(name, cause)
