"""Rules, and the explanations that are made of them."""

from typing import Annotated, Any

from pydantic import Field, with_config
from typing_extensions import TypedDict

from yails_service.schemas.values import Label, request_config
from yails_stream.rules.json_form import ConditionJSON, RuleJSON
from yails_stream.rules.parsing import MAX_RULE_LENGTH


class RuleText(TypedDict):
    id: int
    text: str


class ContributionInfo(TypedDict):
    rule: RuleJSON
    matching_score: float
    share: float
    met: list[ConditionJSON]
    failed: list[ConditionJSON]
    unknown: list[ConditionJSON]


class ExplanationInfo(TypedDict):
    """The rules behind an answer, largest share first.

    `withheld` is the share of values that were seen too seldom to be shown.
    """

    text: str
    withheld: float
    contributions: list[ContributionInfo]


class Rules(TypedDict):
    """The foreground is in the order in which it decides, with experts' rules first."""

    seq: int
    foreground: list[RuleJSON]
    background: list[RuleJSON]
    n_background: int
    banned_rules: list[RuleJSON]
    banned_features: list[Any]


@with_config(request_config({"text": "IF country = XX AND amount > 500 THEN fraud"}))
class RuleDraft(TypedDict):
    text: Annotated[str, Field(max_length=MAX_RULE_LENGTH)]


class RuleChange(TypedDict):
    seq: int


class Novelty(TypedDict):
    """A feature or a label that the model has not seen is allowed, but may be misspelt."""

    unknown_features: list[Any]
    new_label: bool


class ChangedRule(RuleJSON, Novelty, RuleChange):
    """A rule as it was added, edited, pinned or previewed."""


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
