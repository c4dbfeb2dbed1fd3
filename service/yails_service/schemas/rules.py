"""Rules, and the explanations that are made of them."""

from typing_extensions import TypedDict

from yails_service.schemas.values import Label


class ConditionInfo(TypedDict):
    feature: str
    text: str


class RuleText(TypedDict):
    id: int
    text: str


class RuleInfo(RuleText):
    conditions: list[ConditionInfo]
    label: Label
    support: float
    consistency: float
    quality: float
    utility: float


class ContributionInfo(TypedDict):
    rule: RuleInfo
    matching_score: float
    share: float
    met: list[ConditionInfo]
    failed: list[ConditionInfo]
    unknown: list[ConditionInfo]


class ExplanationInfo(TypedDict):
    """The rules behind an answer, largest share first."""

    text: str
    contributions: list[ContributionInfo]


class Rules(TypedDict):
    """Each list has its best rule first."""

    seq: int
    foreground: list[RuleInfo]
    background: list[RuleInfo]


class Distilled(TypedDict):
    """The smallest good rule set that BEXA finds for the model's window.

    The first rule that matches decides; if none does, the answer is `default_label`.
    """

    seq: int
    rules: list[RuleInfo]
    n_conditions: int
    default_label: Label | None


class RuleMoved(TypedDict):
    """The data of the server-sent events `promotion` and `demotion`."""

    seq: int
    rule: RuleText
