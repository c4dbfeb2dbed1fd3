"""The River estimator."""

from __future__ import annotations

import copy
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar, cast

from river import base

from yails_stream.arguments import read_only
from yails_stream.bexa import BEXAClassifier
from yails_stream.data.frames import Frame, Series, Table
from yails_stream.data.values import Features, Label, check_label, check_weight, flatten
from yails_stream.rules import tables
from yails_stream.rules.explanations import Explanation
from yails_stream.rules.reasons import Reason, check_n_reasons
from yails_stream.rules.rule import Rule
from yails_stream.rules.rule_set import RuleSet
from yails_stream.rules.traces import Trace
from yails_stream.storage.model_file import Arrays, Migration, Storable
from yails_stream.yails import (
    bans,
    batches,
    changes,
    corrections,
    drafts,
    experts,
    foreground,
    forgetting,
    freezing,
    learning,
    parameters,
    screening,
    with_bexa,
)
from yails_stream.yails.engine import Engine
from yails_stream.yails.forgetting import Forgotten
from yails_stream.yails.guards import uninterrupted
from yails_stream.yails.kernels.answer import LABEL, LEADER, NOTHING, PROBABILITIES, SOURCE
from yails_stream.yails.kernels.calls import DONE, NOT_READ, TASKS_DUE
from yails_stream.yails.kernels.records import NONE
from yails_stream.yails.learning import DICTS
from yails_stream.yails.maintenance import run_tasks
from yails_stream.yails.reading import drift, features, showing
from yails_stream.yails.reading.answers import Answer, Answered, AnsweredMany, AnswerReader, Score
from yails_stream.yails.reading.explanations import Explainer
from yails_stream.yails.reading.features import Feature
from yails_stream.yails.reading.rules import RuleReader, reader_of
from yails_stream.yails.storing import dumping, format_1, format_2, loading

if TYPE_CHECKING:
    from yails_stream.paper.classifier import PaperClassifier

Result = TypeVar("Result")
_PLAIN_LABELS = frozenset({str, bool, int})


