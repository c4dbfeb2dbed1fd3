"""Rules, and the explanations that are made of them."""

from typing import Annotated, Any, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from yails_service.schemas.values import Label, Seq, Text, request_config
from yails_stream.rules.json_form import ConditionJSON, RuleJSON
from yails_stream.rules.parsing import MAX_RULE_LENGTH
from yails_stream.rules.rule_set import RuleSet

# Every answer carries its rule's text, and so does every stored decision.
LONGEST_RULE_TEXT = 2000


class RuleText(TypedDict):
    id: int
    text: str


class ReasonInfo(TypedDict):
    """The log-odds that one feature's value, or one word, added for the target over its rival."""

    feature: Any
    value: Any
    points: float
    text: str


class ContributionInfo(TypedDict):
    """`points` are what the rule added for the answer, or null if it decided outright."""

    rule: RuleJSON
    points: float | None
    matching_score: float
    share: float
    met: list[ConditionJSON]
    failed: list[ConditionJSON]
    unknown: list[ConditionJSON]


class ExplanationInfo(TypedDict):
    """The reasons for an answer, strongest first, and its rules, largest share first.

    `base` and the points of all `reasons` add up to the log of the probability of `target` over
    that of `rival`. It is null where that is infinite, as when an expert's rule decides.
    `withheld` is the share of values that were seen too seldom to be shown.
    """

    text: str
    target: Label | None
    rival: Label | None
    base: float | None
    reasons: list[ReasonInfo]
    withheld: float
    contributions: list[ContributionInfo]


class ClassPoints(TypedDict):
    label: Label
    points: float


def base_of(rules: RuleSet) -> list[ClassPoints]:
    """A list, since the keys of a JSON object would lose the labels' types."""
    base: dict[Any, float] = rules.base
    return [{"label": label, "points": points} for label, points in base.items()]


class Rules(TypedDict):
    """The foreground is the experts' rules, which decide in order, and then the scorecard's.

    Each class starts at its `base`, and each scorecard rule that matches adds its `points`.
    `base` is null for the paper's learner, whose rules have no points, and for a past time.
    `asleep_rules` are the experts' that test a banned feature.
    """

    seq: int
    base: list[ClassPoints] | None
    foreground: list[RuleJSON]
    background: list[RuleJSON]
    n_background: int
    asleep_rules: list[RuleJSON]
    banned_rules: list[RuleJSON]
    banned_features: list[Any]


@with_config(request_config({"text": "IF country = XX AND amount > 500 THEN fraud"}))
class RuleDraft(TypedDict):
    text: Annotated[str, Field(max_length=MAX_RULE_LENGTH)]
    note: NotRequired[Text | None]
    author: NotRequired[Text | None]


@with_config(request_config({"before": 12}))
class RulePlace(TypedDict):
    """It decides just before the expert's rule with this id. With null, it comes last."""

    before: NotRequired[Seq | None]


@with_config(request_config({"text": "IF vip = true THEN ok", "author": "Ada"}))
class NewRule(RuleDraft, RulePlace):
    """An expert's rule, and its place among the others."""


class RuleChange(TypedDict):
    seq: int


class Novelty(TypedDict):
    """A feature or a label that the model has not seen is allowed, but may be misspelt."""

    unknown_features: list[Any]
    new_label: bool


class ChangedRule(RuleJSON, Novelty, RuleChange):
    """A rule as it was added, changed or previewed."""


class Distilled(TypedDict):
    """The smallest good rule set that BEXA finds for the model's window.

    The first rule that matches decides; if none does, the answer is `default_label`. A rule's
    `support` and `consistency` are on the examples that it decides.
    """

    seq: int
    rules: list[RuleJSON]
    n_conditions: int
    default_label: Label | None


class RuleMoved(TypedDict):
    """The data of the server-sent events `promotion` and `demotion`."""

    seq: int
    rule: RuleText
