"""The past of a model: its decisions, its foreground's history, its checkpoints, and forgetting."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, with_config
from typing_extensions import TypedDict

from yails_service.schemas.rules import ReasonInfo, RuleText
from yails_service.schemas.traffic import ClassProbability
from yails_service.schemas.values import Features, Label, Source, Text, Value, request_config
from yails_stream.rules.json_form import RuleJSON

ChangeKind = Literal[
    "promotion",
    "demotion",
    "addition",
    "removal",
    "rewording",
    "recall",
    "sleep",
    "wake",
    "add_rule",
    "edit_rule",
    "move_rule",
    "pin_rule",
    "unpin_rule",
    "remove_rule",
    "ban_rule",
    "allow_rule",
    "ban_feature",
    "allow_feature",
    "forget",
    "create",
    "import",
    "restore",
    "configure",
    "release",
    "delete_release",
]
Status = Literal["waiting", "labelled", "defaulted", "expired"]
CheckpointReason = Literal["request", "daily", "import", "restore"]


class GivenAnswer(TypedDict):
    label: Label | None
    probabilities: list[ClassProbability]
    source: Source


class FollowerAnswer(GivenAnswer):
    name: str


class DecisionInfo(GivenAnswer):
    """A query as it was first answered. `defaulted` and `expired` mean that no label came in time.

    `target` and `reasons` are null unless the query asked for reasons. `features` and `reasons`
    hold a customer's values, so they are null for a read-only key. A query from before the
    database's upgrade to format 2 has no `seq`, `time` or `rule`.
    """

    id: str
    features: Features | None
    rule: RuleText | None
    release: int | None
    target: Label | None
    reasons: list[ReasonInfo] | None
    seq: int | None
    time: datetime | None
    true_label: Label | None
    corrected_from: Label | None
    status: Status
    followers: list[FollowerAnswer]


class DecisionPage(TypedDict):
    """Likeliest first. Pass `next` as `before` for the page that follows."""

    decisions: list[DecisionInfo]
    next: str | None


class ChangeInfo(TypedDict):
    """`rule` has its wording and figures of that moment. `n_scored` is the metrics' count.

    `before` and `after` are the rule, or the settings that changed. Null is "not there".
    """

    seq: int
    time: datetime
    n_learned: int
    n_scored: int
    kind: ChangeKind
    rule: RuleJSON | None
    feature: str | None
    detail: dict[str, Any] | None
    before: dict[str, Any] | None
    after: dict[str, Any] | None


class HistoryPage(TypedDict):
    """Newest first. Pass `next` as `before` for the page that follows."""

    changes: list[ChangeInfo]
    next: int | None


class PastForeground(TypedDict):
    """`seq` is that of the last change up to the time."""

    seq: int
    foreground: list[RuleJSON]


class CheckpointInfo(TypedDict):
    id: int
    seq: int
    time: datetime
    reason: CheckpointReason


class CheckpointList(TypedDict):
    """Newest first."""

    checkpoints: list[CheckpointInfo]


def _known(value: Value) -> Value:
    if value is None or value != value:
        raise ValueError("an unknown value cannot be forgotten")
    return value


@with_config(request_config({"feature": "email", "value": "someone@example.com"}))
class ValueToForget(TypedDict):
    feature: Text
    value: Annotated[Value, AfterValidator(_known)]


class Forgotten(TypedDict):
    """What was removed from the model, and the followers from which it was removed too."""

    seq: int
    n_examples: int
    n_rules: int
    n_decisions: int
    n_checkpoints: int
    followers: list[str]
