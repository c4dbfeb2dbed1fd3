"""The River estimator that learns as published."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from yails_stream.arguments import check_choice, check_fraction
from yails_stream.data.values import Label
from yails_stream.errors import UnknownRuleError
from yails_stream.paper import storing
from yails_stream.paper.calls import calls
from yails_stream.paper.engine import PaperEngine
from yails_stream.paper.reading import PaperReader
from yails_stream.rules.rule import Rule
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import parameters
from yails_stream.yails.classifier import YAILSClassifier
from yails_stream.yails.kernels.records import IN_POOL

CHOICES = {"quality": ("paper", "m-estimate"), "combination": ("best",)}
THRESHOLDS = ("match_threshold", "unknown_threshold")


class PaperClassifier(YAILSClassifier):
    """YAILS as published in 1993, which `YAILSClassifier.paper` returns.

    The rule with the highest opinion value, its matching score times its quality, decides. Every
    useful rule is in the foreground, and the background is asked when that cannot answer.

    Parameters
    ----------
    nominal_attributes, text_attributes, costs, max_conditions, seed
        As for `YAILSClassifier`. Only an expert's rule tests words.
    redundancy
        `"dynamic"` asks the foreground, then the background, and promotes the rule found there.
        `"static"` asks only the foreground, and `"full"` all rules at once.
    promote_on
        `"predict"` promotes as the query is answered, so predicting changes the model.
        `"label"` waits until the label shows that the rule was right.
    quality
        The formula that judges rules: the paper's, or the m-estimate.
    min_utility
        The share of its examples that a foreground rule must be alone in covering.
    match_threshold
        The matching score below which a rule has no opinion.
    unknown_threshold
        In learning, how likely a condition on an unknown value must be to hold.
    window
        How many of the latest examples the rules are judged on.
    max_rules
        The most rules in the two tiers together.
    combination
        Always `"best"`, which marks a dict of parameters as the paper's for `from_params`.

    """

    _file_kind = "YAILS"
    _engine: PaperEngine

    def __init__(
        self,
        nominal_attributes: Iterable[Any] | None = None,
        text_attributes: Iterable[Any] | None = None,
        costs: Mapping[Label, float] | None = None,
        redundancy: Literal["dynamic", "static", "full"] = "dynamic",
        promote_on: Literal["predict", "label"] = "predict",
        quality: Literal["paper", "m-estimate"] = "paper",
        min_utility: float = 0.05,
        match_threshold: float = 0.5,
        unknown_threshold: float = 0.5,
        window: int = 1024,
        max_rules: int = 256,
        max_conditions: int = 6,
        seed: int | None = 0,
        combination: Literal["best"] = "best",
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        self._start(PaperEngine(self._checked(given)))

    def promote(self, rule_id: int) -> bool:
        """Move a background rule to the foreground. Return False if there is no such rule."""

        def move(engine: PaperEngine) -> bool:
            try:
                kept_in, slot = PaperReader(engine).find(rule_id)
            except UnknownRuleError:
                return False
            return kept_in == IN_POOL and calls.promote(engine.theory.address, slot)

        return self._change(move)

    @staticmethod
    def _checked(params: Mapping[str, Any]) -> dict[str, Any]:
        own: dict[str, Any] = {name: check_fraction(name, params[name]) for name in THRESHOLDS}
        own |= {name: check_choice(name, params[name], each) for name, each in CHOICES.items()}
        others = {name: value for name, value in params.items() if name not in own}
        return dict(params) | parameters.checked(others) | own

    @property
    def _mutable_attributes(self) -> set[str]:
        return (super()._mutable_attributes & self._engine.params.keys()) | {"quality", *THRESHOLDS}

    def _replace_foreground(self, rules: Sequence[Rule]) -> None:
        self._engine.replace_foreground(rules)

    def _dump(self) -> tuple[dict[str, Any], Arrays]:
        return self._change(storing.dump)

    def _fill(self, saved: Mapping[str, Any], arrays: Arrays) -> None:
        storing.restore(self._engine, saved, arrays)
