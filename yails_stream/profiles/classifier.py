"""A River classifier on raw events, which learns each with the features that its query had."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from river import base

from yails_stream.arguments import check_whole
from yails_stream.data.values import Features, Label, check_features, check_label
from yails_stream.profiles.profiles import Profiles
from yails_stream.profiles.reading import Span, read_span, read_time
from yails_stream.rules.rule import Rule
from yails_stream.storage.model_file import Arrays, Storable, is_of_kind
from yails_stream.yails.classifier import YAILSClassifier

Content = frozenset[tuple[Any, Any]]


class ProfiledClassifier(Storable, base.Wrapper[base.Classifier], base.Classifier):
    """Observes an event when it is asked about, and keeps its features until its label comes.

    River's loops pass a copy of the event with the label, so the two are matched by content.

    Parameters
    ----------
    profiles
        Derives the features.
    classifier
        Learns from them. Only a `YAILSClassifier` can be saved with them.
    max_waiting
        How many events may wait for a label. Past that, the oldest is given up.
    label_delay
        How long after an event that is learned without a query the profiles count its label.
    """

    _file_kind = "profiled YAILS"

    def __init__(
        self,
        profiles: Profiles,
        classifier: base.Classifier,
        max_waiting: int = 100_000,
        label_delay: Span | None = None,
    ) -> None:
        self.profiles = profiles
        self.classifier = classifier
        self.max_waiting = check_whole("max_waiting", max_waiting, 1, 1 << 40)
        self.label_delay = label_delay
        if label_delay is not None:
            read_span("label_delay", label_delay)
        self._waiting: OrderedDict[Content, list[dict[Any, Any]]] = OrderedDict()
        self._n_waiting = 0
        self._last_asked: tuple[Features, Content] | None = None
        self._given_up_until = -math.inf  # the latest time of a query that no longer waits

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.classifier

    def predict_proba_one(self, x: Features, **kwargs: Any) -> Any:
        return self.classifier.predict_proba_one(self.features_one(x), **kwargs)

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        return self.classifier.predict_one(self.features_one(x), **kwargs)

    def features_one(self, x: Features) -> dict[Any, Any]:
        """Return a query's features. Asking again about the same dict does not count it again."""
        content = _content(x)
        with self.profiles.lock:
            last = self._last_asked
            if not (last and last[0] is x and last[1] == content and content in self._waiting):
                features = self.profiles.observe_one(x)
                self._waiting.setdefault(content, []).append(features)
                self._n_waiting += 1
                self._last_asked = (x, content)
                if self._n_waiting > self.max_waiting:
                    oldest = next(iter(self._waiting))
                    self._take_query(oldest)
                    self._given_up_until = self._given_up_with([oldest])
            return dict(self._waiting[content][-1])

    def learn_one(self, x: Features, y: Label, **kwargs: Any) -> None:
        content, y, delay = _content(x), check_label(y), None
        with self.profiles.lock:
            if content in self._waiting:
                features = self._take_query(content)
            elif self._time_of(content) <= self._given_up_until:
                return self.profiles.label_one(x, y)  # it may have been counted, and see itself
            else:
                features, delay = self.profiles.observe_one(x), self.label_delay
        try:  # outside the lock: a fork takes this one and the classifier's in any order
            self.classifier.learn_one(features, y, **kwargs)
        except BaseException:
            with self.profiles.lock:  # it is counted, so another try must find it
                self._waiting.setdefault(content, []).insert(0, features)
                self._n_waiting += 1
            raise
        return self.profiles.label_one(x, y, delay=delay)

    def add_rule(self, text: str, *args: Any, **options: Any) -> Rule:
        """Call the classifier's `add_rule`, unless the rule tests a column that it never sees."""
        return self._write_rule("add_rule", text, *args, **options)

    def edit_rule(self, rule_id: int, text: str, *args: Any, **options: Any) -> Rule:
        """Call the classifier's `edit_rule`, with the same check as `add_rule`."""
        return self._write_rule("edit_rule", rule_id, text, *args, **options)

    def _write_rule(self, method: str, *args: Any, **options: Any) -> Rule:
        write: Callable[..., Rule] = getattr(self.classifier, method)
        self.profiles.check_rules([write(*args, **options | {"dry_run": True})])
        return write(*args, **options)

    def _take_query(self, content: Content) -> dict[Any, Any]:
        """Return the features of the first query about an event, which then no longer waits."""
        features = self._waiting[content].pop(0)
        if not self._waiting[content]:
            del self._waiting[content]
        self._n_waiting -= 1
        return features

    def _given_up_with(self, queries: Iterable[Content]) -> float:
        """A broken clock's time is left out, or no later event would be learned without a query."""
        is_far_ahead = self.profiles._delays.is_far_ahead
        times = (time for time in map(self._time_of, queries) if not is_far_ahead(time))
        return max([self._given_up_until, *times])  # which passes over NaN after the first

    def _time_of(self, content: Content) -> float:
        name = self.profiles.time
        return read_time(name, dict(content).get(name))

    def _dump(self) -> tuple[dict[str, Any], Arrays]:
        """The file holds no queries, so to its reader those that wait are given up."""
        if not isinstance(self.classifier, YAILSClassifier):
            raise TypeError(f"a {type(self.classifier).__name__} has no file; use pickle")
        with self.profiles.lock:
            given_up_until = self._given_up_with(self._waiting)
            files = {"profiles": self.profiles.to_bytes()}
        files["classifier"] = self.classifier.to_bytes()
        delay = self.label_delay
        saved = {
            "max_waiting": self.max_waiting,
            "label_delay": delay if isinstance(delay, str | None) else read_span("", delay),
            "given_up_until": given_up_until,
        }
        return saved, {name: np.frombuffer(file, np.uint8) for name, file in files.items()}

    @classmethod
    def _restore(cls, saved: dict[str, Any], arrays: Arrays) -> Self:
        profiles = Profiles.from_bytes(arrays["profiles"].tobytes())
        classifier = YAILSClassifier.from_bytes(arrays["classifier"].tobytes())
        model = cls(profiles, classifier, saved["max_waiting"], saved["label_delay"])
        model._given_up_until = float(saved["given_up_until"])
        return model

    # Unlike the file, a pickle holds any classifier, and the queries that wait.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)


def read_model(file: bytes) -> YAILSClassifier | ProfiledClassifier:
    """Open the file of a YAILS model, with profiles or without."""
    has_profiles = is_of_kind(file, ProfiledClassifier._file_kind)
    return (ProfiledClassifier if has_profiles else YAILSClassifier).from_bytes(file)


def _content(x: Features) -> Content:
    return frozenset(check_features(x).items())
