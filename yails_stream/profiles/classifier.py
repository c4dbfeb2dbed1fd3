"""A River classifier on raw events, which learns each with the features that its query had."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from river import base

from yails_stream.arguments import check_whole
from yails_stream.data.values import Features, Label, check_features, check_label
from yails_stream.profiles.profiles import Profiles

Content = frozenset[tuple[Any, Any]]


class ProfiledClassifier(base.Wrapper[base.Classifier], base.Classifier):
    """Observes an event when it is asked about, and keeps its features until its label comes.

    River's loops pass a copy of the event with the label, so the two are matched by content.

    Parameters
    ----------
    profiles
        Derives the features.
    classifier
        Learns from them.
    max_waiting
        How many events may wait for a label. Past that, the oldest is given up.
    """

    def __init__(
        self, profiles: Profiles, classifier: base.Classifier, max_waiting: int = 100_000
    ) -> None:
        self.profiles = profiles
        self.classifier = classifier
        self.max_waiting = check_whole("max_waiting", max_waiting, 1, 1 << 40)
        self._waiting: OrderedDict[Content, list[dict[Any, Any]]] = OrderedDict()
        self._last_asked: tuple[Features, Content] | None = None
        self._has_given_up = False

    @property
    def _wrapped_model(self) -> base.Classifier:
        return self.classifier

    def predict_proba_one(self, x: Features, **kwargs: Any) -> Any:
        return self.classifier.predict_proba_one(self.features_one(x), **kwargs)

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        return self.classifier.predict_one(self.features_one(x), **kwargs)

    def features_one(self, x: Features) -> dict[Any, Any]:
        """Return a query's features. Asking again about the same dict does not count it again."""
        content, last = _content(x), self._last_asked
        if not (last and last[0] is x and last[1] == content and content in self._waiting):
            features = self.profiles.observe_one(x)
            self._waiting.setdefault(content, []).append(features)
            self._last_asked = (x, content)
            if len(self._waiting) > self.max_waiting:
                self._waiting.popitem(last=False)
                self._has_given_up = True
        return dict(self._waiting[content][-1])

    def learn_one(self, x: Features, y: Label, **kwargs: Any) -> None:
        content, y = _content(x), check_label(y)
        if queries := self._waiting.get(content):
            self.classifier.learn_one(queries[0], y, **kwargs)
            del queries[0]
            if not queries:
                del self._waiting[content]
        elif not self._has_given_up:  # or else it may have been counted, and would see itself
            self.classifier.learn_one(self.profiles.observe_one(x), y, **kwargs)
        self.profiles.label_one(x, y)


def _content(x: Features) -> Content:
    return frozenset(check_features(x).items())
