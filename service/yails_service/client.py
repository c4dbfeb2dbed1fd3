"""A River classifier whose model lives in a running service."""

from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
from river import base

from yails_service.connection import Connection, RemoteError
from yails_service.schemas.traffic import Prediction
from yails_stream import check_features

__all__ = ["RemoteClassifier", "RemoteError"]


class RemoteClassifier(base.Classifier):
    """Learns and predicts over HTTP, so River's evaluation loop runs against a live service.

    Every event gets an id, so a call that is repeated after a restart is not learned twice.
    Clones and copies talk to the same remote model.

    Parameters
    ----------
    url
        The service, such as `http://127.0.0.1:8000`.
    model
        The name of a model that exists there.
    api_key
        By default, `YAILS_API_KEY` is read.
    retry_seconds
        How long a call is repeated while the service is busy or cannot be reached.
    """

    def __init__(
        self,
        url: str,
        model: str = "default",
        api_key: str | None = None,
        retry_seconds: float = 30.0,
    ):
        self.url = url
        self.model = model
        self.api_key = api_key
        self.retry_seconds = retry_seconds
        self._seq = 0

    @property
    def _multiclass(self) -> bool:
        return True

    @cached_property
    def _connection(self) -> Connection:
        return Connection(self.url, self.model, self.api_key, self.retry_seconds)

    def learn_one(self, x: dict[Any, Any], y: Any, *, w: float = 1.0) -> None:
        label = y.item() if isinstance(y, np.generic) else y
        event = {
            "features": _features(x),
            "label": label,
            "weight": float(w),
            "id": uuid4().hex,
        }
        self._seq = self._connection.call("POST", "/learn", event)["seq"]

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        return self._predict(x)["label"]

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        return {item["label"]: item["probability"] for item in self._predict(x)["probabilities"]}

    def _predict(self, x: dict[Any, Any]) -> Prediction:
        # With `min_seq`, any replica answers from a model that holds this client's events.
        query = {"features": _features(x), "min_seq": self._seq}
        prediction: Prediction = self._connection.call("POST", "/predict", query)
        return prediction

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_connection"}

    def __repr__(self) -> str:  # River's would print the key
        return f"RemoteClassifier({self.url!r}, model={self.model!r})"


def _features(x: dict[Any, Any]) -> dict[str, Any]:
    """As the library reads them: a date is a number of seconds, NaN is null."""
    return {str(name): value for name, value in check_features(x).items()}
