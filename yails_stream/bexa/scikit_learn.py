"""What scikit-learn's pipelines and model selection ask of a classifier, without importing it."""

from __future__ import annotations

import abc
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.frames import Frame, Series, Table, label_array
from yails_stream.data.values import Label


class ScikitLearnMethods(abc.ABC):
    """Answers are NumPy arrays, and probabilities follow `classes_`, which is sorted."""

    @property
    @abc.abstractmethod
    def params(self) -> dict[str, Any]: ...

    @property
    @abc.abstractmethod
    def classes(self) -> list[Label]: ...

    @abc.abstractmethod
    def _probabilities(self, X: Frame) -> tuple[Table, NDArray[np.float64]]:
        """Return the table, and each row's probabilities in the order of `classes`."""

    @property
    def classes_(self) -> NDArray[Any]:
        if not self.classes:
            raise AttributeError("there are no classes_ before a fit")
        return label_array(self.classes)[self._sorted()]

    def predict(self, X: Frame) -> NDArray[Any]:
        _, probabilities = self._fitted_probabilities(X)
        labels: NDArray[Any] = label_array(self.classes)[probabilities.argmax(axis=1)]
        return labels

    def predict_proba(self, X: Frame) -> NDArray[np.float64]:
        return self._fitted_probabilities(X)[1][:, self._sorted()]

    def score(self, X: Frame, y: Series, sample_weight: Series | None = None) -> float:
        """Return the accuracy."""
        table, probabilities = self._fitted_probabilities(X)
        names, labels = table.read_labels(y)
        positions = {label: position for position, label in enumerate(self.classes)}
        truths = np.array([positions.get(name, -1) for name in names])[labels]
        right = probabilities.argmax(axis=1) == truths
        return float(np.average(right, weights=table.read_weights(sample_weight)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.params

    def set_params(self, **params: Any) -> Self:
        """Change parameters for the next fit: all of them, or none if one is bad."""
        if unknown := params.keys() - self.params.keys():
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(self.params)}")
        vars(self).update(type(self)(**self.params | params).params)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.params)

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.classes)

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(),
            input_tags=utils.InputTags(sparse=True, categorical=True, string=True, allow_nan=True),
        )

    def _fitted_probabilities(self, X: Frame) -> tuple[Table, NDArray[np.float64]]:
        if not self.classes:
            raise ValueError("the model has not been fitted")
        return self._probabilities(X)

    def _sorted(self) -> list[int]:
        classes = self.classes
        try:
            return sorted(range(len(classes)), key=classes.__getitem__)
        except TypeError:  # text beside numbers
            return list(range(len(classes)))
