"""The River estimator."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from river import base

from yails_stream.bexa import BEXAClassifier
from yails_stream.data.frames import Frame, Series, Table
from yails_stream.data.values import Features, Label, check_weight
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.rules import tables
from yails_stream.rules.rule import Explanation, Rule
from yails_stream.storage.model_file import Arrays, Storable
from yails_stream.yails import learning, parameters, predicting, seeding, storing
from yails_stream.yails.engine import Engine, memory_needed
from yails_stream.yails.kernels.entries import calls
from yails_stream.yails.kernels.state import LABEL, LEADER, NONE, PROBABILITIES
from yails_stream.yails.reading import SOURCES, Answer, Feature, Reader, Score


class YAILSClassifier(Storable, base.Classifier):
    """An online classifier whose model is a short list of rules.

    Rules are learned one example at a time, and may overlap. A few of them, the foreground, answer
    whenever they reliably can. The redundant rest, the background, step in when they cannot, and a
    background rule that was needed is promoted. Calls from several threads are safe.

    Parameters
    ----------
    nominal_attributes
        Features whose numbers are codes, not quantities. Text and booleans are nominal anyway.
    redundancy
        `"dynamic"` asks the foreground and then the background, `"static"` only the foreground,
        and `"full"` all rules at once.
    promote_on
        `"label"` promotes once the label shows that the background was needed and right.
        `"predict"` promotes as the query is answered, so predicting changes the model.
    combination
        `"vote"` lets all matching rules vote with learned weights. With `"best"`, the highest
        opinion value decides.
    quality
        How rules are judged: by the `"m-estimate"` of consistency, or by the `"paper"`'s formula.
    search
        `"sampled"` searches after a surprise, on a random part of the features and the window.
        `"full"` adapts every rule that an example contradicts, on all features and examples.
    min_utility
        The share of its examples that a foreground rule must be its class's only one to cover.
    min_reliability
        How often a foreground rule must have been right lately to answer without a vote. At 0,
        every rule is a candidate for the foreground, and its size has no bound.
    match_threshold
        The matching score below which a rule has no opinion.
    unknown_threshold
        In learning, a condition on an unknown value holds if it is at least this likely.
    window
        How many of the latest examples are remembered.
    max_rules
        The most rules in both tiers together.
    max_conditions
        The most conditions in a rule. An interval counts as one.
    seed
        The same seed and the same examples give the same model.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> evaluate.progressive_val_score(datasets.Phishing(), YAILSClassifier(), metrics.Accuracy())
    Accuracy: 9...%

    References
    ----------
    [^1]: Torgo, L. Controlled Redundancy in Incremental Rule Learning. ECML 1993.

    """

    _file_kind = "YAILS"

    def __init__(
        self,
        nominal_attributes: Iterable[Any] | None = None,
        redundancy: Literal["dynamic", "static", "full"] = "dynamic",
        promote_on: Literal["label", "predict"] = "label",
        combination: Literal["vote", "best"] = "vote",
        quality: Literal["m-estimate", "paper"] = "m-estimate",
        search: Literal["sampled", "full"] = "sampled",
        min_utility: float = 0.03,
        min_reliability: float = 0.9,
        match_threshold: float = 0.5,
        unknown_threshold: float = 0.5,
        window: int = 1024,
        max_rules: int = 1024,
        max_conditions: int = 4,
        seed: int = 0,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        params = parameters.checked(given)
        vars(self).update(copy.deepcopy(params))  # River reads parameters from attributes
        self._queries_promote = promote_on == "predict" and redundancy == "dynamic"
        self._engine = Engine(params)
        self._reader = Reader(self._engine)

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return a model with the settings published in 1993."""
        return cls(**{**parameters.PAPER, **overrides})

    # One example at a time

    def learn_one(self, x: Features, y: Label, *, w: float = 1.0) -> None:
        """Learn an example. One whose weight is 0 is checked and ignored."""
        weight = check_weight(w)
        with self._engine.lock:
            learning.learn_one(self._engine, x, y, weight)

    def predict_one(self, x: Features, **kwargs: Any) -> Label | None:
        """Return the likeliest label, or None before anything has been learned."""
        engine = self._engine
        with engine.lock:
            row = engine.vocabulary.encode(x)
            label = calls.predict_one(
                engine.state.address, engine.work.address, row, LABEL, self._queries_promote
            )
            return None if label == NONE else engine.classes[label]

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Label, float]:
        """Return the probability of every label learned so far."""
        with self._engine.lock:
            self._ask(x, PROBABILITIES, self._queries_promote)
            return self._reader.probabilities()

    def predict_then_learn_one(self, x: Features, y: Label, *, w: float = 1.0) -> Score:
        """Learn an example, and return how the model had answered it. No query is promoted on."""
        weight, work = check_weight(w), self._engine.work
        with self._engine.lock:
            label = learning.learn_one(self._engine, x, y, weight)
            return Score(self._reader.label(label), SOURCES[work.source], work.true_probability)

    def answer_one(self, x: Features) -> Answer:
        """Return the label, probabilities, source and rule. This never changes the model."""
        with self._engine.lock:
            return self._reader.answer(self._ask(x))

    def explain_one(self, x: Features) -> Explanation:
        """Return the answer with each rule's part in it. This never changes the model."""
        with self._engine.lock:
            return self._reader.explanation(x, self._ask(x))

    def debug_one(self, x: Features) -> str:
        """Return `explain_one` as text."""
        return str(self.explain_one(x))

    def promote(self, rule_id: int) -> bool:
        """Move a background rule to the foreground. Return False if there is no such rule."""
        state = self._engine.state
        with self._engine.lock:
            slots = np.flatnonzero((state.rule_id == rule_id) & (state.n_conditions > 0)).tolist()
            return any(
                calls.promote(state.address, self._engine.work.address, slot) for slot in slots
            )

    # Batches: pandas, polars or pyarrow

    def learn_many(self, X: Frame, y: Series, *, w: Series | float | None = None) -> None:
        """Learn every row as `learn_one` would, or none if one is bad."""
        table = self._table(X)
        names, labels = table.read_labels(y)
        weights = table.read_weights(w)
        with self._engine.lock:
            learning.learn_table(self._engine, table, names, labels, weights, promote=False)

    def predict_then_learn_many(self, X: Frame, y: Series) -> Series:
        """Predict each row and then learn it. A row whose label is null is only predicted."""
        table, engine = self._table(X), self._engine
        names, labels = table.read_labels(y, optional=True)
        with engine.lock:
            table.check_classes([*engine.classes, *names])
            answers = learning.learn_table(
                engine, table, names, labels, table.read_weights(None), self._queries_promote
            )
            return table.label_series(engine.classes, answers)

    def predict_many(self, X: Frame) -> Series:
        """Return one label per row."""
        table, engine = self._table(X), self._engine
        with engine.lock:
            answers, _ = predicting.predict_table(
                engine, table, promote=self._queries_promote, detailed=False
            )
            return table.label_series(engine.classes, answers)

    def predict_proba_many(self, X: Frame) -> Frame:
        """Return one column of probabilities per label."""
        table, engine = self._table(X), self._engine
        with engine.lock:
            _, found = predicting.predict_table(
                engine, table, promote=self._queries_promote, detailed=True
            )
            return table.probability_frame(engine.classes, found)

    # BEXA

    def warm_start(self, X: Frame, y: Series) -> None:
        """Learn past data, and make BEXA's rules for it the foreground."""
        params = self._engine.params
        bexa = BEXAClassifier(
            nominal_attributes=params["nominal_attributes"],
            max_conditions=params["max_conditions"],
            post_prune=False,  # it would leave the commonest class without a rule
        ).fit(X, y)
        self.learn_many(X, y)
        with self._engine.lock:
            seeding.replace_foreground(self._engine, bexa.rules)

    def distill(self) -> BEXAClassifier:
        """Return the smallest good rule set for the window. Other calls go on while it is found."""
        engine, nominal = self._engine, self._engine.params["nominal_attributes"]
        with engine.lock:
            vocabulary = Vocabulary.from_json(
                engine.vocabulary.to_json(engine.held_categories()), nominal
            )
            window, classes = engine.window.T.copy(), list(engine.classes)
            labels = engine.state.labels[: window.shape[1]].copy()
        return BEXAClassifier(nominal_attributes=nominal).fit_cells(
            vocabulary, window, labels, classes
        )

    # What the model knows

    @property
    def foreground(self) -> list[Rule]:
        """The rules that answer first, best first."""
        with self._engine.lock:
            return self._reader.tier(foreground=True)

    @property
    def background(self) -> list[Rule]:
        """The redundant rules, best first."""
        with self._engine.lock:
            return self._reader.tier(foreground=False)

    def to_dataframe(self) -> Frame:
        """Return one row per rule, as a pandas frame."""
        with self._engine.lock:
            foreground, background = (
                self._reader.tier(foreground=first) for first in (True, False)
            )
        return tables.to_dataframe({"foreground": foreground, "background": background})

    @property
    def classes(self) -> list[Label]:
        """The labels, in order of arrival."""
        with self._engine.lock:
            return list(self._engine.classes)

    @property
    def features(self) -> list[Feature]:
        with self._engine.lock:
            return self._reader.features()

    @property
    def n_learned(self) -> int:
        return self._engine.state.n_learned

    @property
    def n_promotions(self) -> int:
        return self._engine.state.n_promotions

    @property
    def n_demotions(self) -> int:
        return self._engine.state.n_demotions

    @property
    def params(self) -> dict[str, Any]:
        """The constructor's parameters."""
        return copy.deepcopy(dict(self._engine.params))

    def memory_needed(self, n_features: int, n_classes: int) -> int:
        """Return the bytes that these parameters take with so many features and classes."""
        return memory_needed(self._engine.params, n_features, n_classes)

    # Plumbing

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        if not include_attributes:
            return super().clone(new_params)
        saved, arrays = self._dump()
        return self._restore({**saved, "params": {**self.params, **(new_params or {})}}, arrays)

    @property
    def _multiclass(self) -> bool:
        return True

    def _repr_html_(self) -> str:
        caption = f"The foreground of a YAILS model that has learned {self.n_learned:,} examples"
        return tables.to_html(caption, self.foreground)

    def _ask(self, x: Features, detail: int = LEADER, promote: bool = False) -> int:
        engine = self._engine
        row = engine.vocabulary.encode(x)
        return calls.predict_one(engine.state.address, engine.work.address, row, detail, promote)

    def _table(self, X: Frame) -> Table:
        return Table(X, self._engine.vocabulary.nominal)

    def _dump(self) -> tuple[dict[str, Any], Arrays]:
        with self._engine.lock:
            return storing.dump(self._engine)

    @classmethod
    def _restore(cls, saved: dict[str, Any], arrays: Arrays) -> Self:
        model = cls(**saved["params"])
        storing.restore(model._engine, saved, arrays)
        return model
