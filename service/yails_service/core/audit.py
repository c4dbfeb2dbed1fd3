"""Looking back: a decision by its id, the foreground's changes, and the foreground at a time."""

import math
from datetime import UTC, datetime
from typing import Any

from yails_service.core.live_model import LiveModel
from yails_service.errors import NotFoundError
from yails_service.schemas.audit import (
    ChangeKind,
    CheckpointInfo,
    DecisionInfo,
    GivenAnswer,
    HistoryPage,
    PastForeground,
)
from yails_service.store import history
from yails_service.store.checkpoints import Checkpoint
from yails_service.store.database import Database
from yails_service.store.decisions import asked_of, read_decision
from yails_service.store.records import Answer, decode

_END = 2**63 - 1  # beyond every seq


async def decision(database: Database, live: LiveModel, id: str) -> DecisionInfo:
    found = await database.read(read_decision, live.name, id)
    if found is None or found.body is None:
        detail = f"no decision has the id {id!r}: no query had it, or it is no longer kept"
        if leader := live.options.follows:
            detail += f"; a follower's answers are in the decisions of {leader!r}"
        raise NotFoundError(detail, field="id")
    asked = asked_of(found)
    status: Any = "labelled" if found.label_seq else "defaulted" if found.label else "expired"
    return {
        "id": id,
        "features": asked["features"],
        **given_answer(asked["answer"]),
        "rule": asked["rule"],
        "target": asked.get("target"),
        "reasons": asked.get("reasons"),
        "seq": asked["seq"],
        "time": None if asked["seq"] is None else _moment(found.time),
        "true_label": decode(found.label) if found.label else None,
        "status": status if found.closed else "waiting",
        "followers": [
            {"name": name, **given_answer(answer)} for name, _, answer in asked.get("followers", ())
        ],
    }


async def changes(
    database: Database, live: LiveModel, before: int | None, kind: ChangeKind | None, limit: int
) -> HistoryPage:
    unsaved, head = live.state.history.copy_chapter()["changes"], live.head
    end = min(head.seq + 1, _END if before is None else before)
    page, next = await database.read(history.read_changes, head.key, unsaved, end, kind, limit)
    shown: list[Any] = [{**change, "time": _moment(change["time"])} for change in page]
    for change in shown:
        change.pop("order", None)
    return {"changes": shown, "next": next}


async def foreground_at(database: Database, live: LiveModel, at: datetime) -> PastForeground:
    seconds = (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
    # A change's time is shown to the microsecond, and asking for that time must include it.
    seconds += 1e-6
    chapter, head = live.state.history.copy_chapter(), live.head
    unsaved = chapter["changes"]
    if not unsaved or unsaved[0]["time"] > seconds:
        end = unsaved[0]["seq"] if unsaved else head.seq + 1
        stored = await database.read(history.read_chapter_at, head.key, end, seconds)
        if stored is None:
            upgraded = live.options.upgraded
            is_first = not await database.read(history.read_chapter_at, head.key, end, math.inf)
            if upgraded and upgraded <= seconds and is_first:
                return _past(unsaved[0]["seq"] - 1 if unsaved else head.seq, chapter["foreground"])
            raise NotFoundError(f"the model's history begins after {at.isoformat()}", field="at")
        chapter = stored
    # The clocks of two replicas may differ a little, so the log's order decides.
    n_past = max(i for i, change in enumerate(chapter["changes"], 1) if change["time"] <= seconds)
    past = chapter["changes"][:n_past]
    return _past(past[-1]["seq"], history.foreground_after(chapter["foreground"], past))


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
