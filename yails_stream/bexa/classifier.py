"""BEXA's public face."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from river import base

from yails_stream.bexa import parameters, selection, specializations
from yails_stream.bexa.attributes import Integers, read_attributes
from yails_stream.bexa.reading import read_table
from yails_stream.bexa.scikit_learn import ScikitLearnMethods
from yails_stream.bexa.selection import Pruning
from yails_stream.bexa.theory import Theory
from yails_stream.data.cells import Cells
from yails_stream.data.frames import Frame, Series, Table, chunks
from yails_stream.data.values import MAX_FEATURES, Features, Label, flatten
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.errors import InputError
from yails_stream.rules import tables
from yails_stream.rules.explanations import Explanation
from yails_stream.rules.literals import format_value
from yails_stream.rules.rule import Rule, Source
from yails_stream.rules.rule_set import RuleSet
from yails_stream.storage.model_file import Arrays, Storable

MAX_CLASSES = 4096


class BEXAClassifier(Storable, ScikitLearnMethods, base.Estimator):
    """Learn a small rule set from a table, by covering.

    For each class, a beam search finds the best conjunction, the examples of the class that it
    covers are set aside, and the search runs again. BEXA specializes a conjunction by excluding
    one value or one end of a range, so its conditions are sets and intervals.

    The first of `rules` that a row meets gives the answer. If none does, `default_label` is it.

    Parameters
    ----------
    specialization
        How conjunctions grow and are scored: "bexa", "cn2", "aq15", "prism", "greedy3" or "galg".
    beam_width
        How many conjunctions the search keeps at each step.
    stop_growth
        The confidence, such as 0.99, with which each step must change a conjunction's class
        shares. 0 or None is no test; "auto" chooses by cross-validation.
    significance
        The confidence with which a conjunction's class shares must differ from the table's.
    post_prune
        Whether to drop conditions by Fisher's exact test, and then rules that do not help.
        "auto" chooses by cross-validation.
    max_conditions
        The most features that one rule may test.
    nominal_attributes
        Features whose numbers are codes, not quantities.
    seed
        Decides the folds of the cross-validation. With None they differ at each fit.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"temp": [*range(40)] * 3, "sky": ["sun", "rain", "fog"] * 40})
    >>> y = [15 < temp <= 30 and sky != "rain" for temp, sky in X.to_numpy()]
    >>> model = BEXAClassifier(stop_growth=0, post_prune=False).fit(X, y)
    >>> print(*[rule for rule in model.rules if rule.label])
    IF 15 < temp <= 30 AND sky != rain THEN True
    >>> float((model.predict_many(X) == y).mean())
    1.0

    References
    ----------
    [^1]: Theron, H. and Cloete, I., 1996. BEXA: A covering algorithm for learning propositional
        concept descriptions. Machine Learning, 24, pp. 5-40.
    """

    _file_kind = "BEXA"

    def __init__(
        self,
        specialization: str = "bexa",
        beam_width: int = 1,
        stop_growth: float | Literal["auto"] | None = "auto",
        significance: float | None = 0.0,
        post_prune: bool | Literal["auto"] = "auto",
        max_conditions: int | None = None,
        nominal_attributes: Iterable[Any] | None = None,
        seed: int | None = 0,
    ) -> None:
        self.specialization = specialization
        self.beam_width = beam_width
        self.stop_growth = stop_growth
        self.significance = significance
        self.post_prune = post_prune
        self.max_conditions = max_conditions
        self.nominal_attributes = nominal_attributes
        self.seed = seed
        self.pruning: Pruning | None = None  # what the last fit used
        self._theory = Theory.empty()

    def __setattr__(self, name: str, value: Any) -> None:
        """A parameter is checked as it is set, and takes effect at the next fit."""
        check = parameters.CHECKS.get(name)
        super().__setattr__(name, check(name, value) if check else value)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(parameters.CHECKS)

    @property
    def params(self) -> dict[str, Any]:
        """The constructor's parameters."""
        return self._get_params()

    @property
    def rules(self) -> list[Rule]:
        """The rules, best first. `quality` is the Laplace estimate on the training rows."""
        return list(self._theory.rules)

    @property
    def rules_in_order(self) -> list[Rule]:
        """`rules`, with `support`, `consistency` and `lift` on the rows that each one decides."""
        return self._theory.rules_in_order()

    @property
    def classes(self) -> list[Label]:
        return list(self._theory.classes)

    @property
    def default_label(self) -> Label | None:
        """The answer when no rule matches: the commonest class of the rows that none matched."""
        return self._theory.labels[-1]

    def fit(self, X: Frame, y: Series) -> Self:
        """Learn from a frame, an array or a sparse matrix, in place of anything learned before."""
        return self.fit_cells(*read_table(X, y, self.nominal_attributes))

    def fit_cells(
        self, vocabulary: Vocabulary, cells: Cells, labels: ArrayLike, classes: Sequence[Label]
    ) -> Self:
        """Learn from cells by feature and row, and each row's index in `classes`.

        The arguments are only read, and the model keeps none of them.
        """
        indices = np.array(labels, np.int64)
        if indices.ndim != 1 or cells.shape != (len(vocabulary.names), len(indices)):
            raise ValueError("cells needs one row per feature and one column per label")
        if not len(indices):
            self.pruning, self._theory = None, Theory.empty()
            return self
        if not 0 <= indices.min() <= indices.max() < len(classes):
            raise ValueError("labels must be positions in classes")
        if len(classes) > MAX_CLASSES:
            raise InputError("label", f"has {len(classes)} classes; the limit is {MAX_CLASSES}")
        attributes, examples = read_attributes(np.asarray(cells, float), indices, len(classes))
        search = self._search()
        pruning = selection.choose(examples, search, self._pruning_options(len(indices)), self.seed)
        (rules,) = selection.learn(examples, search, [pruning])
        self._theory = Theory.translate(rules, examples, attributes, vocabulary, classes)
        self.pruning = pruning
        return self

    def predict_one(self, x: Features) -> Label | None:
        theory = self._theory
        return theory.labels[theory.match_one(x)]

    def predict_proba_one(self, x: Features) -> dict[Label, float]:
        theory = self._theory
        return theory.distribution(theory.match_one(x))

    def predict_many(self, X: Frame) -> Series:
        theory = self._theory
        table, matches = _match_many(theory, X)
        return table.label_series(theory.classes, theory.answers[matches])

    def predict_proba_many(self, X: Frame) -> Frame:
        table, probabilities = self._probabilities(X)
        return table.probability_frame(self.classes, probabilities)

    def explain_one(self, x: Features, label: Label | None = None) -> Explanation:
        theory = self._theory
        index = theory.match_one(x)
        rule = theory.rules[index] if index < len(theory.rules) else None
        source: Source = "foreground" if rule else "prior"
        answer = theory.labels[index], theory.distribution(index), source
        return Explanation.outright(answer, rule, flatten(x), label)

    def debug_one(self, x: Features) -> str:
        return str(self.explain_one(x))

    def freeze(self) -> RuleSet:
        """Return the rules as a `RuleSet`, which gives the same answers and exports them."""
        theory = self._theory
        return RuleSet(theory.rules_in_order(), theory.classes, theory.probabilities)

    def to_dataframe(self) -> Frame:
        """Return a pandas frame with one row per rule."""
        return tables.to_dataframe({"foreground": self.rules})

    def _repr_html_(self) -> str:
        caption = "BEXA: nothing has been learned yet."
        if self.classes:
            caption = f"BEXA: the first match decides, or else {format_value(self.default_label)}."
        return tables.to_html(caption, self.rules)

    def _probabilities(self, X: Frame) -> tuple[Table, Cells]:
        theory = self._theory
        table, matches = _match_many(theory, X)
        return table, theory.probabilities[matches]

    def _search(self) -> specializations.Search:
        return specializations.Search.named(
            self.specialization,
            beam_width=self.beam_width,
            max_conditions=self.max_conditions or MAX_FEATURES,
            significance=selection.critical_value(self.significance or 0.0),
        )

    def _pruning_options(self, n_rows: int) -> list[Pruning]:
        level, post_prune = self.stop_growth, self.post_prune
        levels = selection.stop_growth_levels(n_rows) if isinstance(level, str) else [level or 0.0]
        choices = (False, True) if isinstance(post_prune, str) else [post_prune]
        return [Pruning(level, choice) for level in levels for choice in choices]

    def _dump(self) -> tuple[dict[str, Any], Arrays]:
        saved, arrays = self._theory.dump()
        return {"params": self.params, "pruning": self.pruning, **saved}, arrays

    @classmethod
    def _restore(cls, saved: dict[str, Any], arrays: Arrays) -> Self:
        model = cls(**saved["params"])
        if saved["pruning"] is not None:
            level, post_prune = saved["pruning"]
            model.pruning = Pruning(parameters.check_level("stop_growth", level), bool(post_prune))
        model._theory = Theory.restore(saved, arrays)
        return model


def compile_kernels() -> None:
    """Load or compile every kernel now, so that the first fit does not have to."""
    vocabulary, cells = Vocabulary(), np.arange(8.0).reshape(1, -1)
    vocabulary.add("x")
    model = BEXAClassifier().fit_cells(vocabulary, cells, cells[0] > 3, [False, True])
    model.predict_one({"x": 0.0})
    model._theory.matcher.match_table(cells)


def _match_many(theory: Theory, X: Frame) -> tuple[Table, Integers]:
    vocabulary = theory.vocabulary
    table = Table(X, vocabulary.nominal)
    table.check(vocabulary)
    matches = np.empty(table.n_rows, np.int64)
    for rows in chunks(0, table.n_rows, min(len(vocabulary.names), 128)):
        matches[rows] = theory.matcher.match_table(table.encode(vocabulary, rows))
    return table, matches
