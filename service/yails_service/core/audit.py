"""Looking back: a decision by its id, the foreground's changes, and the foreground at a time."""

import math
from datetime import UTC, datetime
from typing import Any

from yails_service.core.hiding import Hider, hide
from yails_service.core.live_model import LiveModel
from yails_service.core.validation import find_class
from yails_service.errors import NotFoundError
from yails_service.schemas.audit import (
    ChangeKind,
    CheckpointInfo,
    DecisionInfo,
    DecisionPage,
    GivenAnswer,
    HistoryPage,
    PastForeground,
    Status,
)
from yails_service.store import history
from yails_service.store.checkpoints import Checkpoint
from yails_service.store.database import Database
from yails_service.store.decisions import Decision, id_of, query_of, read_decision, read_queue
from yails_service.store.history import Change, Segment
from yails_service.store.records import Answer, decode, derived_for

_END = 2**63 - 1  # beyond every seq
_DEPARTURES = ("demotion", "removal", "sleep", "remove_rule", "ban_rule")


async def decision(database: Database, live: LiveModel, id: str, show_values: bool) -> DecisionInfo:
    found = await database.read(read_decision, live.name, id)
    if found is None or found.body is None:
        detail = f"no decision has the id {id!r}: no query had it, or it is no longer kept"
        if leader := live.options.follows:
            detail += f"; a follower's answers are in the decisions of {leader!r}"
        raise NotFoundError(detail, field="id")
    return (await _shown(live, [found], show_values))[0]


async def queue(
    database: Database,
    live: LiveModel,
    status: Status | None,
    label: str | None,
    before: str | None,
    limit: int,
    show_values: bool,
) -> DecisionPage:
    start = bytes.fromhex(before or "")
    page, next = await database.read(read_queue, live.name, status, label, start, limit)
    if label is not None and not page:  # a misspelt label must not pass for an empty queue
        find_class([*live.options.labels, *live.state.answerable], label, "label")
    shown = await _shown(live, page, show_values)
    return {"decisions": shown, "next": next.hex() if next else None}


async def _shown(live: LiveModel, page: list[Decision], show_values: bool) -> list[DecisionInfo]:
    shown = [_decision_info(found, live) for found in page]
    if not show_values:
        await hide(live, shown, Hider.decision)
    return shown


def _decision_info(found: Decision, live: LiveModel) -> DecisionInfo:
    asked = query_of(found)
    features = asked["features"] | derived_for(asked, live.head.key)
    return {
        "id": id_of(found),
        "features": features,
        **given_answer(asked["answer"]),
        "rule": asked["rule"],
        "release": asked.get("release"),
        "target": asked.get("target"),
        "reasons": asked.get("reasons"),
        "seq": asked["seq"],
        "time": None if asked["seq"] is None else _moment(found.time),
        "true_label": decode(found.label) if found.label else None,
        "corrected_from": decode(found.corrected_from) if found.corrected_from else None,
        "status": found.status,
        "followers": [
            {"name": name, **given_answer(answer)} for name, _, answer in asked.get("followers", ())
        ],
    }


async def changes(
    database: Database, live: LiveModel, before: int | None, kind: ChangeKind | None, limit: int
) -> HistoryPage:
    unsaved, head = live.state.history.copy_segment()["changes"], live.head
    end = min(head.seq + 1, _END if before is None else before)
    page, next = await database.read(history.read_changes, head.key, unsaved, end, kind, limit)
    return {"changes": list(map(_change_info, page)), "next": next}


def _change_info(change: Change) -> Any:
    """The store holds a change's rule once, be it what came before or what came after."""
    sides = {"before": change.get("before"), "after": change.get("after")}
    side = "before" if change["kind"] in _DEPARTURES else "after"
    shown = {
        **change,
        **sides,
        side: sides[side] or change["rule"],
        "time": _moment(change["time"]),
    }
    shown.pop("order", None)
    return shown


async def foreground_after(database: Database, live: LiveModel, seq: int) -> PastForeground:
    """The changes of one batch share a time, so only a `seq` tells them apart."""
    unsaved = live.state.history.copy_segment()
    segment: Segment | None = unsaved
    if not unsaved["changes"] or unsaved["changes"][0]["seq"] > seq:
        segment = await database.read(history.read_segment_at, live.head.key, seq + 1, math.inf)
    if segment is None:
        raise NotFoundError(f"the model's history begins after seq {seq}", field="at_seq")
    past = [change for change in segment["changes"] if change["seq"] <= seq]
    return _past(past[-1]["seq"], history.foreground_after(segment["foreground"], past))


async def foreground_at(database: Database, live: LiveModel, at: datetime) -> PastForeground:
    seconds = (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
    # A change's time is shown to the microsecond, and asking for that time must include it.
    seconds += 1e-6
    segment, head = live.state.history.copy_segment(), live.head
    unsaved = segment["changes"]
    if not unsaved or unsaved[0]["time"] > seconds:
        end = unsaved[0]["seq"] if unsaved else head.seq + 1
        stored = await database.read(history.read_segment_at, head.key, end, seconds)
        if stored is None:
            upgraded = live.options.upgraded
            is_first = not await database.read(history.read_segment_at, head.key, end, math.inf)
            if upgraded and upgraded <= seconds and is_first:
                return _past(unsaved[0]["seq"] - 1 if unsaved else head.seq, segment["foreground"])
            raise NotFoundError(f"the model's history begins after {at.isoformat()}", field="at")
        segment = stored
    # The clocks of two replicas may differ a little, so the log's order decides.
    n_past = max(i for i, change in enumerate(segment["changes"], 1) if change["time"] <= seconds)
    past = segment["changes"][:n_past]
    return _past(past[-1]["seq"], history.foreground_after(segment["foreground"], past))


def checkpoint_info(checkpoint: Checkpoint) -> CheckpointInfo:
    id, seq, seconds, reason = checkpoint
    return {"id": id, "seq": seq, "time": _moment(seconds), "reason": reason}


def _past(seq: int, foreground: list[Any]) -> PastForeground:
    return {"seq": seq, "foreground": foreground}


def given_answer(answer: Answer) -> GivenAnswer:
    label, source, classes, probabilities = answer
    pairs = zip(classes or (), probabilities or (), strict=True)
    shown: list[Any] = [{"label": name, "probability": p} for name, p in pairs]
    return {"label": label, "probabilities": shown, "source": source}


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
