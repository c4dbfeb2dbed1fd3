"""The online learners, each taking the stream's own dicts. The peers' settings are fixed."""

from collections import Counter
from typing import Any

from river import linear_model, optim, preprocessing

from benchmarks.datasets import FieldStream, Row
from yails_stream import YAILSClassifier
from yails_stream.data.text import words


def yails(stream: FieldStream, **params: Any) -> YAILSClassifier:
    return YAILSClassifier(text_attributes=stream.text or None, **params)


class Logistic:
    """River's logistic or softmax regression on one-hot categories, scaled numbers and words.

    It encodes rows itself, which is several times quicker than a River pipeline that does.
    """

    def __init__(self, stream: FieldStream) -> None:
        self._text = stream.text
        self._classes = sorted(set(stream.labels))
        self._is_binary = len(self._classes) == 2
        new = linear_model.LogisticRegression if self._is_binary else linear_model.SoftmaxRegression
        self._model = new(optimizer=optim.AdaGrad(0.15))
        self._scaler = preprocessing.StandardScaler()

    @property
    def memory_used(self) -> int:
        return int(self._model._raw_memory_usage)

    def predict_proba_one(self, x: Row) -> dict[str, float]:
        found = self._model.predict_proba_one(self._encode(x, learning=False))
        if self._is_binary:
            return {self._classes[0]: found[False], self._classes[1]: found[True]}
        return dict(found)

    def predict_one(self, x: Row) -> str | None:
        found = self.predict_proba_one(x)
        return max(found, key=found.__getitem__, default=None)

    def learn_one(self, x: Row, y: str) -> None:
        target = y == self._classes[1] if self._is_binary else y
        self._model.learn_one(self._encode(x, learning=True), target)

    def _encode(self, x: Row, *, learning: bool) -> dict[str, float]:
        encoded: dict[str, float] = {}
        numbers = {}
        for name, value in x.items():
            if isinstance(value, float):
                numbers[name] = value
            elif name in self._text:
                encoded |= Counter(words(value or ""))
            elif value is not None:
                encoded[f"{name}={value}"] = 1.0
        if numbers and learning:
            self._scaler.learn_one(numbers)
        return encoded | self._scaler.transform_one(numbers) if numbers else encoded


class VowpalWabbit:
    """Logistic regression on pairs of features for two classes, and one-against-all for more."""

    def __init__(self, stream: FieldStream) -> None:
        from vowpalwabbit import Workspace

        self._classes = sorted(set(stream.labels))
        self._is_binary = len(self._classes) == 2
        if self._is_binary:
            options = "--loss_function logistic --link logistic -q ff -l 0.2"
        else:
            options = f"--oaa {len(self._classes)} -l 2"
        self._model = Workspace(f"-b 22 {options} --quiet")
        targets = (-1, 1) if self._is_binary else range(1, len(self._classes) + 1)
        self._targets = dict(zip(self._classes, targets, strict=True))
        self._text = stream.text
        self._names = {name: f"c{position}" for position, name in enumerate(stream.features)}

    @property
    def memory_used(self) -> int:
        return int(4 * self._model.num_weights() * self._model.get_stride())

    def predict_proba_one(self, x: Row) -> dict[str, float]:
        """One-against-all gives no probabilities."""
        if not self._is_binary:
            return {}
        chance = self._model.predict(self._encode(x))
        return {self._classes[0]: 1 - chance, self._classes[1]: chance}

    def predict_one(self, x: Row) -> str:
        answer = self._model.predict(self._encode(x))
        return str(self._classes[answer > 0.5 if self._is_binary else answer - 1])

    def learn_one(self, x: Row, y: str) -> None:
        self._model.learn(f"{self._targets[y]} {self._encode(x)}")

    def _encode(self, x: Row) -> str:
        parts = ["|f"]
        for name, value in x.items():
            if isinstance(value, float):
                parts.append(f"{self._names[name]}:{value}")
            elif name in self._text:
                parts += words(value or "")
            elif value is not None:
                spelled = value.replace(" ", "_").replace(":", "_").replace("|", "_")
                parts.append(f"{self._names[name]}={spelled}")
        return " ".join(parts)
