"""What a log holds, and the writes that put it there."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from pydantic_core import from_json, to_json

import yails_stream
from yails_service.schemas.models import ModelOptions
from yails_service.schemas.rules import ReasonInfo, RuleText
from yails_service.schemas.traffic import Event, LateLabel, Receipt
from yails_service.schemas.values import Features, Id, Label, Source, Value

# The label, its source, the classes and their probabilities. Format 1 kept only the first two.
Answer = tuple[Label | None, Source, list[Label] | None, list[float] | None]


class StoredQuery(TypedDict):
    """A stored query, and what it was told. Format 1 kept no `seq`."""

    features: Features
    answer: Answer
    rule: RuleText | None
    seq: int | None
    target: NotRequired[Label | None]  # with `reasons`, if the query asked for them
    reasons: NotRequired[list[ReasonInfo]]
    release: NotRequired[int]  # the one that was being served
    live: NotRequired[Answer]  # with `release`: what the live model would have answered
    followers: NotRequired[list[tuple[str, int, Answer]]]  # each with its name and key
    derived: NotRequired[list[tuple[int, Features]]]  # by each model's profiles, with its key
    passed_over: NotRequired[list[int]]  # the keys of followers that could not take it


class Labelled(TypedDict):
    """A stored query whose label has come, with the features that this model derived for it.

    `answer` is null if this model was not asked.
    """

    features: Features
    answer: Answer | None
    label: Label
    number: NotRequired[int]  # of its decision; formats 1 and 2 lack it


class Correction(Labelled):
    """`label` replaces `old`, which was in this log by the record `learned_at`, if known."""

    type: Literal["relabel"]
    old: Label
    learned_at: int | None


class Action(TypedDict):
    """Every record that is neither an example nor a correction."""

    type: Literal[
        "query",  # features: the background answered it, under `promote_on="predict"`
        "observe",  # features: of a stored query, for the profiles to count
        "pass_over",  # n_examples: of its leader's, which a follower could not take
        "promote",  # id: how format 1 logged such a query, by the rule that answered
        "add_rule",  # text, ahead_of, note, author
        "edit_rule",  # id, text, note, author
        "move_rule",  # id, ahead_of
        "pin_rule",  # id
        "unpin_rule",  # id
        "remove_rule",  # id
        "ban_rule",  # id
        "allow_rule",  # id
        "ban_feature",  # feature
        "allow_feature",  # feature
        "forget",  # feature, value, is_text, is_numeric
        "configure",  # changes: the body of a PATCH; before
        "release",  # rules, note, author
        "delete_release",  # release
    ]
    id: NotRequired[int]
    version: NotRequired[int]  # the wording of rule `id` that the expert saw
    wording: NotRequired[str]  # of rule `id`, where a release that learned otherwise logged this
    features: NotRequired[Features]
    text: NotRequired[str]
    ahead_of: NotRequired[int | None]  # an expert's rule; without one, it goes last
    format: NotRequired[int]  # of an expert's action, since 3
    feature: NotRequired[str]
    value: NotRequired[Value]
    is_text: NotRequired[bool]  # with `is_numeric`: as in the library's `Trace`, since 3
    is_numeric: NotRequired[bool]
    changes: NotRequired[ModelOptions]
    before: NotRequired[dict[str, Any]]  # the options that `changes` names, as they were
    rules: NotRequired[str]  # as `RuleSet.to_json` wrote them
    note: NotRequired[str | None]
    author: NotRequired[str | None]
    release: NotRequired[int]
    n_examples: NotRequired[int]


Record = Event | Labelled | Correction | Action


class Entry(NamedTuple):
    """A row of the log: records that were committed together."""

    time: float
    records: list[Record]
    n_bytes: int


class Head(NamedTuple):
    """Where a model stands: which model of that name, which options, snapshot and record."""

    key: int
    revision: int
    generation: int
    seq: int


@dataclass(slots=True)
class Learn:
    events: list[Event]
    is_batch: bool = False
    batch_id: Id | None = None
    keeps_order: bool = False  # even if it is grouped by class
    passed_over: Collection[int] = ()  # the keys of followers that cannot take it


@dataclass(slots=True)
class GiveLabels:
    labels: list[LateLabel]
    is_batch: bool = False
    passed_over: Collection[int] = ()


@dataclass(slots=True)
class Ask:
    """What queries leave behind. `stored` holds each one's position in its batch, if any."""

    stored: list[tuple[int | None, Id, StoredQuery]]
    promotions: list[Action]

    @property
    def is_logged(self) -> bool:
        return bool(self.promotions) or any("derived" in asked for _, _, asked in self.stored)


class AskReceipt(Receipt):
    """`repeats` has the first decision of each query that asked for reasons again, by position."""

    repeats: dict[int, StoredQuery]


@dataclass(slots=True)
class Act:
    """`labels` are those that the action's rules conclude."""

    action: Action
    labels: Sequence[Label] = ()


@dataclass(slots=True)
class Forget:
    trace: yails_stream.Trace


class EndWaits:
    """Close some queries that have waited long enough. Its receipt counts them as `learned`."""


Write = Learn | GiveLabels | Ask | Act | Forget | EndWaits


def as_stored(given: yails_stream.Answer) -> Answer:
    label, odds, source, _ = given
    return label, source, list(odds), list(odds.values())


def live_answer(asked: StoredQuery) -> Answer:
    return asked.get("live", asked["answer"])


def follower_answer(asked: StoredQuery, follower: int) -> Answer | None:
    return next((answer for _, key, answer in asked.get("followers", ()) if key == follower), None)


def derived_for(asked: StoredQuery, model: int) -> Features:
    return next((derived for key, derived in asked.get("derived", ()) if key == model), {})


def encode(value: object) -> bytes:
    """JSON from which a replay reads exactly the values that were sent, infinity included."""
    return to_json(value, inf_nan_mode="constants")


def decode(body: bytes) -> Any:
    return from_json(body, allow_inf_nan=True)
