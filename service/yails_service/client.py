"""A River classifier whose model lives in a running service."""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any, Self
from urllib.parse import urlencode
from uuid import uuid4

from river import base

from yails_service.connection import Connection, RemoteError
from yails_service.schemas.traffic import Prediction
from yails_service.schemas.values import label_text
from yails_stream import Reason, RuleSet
from yails_stream.data.values import Moment, as_category, check_features, check_label, check_weight

__all__ = ["RemoteClassifier", "RemoteError"]


class RemoteClassifier(base.Classifier):
    """Learns and predicts over HTTP, so River's evaluation loop runs against a live service.

    Every event gets an id, so a call that is repeated after a restart is not learned twice.
    Clones and copies talk to the same remote model. Threads and forks may share one.

    Parameters
    ----------
    url
        The service, such as `http://127.0.0.1:8000`.
    model
        The name of a model there. `create` makes one.
    api_key
        By default, `YAILS_API_KEY` is read.
    retry_seconds
        How long a call is repeated while the service is busy or cannot be reached.
    profiles
        The model's option `profiles`, which `create` sets. With it, this works as a
        `ProfiledClassifier` does: a query is counted and kept, and its label finds it by content.
    """

    def __init__(
        self,
        url: str,
        model: str = "default",
        api_key: str | None = None,
        retry_seconds: float = 30.0,
        profiles: dict[str, Any] | None = None,
    ):
        self.url = url
        self.model = model
        self.api_key = api_key
        self.retry_seconds = retry_seconds
        self.profiles = profiles
        self._seq = 0
        # Not made on first use: `cached_property` takes a lock, which a fork could inherit held.
        self._connection = Connection(url, model, api_key, retry_seconds)

    @property
    def _multiclass(self) -> bool:
        return True

    def create(self, **params: Any) -> Self:
        """Make the remote model with these arguments of `YAILSClassifier`, unless it has them."""
        options = {"profiles": self.profiles} if self.profiles else {}
        self._connection.call("PUT", body={"params": params, **options})
        return self

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change parameters of the remote model, such as `costs`."""
        self._write("PATCH", "", {"params": new_attrs})

    def learn_one(self, x: dict[Any, Any], y: Any, *, w: float = 1.0) -> None:
        event = {
            "features": _features(x),
            "label": check_label(y),
            "weight": check_weight(w),
            "id": uuid4().hex,
        }
        if not (self.profiles and self._label_query(event)):
            self._write("POST", "/learn", event)

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        return self._predict(x)["label"]

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        return {item["label"]: item["probability"] for item in self._predict(x)["probabilities"]}

    def reasons_one(self, x: dict[Any, Any], n: int = 3, label: Any = None) -> list[Reason]:
        """Return the `n` strongest reasons: for a label, or the rare class, or the answer."""
        target = None if label is None else check_label(label)
        return [Reason(**each) for each in self._predict(x, reasons=n, target=target)["reasons"]]

    def freeze(
        self, max_rules: int | None = None, monotone: dict[Any, int] | None = None
    ) -> RuleSet:
        """Return the remote model's rules, as `YAILSClassifier.freeze` does."""
        signs = None if monotone is None else json.dumps(monotone)
        saved = self._get("/export", max_rules=max_rules, monotone=signs)
        return RuleSet.from_json(json.dumps(saved))

    def release(
        self,
        rules: RuleSet | None = None,
        *,
        max_rules: int | None = None,
        monotone: dict[Any, int] | None = None,
        note: str | None = None,
        author: str | None = None,
    ) -> int:
        """Keep these rules, or else the frozen model, as a release. Return its id.

        If a reply is lost and the call is repeated, there may be two equal releases.
        """
        draft = {"max_rules": max_rules, "monotone": monotone, "note": note, "author": author}
        draft["rules"] = None if rules is None else rules.to_json()
        return int(self._write("POST", "/releases", draft)["id"])

    def releases(self) -> list[dict[str, Any]]:
        """Return each release with its rules and its metrics, newest first."""
        return list(self._get("/releases")["releases"])

    def serve(self, release: int | None) -> None:
        """Let a release answer, or with None the live model."""
        self._write("PATCH", "", {"serve": release})

    def decisions(
        self, status: str | None = None, label: Any = None, page_size: int = 100
    ) -> Iterator[dict[str, Any]]:
        """Yield the stored queries with this status that were given this label, likeliest first."""
        options = {"status": status, "label": None if label is None else label_text(label)}
        page = self._get("/decisions", limit=page_size, **options)
        yield from page["decisions"]
        while page["next"]:
            page = self._get("/decisions", limit=page_size, before=page["next"], **options)
            yield from page["decisions"]

    def ask(self, x: dict[Any, Any], id: str | int, reasons: int | None = 3) -> Prediction:
        """Answer a query, and keep it as a decision that waits for its label."""
        return self._predict(x, id=id, reasons=reasons)

    def label(self, id: str | int, y: Any, *, correct: bool = False) -> None:
        """Give the label of the query that had this id. With `correct`, replace an earlier one."""
        self._write("POST", "/label", {"id": id, "label": check_label(y), "correct": correct})

    def traffic(self, costs: dict[Any, float] | None = None) -> dict[str, Any]:
        """Return the latest queries' shares and drift, and with `costs` what those would flag."""
        spelt = None if costs is None else json.dumps({label_text(k): v for k, v in costs.items()})
        return dict(self._get("/traffic", costs=spelt))

    def _label_query(self, event: dict[str, Any]) -> bool:
        """Return whether a query had this event's features."""
        if event["weight"] != 1:
            raise ValueError("with profiles an event is a query's late label, which has no weight")
        try:
            self.label(_content_id(event["features"]), event["label"], correct=True)
        except RemoteError as error:
            if (error.status, error.field) != (404, "id"):
                raise
            return False
        return True

    def _write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        before, reply = self._seq, self._connection.call(method, path, body)
        self._note(before, reply["seq"])
        return reply

    def _get(self, path: str, **options: Any) -> Any:
        query = {name: value for name, value in options.items() if value is not None}
        return self._read(
            lambda seq: self._connection.call("GET", f"{path}?{urlencode(query | seq)}")
        )

    def _predict(self, x: dict[Any, Any], **options: Any) -> Prediction:
        query = {"features": _features(x), **options}
        if self.profiles:
            query.setdefault("id", _content_id(query["features"]))
        prediction: Prediction = self._read(
            lambda seq: self._connection.call("POST", "/predict", query | seq)
        )
        return prediction

    def _read(self, call: Callable[[dict[str, Any]], Any]) -> Any:
        # With `min_seq`, any replica answers from a model that holds this client's events.
        try:
            return call({"min_seq": self._seq})
        except RemoteError as error:
            if (error.status, error.field) != (409, "min_seq"):
                raise
            self._seq = 0  # the log is shorter than it was, so the model was made again
            return self._read(call)

    def _note(self, before: int, seq: int) -> None:
        """Another thread may have got further. A write that goes back is to a model made again."""
        if seq > self._seq or seq < before:
            self._seq = seq

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_connection"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"profiles": None, **state})
        self._connection = Connection(self.url, self.model, self.api_key, self.retry_seconds)

    def __repr__(self) -> str:  # River's would print the key
        return f"RemoteClassifier({self.url!r}, model={self.model!r})"


def _features(x: dict[Any, Any]) -> dict[str, Any]:
    """As the library reads them: NaN is null. A date goes as text, so that it stays a date."""
    return {
        str(name): as_category(value) if isinstance(value, Moment) else value
        for name, value in check_features(x).items()
    }


def _content_id(features: dict[str, Any]) -> str:
    return hashlib.blake2b(
        json.dumps(features, sort_keys=True).encode(), digest_size=16
    ).hexdigest()
