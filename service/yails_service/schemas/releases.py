"""Releases: how one is made, how it has done, and how it differs from another."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, with_config
from typing_extensions import TypedDict

from yails_service.schemas.metrics import Scores
from yails_service.schemas.rules import ClassPoints
from yails_service.schemas.values import Label, Text, request_config
from yails_stream.rules.json_form import RuleJSON
from yails_stream.yails.freezing import MAX_RULES


@with_config(request_config({"max_rules": 20, "note": "Approved in March", "author": "Ada"}))
class ReleaseDraft(TypedDict, total=False):
    """`max_rules` and `monotone` are as for `freeze`.

    `rules` uploads a rule set instead: what `RuleSet.to_json` wrote, as text or as an object.
    """

    max_rules: Annotated[int, Field(ge=1, le=MAX_RULES)] | None
    monotone: dict[Text, int] | None
    rules: Any
    note: Text | None
    author: Text | None


class ReleasedRule(RuleJSON):
    """Of the `n_matched` labelled events since the release, a share `delivered` had its label."""

    stated: float
    delivered: float | None


class ClassCost(TypedDict):
    label: Label
    cost: float


class Spans(TypedDict):
    recent: Scores
    lifetime: Scores


class ReleaseInfo(TypedDict):
    """`metrics` and `live_metrics` are on the same events. They grow while it is `scored`.

    `redacted` means that a forgotten value was taken out of its rules. `derived_features` has the
    definition of each feature that its rules expect from the model's profiles.
    """

    id: int
    seq: int
    time: datetime
    note: str | None
    author: str | None
    served: bool
    scored: bool
    redacted: bool
    derived_features: dict[str, str]
    base: list[ClassPoints]
    costs: list[ClassCost]
    rules: list[ReleasedRule]
    metrics: Spans
    live_metrics: Spans


class ReleaseList(TypedDict):
    """Newest first."""

    releases: list[ReleaseInfo]


class RulePair(TypedDict):
    before: RuleJSON
    after: RuleJSON


class ClassPair(TypedDict):
    label: Label
    before: float | None
    after: float | None


class DifferencesInfo(TypedDict):
    """From a release to the release `to`, or to today's foreground if that is null."""

    to: int | None
    added: list[RuleJSON]
    removed: list[RuleJSON]
    changed: list[RulePair]
    reordered: bool
    base: list[ClassPair]
    costs: list[ClassPair]


class ComparedRelease(ReleaseInfo):
    differences: DifferencesInfo