class YAILSClassifier(Storable, base.Classifier):
    """An online classifier whose model is a short list of rules.

    A class's score is a base plus the points of every rule that matches. Rules are found one
    example at a time, and overlap. A few of them, the foreground, make a scorecard that sums
    the model up, and are promoted from the redundant rest. Calls from several threads are safe.

    Parameters
    ----------
    nominal_attributes
        Features whose numbers are codes, not quantities. Text and booleans are nominal anyway.
    redundancy
        `"dynamic"` answers by all the rules, and tells whether the foreground agrees.
        `"static"` answers by the foreground alone. `"full"` keeps no tiers apart.
    promote_on
        `"label"` promotes once the label shows that the background was needed and right.
        `"predict"` promotes as the query is answered, so predicting changes the model.
    min_utility
        The higher it is, the more a rule must add to be in the foreground.
    min_reliability
        How often a rule must have been right, to be promoted where it stood in for the foreground.
    window
        The model remembers up to 16 times this many examples. `distill` sums up this many.
    max_rules
        The most rules that the search keeps. A few classes use fewer.
    max_conditions
        The most conditions in a rule. An interval counts as one.
    seed
        The same seed and the same examples give the same model. None draws one at random.

    text_attributes
        Features of free text, which is split into words.
    costs
        The cost of missing each class, 1 if not named. The answer is the class with the highest
        probability times cost.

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
    _migrations: ClassVar[Mapping[int, Migration]] = {1: format_1.upgrade, 2: format_2.upgrade}

    @parameters.refusing_the_papers
    def __init__(
        self,
        nominal_attributes: Iterable[Any] | None = None,
        redundancy: Literal["dynamic", "static", "full"] = "dynamic",
        promote_on: Literal["label", "predict"] = "label",
        min_utility: float = 0.03,
        min_reliability: float = 0.75,
        window: int = 1024,
        max_rules: int = 4096,
        max_conditions: int = 5,
        seed: int | None = 0,
        text_attributes: Iterable[Any] | None = None,
        costs: Mapping[Label, float] | None = None,
    ) -> None:
        given = {
            name: value for name, value in locals().items() if name not in ("self", "__class__")
        }
        self._start(Engine(self._checked(given)))

    def _start(self, engine: Engine) -> None:
        self._engine, self._answers = engine, AnswerReader(engine)
        self._explainer = Explainer(engine, self._answers)
        self._importances: tuple[int, dict[Any, float]] = NONE, {}
        vars(self).update(read_only(self.params))  # River reads parameters from attributes

    @classmethod
    def paper(cls, **params: Any) -> PaperClassifier:
        """Return a model that learns as published in 1993."""
        return _paper_class()(**params)

    @staticmethod
    def from_params(params: Mapping[str, Any]) -> YAILSClassifier:
        """Return a new model for any model's `params`, also as an earlier release gave them.

        It is the paper's if `combination` is `"best"`.
        """
        kind = _paper_class() if parameters.is_paper(params) else YAILSClassifier
        return kind(**parameters.without_implied(params))

    # One example at a time

    def learn_one(self, x: Features, y: Label, *, w: float = 1.0) -> None:
        """Learn an example. One whose weight is 0 is checked and ignored."""
        engine = self._engine
        if type(x) in DICTS and type(w) is float and w == 1 and type(y) in _PLAIN_LABELS:
            state, query, spare = engine.addresses  # the usual case, as in `predict_one`
            with engine.lock:
                label = engine.class_index.get(y, NONE)
                outcome = engine.calls.learn_one(state, query, spare, id(x), label, w, NOTHING)
            if outcome == TASKS_DUE:
                uninterrupted(engine.lock, lambda: run_tasks(engine))
            if outcome in (DONE, TASKS_DUE):
                return
        self._learn(x, y, w, NOTHING, int)

    def screen(self, max_bytes: int = sys.maxsize) -> screening.Screen:
        """Return a check of examples that are queued for this model, and learned later."""
        with self._engine.lock:
            return screening.Screen(self._engine, max_bytes)

    def relabel(self, x: Features, old: Label, new: Label) -> bool:
        """Correct an example that was learned. Return False if the model no longer has it."""
        return self._change(corrections.relabel, x, old, new)

    def predict_one(self, x: Features, **kwargs: Any) -> Label | None:
        """Return the label with the highest probability times cost; None if there is none yet."""
        engine = self._engine
        if type(x) in DICTS:  # the usual case, without the two calls that `ask` would add
            state, query, spare = engine.addresses
            with engine.lock:
                label = engine.calls.predict_one(state, query, spare, id(x), LABEL, True)
                if label != NOT_READ:
                    return None if label == NONE else engine.classes[label]
        return learning.ask(engine, x, LABEL, True, self._answers.label)

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Label, float]:
        """Return the probability of every label learned so far."""
        return learning.ask(self._engine, x, PROBABILITIES, True, self._answers.probabilities)

    def predict_then_learn_one(self, x: Features, y: Label, *, w: float = 1.0) -> Score:
        """Learn an example, and return how the model had answered it. No query is promoted on."""
        label, source, probabilities = self.answer_then_learn_one(x, y, w=w)
        index = self._engine.class_index.get(y, len(probabilities))
        return Score(label, source, probabilities[index] if index < len(probabilities) else 0.0)

    def answer_then_learn_one(self, x: Features, y: Label, *, w: float = 1.0) -> Answered:
        """As `predict_then_learn_one`, with a probability for each of `classes`."""
        return self._learn(x, y, w, SOURCE, self._answers.answered)

    def answer_one(self, x: Features) -> Answer:
        """Return the label, probabilities, source and rule. This never changes the model."""
        return learning.ask(self._engine, x, LEADER, False, self._answers.answer)

    def explain_one(self, x: Features, label: Label | None = None) -> Explanation:
        """Return the answer with its reasons and its rules. This never changes the model.

        The reasons are for a label: by default the rare class if there is one, or else the answer.
        """
        read, x = self._explainer.explanation, flatten(x)
        return learning.ask(self._engine, x, LEADER, False, lambda: read(x, label))

    def reasons_one(
        self, x: Features, n: int | None = 3, label: Label | None = None
    ) -> list[Reason]:
        """Return the `n` strongest of the reasons that `explain_one` gives, in less time."""
        read, x, n = self._explainer.reasons, flatten(x), check_n_reasons(n)
        return learning.ask(self._engine, x, PROBABILITIES, False, lambda: read(x, label, n))

    def debug_one(self, x: Features) -> str:
        """Return `explain_one` as text."""
        return str(self.explain_one(x))

    # Batches: pandas, polars, pyarrow, NumPy or SciPy

    def learn_many(self, X: Frame, y: Series, *, w: Series | float | None = None) -> None:
        """Learn every row as `learn_one` would, or none if one is bad.

        A batch that is grouped by class, such as a sorted file, is interleaved first.
        """
        self._learn_table(self._table(X), y, w, NOTHING)

    def predict_then_learn_many(
        self, X: Frame, y: Series, *, w: Series | float | None = None
    ) -> Series:
        """Predict each row and then learn it. A row whose label is null is only predicted."""
        table = self._table(X)
        answered = self._learn_table(table, y, w, LABEL)
        return table.label_series(self.classes, answered.labels)

    def answer_then_learn_many(
        self, X: Frame, y: Series, *, w: Series | float | None = None
    ) -> AnsweredMany:
        """Do `answer_then_learn_one` for each row. One with a null label is only answered."""
        return self._learn_table(self._table(X), y, w, SOURCE)

    def predict_many(self, X: Frame) -> Series:
        """Return one label per row."""
        table = self._table(X)
        answered = batches.predict_table(self._engine, table, LABEL)
        return table.label_series(self.classes, answered.labels)

    def predict_proba_many(self, X: Frame) -> Frame:
        """Return one column of probabilities per label."""
        table = self._table(X)
        found = batches.predict_table(self._engine, table, PROBABILITIES).probabilities
        return table.probability_frame(self.classes[: found.shape[1]], found)

    def reasons_many(
        self, X: Frame, n: int | None = 3, label: Label | None = None
    ) -> list[list[Reason]]:
        """Return `reasons_one` of every row."""
        table = self._table(X)
        with self._engine.lock:
            table.check(self._engine.schema.vocabulary)
            return [self.reasons_one(table.row(row), n, label) for row in range(table.n_rows)]

    # BEXA

    def warm_start(self, X: Frame, y: Series) -> None:
        """Learn past data, and make BEXA's rules for it the foreground."""
        rules = with_bexa.rules_for(self._engine, X, y)
        self.learn_many(X, y)
        self._change(with_bexa.replace_foreground, rules, self._replace_foreground)

    def distill(self) -> BEXAClassifier:
        """Return the smallest good rule set for the window. Other calls go on while it is found."""
        return with_bexa.distill(self._engine)

    # The rules

    @property
    def foreground(self) -> list[Rule]:
        """The experts' rules, in the order in which they decide, and then the scorecard's."""
        return self._read(RuleReader.foreground)

    def mark(self) -> changes.Mark:
        """Return the foreground as it is now. A later mark tells its `changes_since` this one."""
        with self._engine.lock:
            return changes.mark(self._engine)

    @property
    def background(self) -> list[Rule]:
        """The redundant rules, best first. Of the rules on one value, only the strongest."""
        return self._read(RuleReader.background)

    def best_background(self, n_rules: int) -> list[Rule]:
        """Return the start of `background`, without wording the rest."""
        return self._read(RuleReader.background, n_rules)

    @property
    def n_background(self) -> int:
        """The length of `background`."""
        return self._read(
            lambda reader: sum(len(places) for _, places in reader.background_places())
        )

    def rule(self, rule_id: int) -> Rule:
        """Return a rule of either tier, or raise an `UnknownRuleError`."""
        return self._read(lambda reader: reader.rule(*reader.find(rule_id)))

    def freeze(
        self, max_rules: int | None = None, monotone: Mapping[Any, int] | None = None
    ) -> RuleSet:
        """Return the experts' rules and the scorecard, which predict on their own.

        With either argument, a scorecard is fitted anew to all the remembered examples. It has at
        most `max_rules`. Where `monotone` gives a feature +1, the probability of the rare class, or
        else of the second class, never falls as that feature rises; where -1, it never rises.
        """
        if max_rules is None and monotone is None:
            return self._read(lambda reader: reader.freeze())
        return self._change(freezing.freeze_anew, max_rules, monotone)

    def to_dataframe(self) -> Frame:
        """Return one row per rule, as a pandas frame."""
        tiers = self._read(
            lambda rules: {"foreground": rules.foreground(), "background": rules.background()}
        )
        return tables.to_dataframe(tiers)

    def promote(self, rule_id: int) -> bool:
        """Move a background rule to the foreground. Return False if there is no such rule."""
        return self._change(experts.promote, rule_id)

    # Overruling the model

    def add_rule(
        self,
        text: str,
        before: int | None = None,
        note: str | None = None,
        author: str | None = None,
        *,
        check: bool = True,
        dry_run: bool = False,
    ) -> Rule:
        """Add an expert's rule, which decides whenever it matches, unless an earlier one does.

        It goes last, or `before` another's id. Without `check`, it is taken even if it could never
        decide or may not say what was meant. With `dry_run`, here and below, a call raises what it
        would have raised, and changes nothing.
        """

        def add(engine: Engine) -> Rule:
            rule = drafts.signed(drafts.parse(engine, text, check=check), note, author)
            return experts.add(engine, rule, before, check, dry_run)

        return self._change(add)

    def preview_rule(self, text: str) -> Rule:
        """Return a rule with its figures on the remembered examples. This changes nothing."""
        return self._read(lambda reader: reader.judged(drafts.parse(self._engine, text)))

    def edit_rule(
        self,
        rule_id: int,
        text: str,
        note: str | None = None,
        author: str | None = None,
        *,
        check: bool = True,
        dry_run: bool = False,
    ) -> Rule:
        """Reword a rule, which keeps its id and its place, and is an expert's from then on."""

        def edit(engine: Engine) -> Rule:
            rule = drafts.signed(drafts.parse(engine, text, check=check), note, author)
            return experts.edit(engine, rule_id, rule, check, dry_run)

        return self._change(edit)

    def move_rule(self, rule_id: int, before: int | None = None, *, dry_run: bool = False) -> Rule:
        """Put an expert's rule before another, or last."""
        return self._change(experts.move, rule_id, before, dry_run)

    def pin(self, rule_id: int, *, dry_run: bool = False) -> Rule:
        """Keep a learned rule in the scorecard as it is worded. Its points are still learned."""
        return self._change(self._and_read(experts.pin), rule_id, dry_run)

    def unpin(self, rule_id: int, *, dry_run: bool = False) -> Rule:
        """Let reviews reword or demote a rule again."""
        return self._change(self._and_read(experts.unpin), rule_id, dry_run)

    def remove_rule(self, rule_id: int) -> None:
        """Remove a rule. A learned one may be learned again."""
        self._change(experts.remove, rule_id)

    def ban_rule(self, rule_id: int) -> None:
        """Take a rule and its learned near copies out of force, and keep them out."""
        self._change(bans.ban_rule, rule_id)

    def allow_rule(self, rule_id: int) -> None:
        """Lift a rule's ban, and put it back."""
        self._change(bans.allow_rule, rule_id)

    def ban_feature(self, feature: Any) -> None:
        """Drop a feature's values and ignore it from now on. Experts' rules that test it sleep."""
        self._erase(bans.ban_feature, feature)

    def allow_feature(self, feature: Any) -> None:
        """Lift a feature's ban. It is learned anew, and the rules that slept wake."""
        self._change(bans.allow_feature, feature)

    def forget(self, feature: Any, value: object) -> Forgotten:
        """Remove the examples that hold a value, its counts, and its place in any rule.

        The value may be another model's `trace` of it, whose reading then counts too.
        """
        return self._erase(forgetting.forget, feature, value)

    def trace(self, feature: Any, value: object) -> Trace:
        """Return the test by which `forget` knows a value, to find it in events kept elsewhere."""
        with self._engine.lock:
            return forgetting.trace_of(self._engine, feature, value)

    @property
    def expert_rules(self) -> list[Rule]:
        return self._read(RuleReader.experts)

    @property
    def banned_rules(self) -> list[Rule]:
        return self._read(RuleReader.banned)

    @property
    def banned_features(self) -> list[Any]:
        with self._engine.lock:
            return list(self._engine.schema.banned)

    # What else the model knows

    @property
    def classes(self) -> list[Label]:
        """The labels, in order of arrival."""
        return self._engine.classes.copy()

    @property
    def features(self) -> list[Feature]:
        with self._engine.lock:
            return features.describe(self._engine)

    @property
    def feature_importances(self) -> dict[Any, float]:
        """Each feature's share in the answers, largest first. They add up to 1."""
        with self._engine.lock:
            revision = self._engine.state.revision
            if self._importances[0] != revision:
                self._importances = revision, features.importances(self._engine)
            return dict(self._importances[1])

    def feature_drift(self, rows: Iterable[Features]) -> list[drift.Drift]:
        """Compare each feature of some dicts with the remembered examples. No label is needed."""
        with self._engine.lock:
            return drift.measure(self._engine, rows)

    def knows_feature(self, name: Any) -> bool:
        """Tell whether a name is one of the model's. With sparse rows, any name may be."""
        return name in self._engine.schema.roles or bool(self._engine.state.is_wide)

    def may_show(self, feature: Any, value: Any) -> bool:
        """Tell whether a learned rule may name a category or a word, as a rare id it may not."""
        with self._engine.lock:
            return showing.may_show(self._engine, feature, value)

    @property
    def n_learned(self) -> int:
        return self._engine.state.n_learned

    @property
    def n_promotions(self) -> int:
        """How often a rule has moved from the background into the foreground."""
        return self._engine.state.n_promotions

    @property
    def n_demotions(self) -> int:
        return self._engine.state.n_demotions

    @property
    def n_recalls(self) -> int:
        """How often the dormant rules of a past concept have come back."""
        return self._engine.state.n_recalls

    @property
    def foreground_version(self) -> int:
        """A number that rises whenever the foreground's rules or their wordings change."""
        return self._engine.state.foreground_version

    @property
    def queries_promote(self) -> bool:
        """Whether the `predict` methods may change the model."""
        return self._engine.queries_promote

    @property
    def params(self) -> dict[str, Any]:
        """The constructor's parameters."""
        return copy.deepcopy(dict(self._engine.params))

    @property
    def memory_used(self) -> int:
        """The bytes that the model's arrays take now."""
        return self._engine.nbytes

    def memory_needed(self, n_features: int, n_classes: int) -> int:
        """Return the bytes that the model grows to with so many plain features and classes."""
        return self._engine.bytes_needed(n_features, n_classes)

    # Parameters

    @staticmethod
    def _checked(params: Mapping[str, Any]) -> dict[str, Any]:
        return parameters.checked(params)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(parameters.MUTABLE)

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change parameters of a live model: all of them, or none if one is bad or fixed."""
        with self._engine.lock:
            params, mutable = self._engine.params, self._mutable_attributes
            self._engine.set_params(parameters.changed(params, new_attrs, self._checked, mutable))
            self._engine.state.revision += 1
            vars(self).update(read_only(self.params))

    def changed_params(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Return those that `mutate` would change, or raise what it would.

        As in `from_params`, they may be as an earlier release gave them.
        """
        own = self.params
        kept = {**own, **params}
        if parameters.is_paper(kept) == parameters.is_paper(own):
            kept = parameters.without_implied(kept)
        wanted = {name: kept[name] for name in params if name in kept}
        new = parameters.changed(own, wanted, self._checked, self._mutable_attributes)
        return {name: value for name, value in wanted.items() if new[name] != own[name]}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in parameters.NAMES or name in parameters.PAPER_ONLY:
            self.mutate({name: value})
        else:
            super().__setattr__(name, value)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        model = super().clone(new_params)
        if include_attributes:
            model._fill(*self._dump())
        return model

    # Plumbing

    @property
    def _multiclass(self) -> bool:
        return True

    def _repr_html_(self) -> str:
        caption = f"The foreground of a YAILS model that has learned {self.n_learned:,} examples"
        return tables.to_html(caption, self.foreground)

    def _learn(
        self, x: Features, y: Label, w: float, detail: int, read: Callable[[], Result]
    ) -> Result:
        weight = w if type(w) is float and w == 1 else check_weight(w)
        if weight:
            return learning.learn(self._engine, x, y, weight, detail, read)
        check_label(y)
        return learning.ask(self._engine, x, SOURCE, False, read)

    def _table(self, X: Frame) -> Table:
        return Table(X, self._engine.schema.exact)

    def _learn_table(
        self, table: Table, y: Series, w: Series | float | None, detail: int
    ) -> AnsweredMany:
        names, labels = table.read_labels(y, optional=detail != NOTHING)
        weights, stop = table.read_weights(w), threading.Event()
        if detail == LABEL:
            table.check_classes([*self.classes, *names])
        examples = table, names, labels, weights
        return uninterrupted(
            self._engine.lock,
            lambda: batches.learn_table(self._engine, *examples, detail, stop),
            stop,
        )

    def _read(self, read: Callable[..., Result], *arguments: Any) -> Result:
        with self._engine.lock:
            return read(reader_of(self._engine), *arguments)

    def _change(self, change: Callable[..., Result], *arguments: Any) -> Result:
        def run() -> Result:
            run_tasks(self._engine)
            result = change(self._engine, *arguments)
            run_tasks(self._engine)
            return result

        return uninterrupted(self._engine.lock, run)

    @staticmethod
    def _and_read(change: Callable[[Engine, int, bool], None]) -> Callable[..., Rule]:
        def run(engine: Engine, rule_id: int, dry_run: bool) -> Rule:
            change(engine, rule_id, dry_run)
            run_tasks(engine)  # which may give it its points
            reader = reader_of(engine)
            return reader.rule(*reader.find(rule_id))

        return run

    def _erase(self, erase: Callable[..., Result], *arguments: Any) -> Result:
        result = self._change(erase, *arguments)
        self._answers.clear()
        self._explainer.clear()
        return result

    def _replace_foreground(self, rules: Sequence[Rule]) -> None:
        foreground.replace(self._engine, rules)

    def _dump(self) -> tuple[dict[str, Any], Arrays]:
        return self._change(dumping.dump)

    def _fill(self, saved: Mapping[str, Any], arrays: Arrays) -> None:
        loading.restore(self._engine, saved, arrays)

    @classmethod
    def _restore(cls, saved: dict[str, Any], arrays: Arrays) -> Self:
        params = parameters.from_json(saved["params"])
        needs_paper = parameters.is_paper(params) and not issubclass(cls, _paper_class())
        model = cls.paper(**params) if needs_paper else cls(**params)
        model._fill(saved, arrays)
        return cast(Self, model)


def _paper_class() -> type[PaperClassifier]:
    from yails_stream.paper.classifier import PaperClassifier  # which is built on this module

    return PaperClassifier
