"""The history of a model's foreground, stored in segments: one with each snapshot."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NotRequired, TypedDict

from sqlalchemy import ColumnElement, Connection, func, select

from yails_service.schemas.audit import ChangeKind
from yails_service.store.erasure import Erasure
from yails_service.store.records import decode, encode
from yails_service.store.tables import history
from yails_stream.rules.json_form import RuleJSON

CHARACTERS_PER_PAGE = 2**20  # of rules, which may list thousands of values


class Change(TypedDict):
    """The last change of each `seq` has `order`: the ids of the foreground after it."""

    seq: int
    time: float
    n_learned: int
    n_scored: int
    kind: ChangeKind
    rule: RuleJSON | None
    feature: str | None
    detail: dict[str, Any] | None
    before: NotRequired[Any]  # format 2 kept neither
    after: NotRequired[Any]
    order: NotRequired[list[int]]


class Segment(TypedDict):
    """A foreground, and the changes that followed it, oldest first."""

    foreground: list[RuleJSON]
    changes: list[Change]


def foreground_after(start: list[RuleJSON], changes: Iterable[Change]) -> list[RuleJSON]:
    rules = {rule["id"]: rule for rule in start}
    order = list(rules)
    for change in changes:
        if rule := change["rule"]:
            rules[rule["id"]] = rule
        order = change.get("order", order)
    return [rules[id] for id in order]


def masked(segment: Segment, erasure: Erasure) -> Segment:
    def mask(change: Any) -> Any:
        keys = [key for key in ("rule", "before") if "conditions" in (change.get(key) or ())]
        if change["kind"] == "release":
            return change | {
                "detail": change["detail"] | {"note": erasure.mask_note(change["detail"]["note"])}
            }
        return change | {key: erasure.mask_rule(change[key]) for key in keys}

    return {
        "foreground": list(map(erasure.mask_rule, segment["foreground"])),
        "changes": list(map(mask, segment["changes"])),
    }


def save_segment(connection: Connection, model: int, segment: Segment, kept_bytes: int) -> None:
    if not segment["changes"]:
        return
    first, mine = segment["changes"][0], history.c.model == model
    # After a damaged snapshot, the replay of the log tells some changes again.
    connection.execute(history.delete().where(mine, history.c.seq >= first["seq"]))
    kinds = " ".join(sorted({change["kind"] for change in segment["changes"]}))
    place = {"model": model, "seq": first["seq"], "time": first["time"]}
    connection.execute(history.insert(), {**place, "kinds": kinds, "body": encode(segment)})

    sizes = select(history.c.seq, func.length(history.c.body)).where(mine)
    newest_first = connection.execute(sizes.order_by(history.c.seq.desc())).all()
    totals = accumulate(size for _, size in newest_first)
    for (seq, _), total in zip(newest_first, totals, strict=True):
        if total > kept_bytes:
            connection.execute(history.delete().where(mine, history.c.seq < seq))
            return


def read_segments(
    connection: Connection, model: int, before: int, *filters: ColumnElement[bool]
) -> Iterator[Segment]:
    """The segments that begin before this `seq`, newest first, read as they are needed."""
    newest = select(history.c.seq, history.c.body).filter_by(model=model).where(*filters)
    newest = newest.order_by(history.c.seq.desc()).limit(1)
    while row := connection.execute(newest.where(history.c.seq < before)).first():
        before = row.seq
        yield decode(row.body)


def read_changes(
    connection: Connection,
    model: int,
    unsaved: list[Change],
    before: int,
    kind: ChangeKind | None,
    limit: int,
) -> tuple[list[Change], int | None]:
    """A page, newest first, and the `before` of the next. Changes of one `seq` stay together."""

    def newest_first() -> Iterator[Change]:
        yield from reversed(unsaved)
        end = min(before, unsaved[0]["seq"]) if unsaved else before
        filters = [history.c.kinds.contains(kind, autoescape=True)] if kind else []
        for segment in read_segments(connection, model, end, *filters):
            yield from reversed(segment["changes"])

    page: list[Change] = []
    n_characters = 0
    for change in newest_first():
        if change["seq"] < before and kind in (None, change["kind"]):
            is_full = len(page) >= limit or n_characters > CHARACTERS_PER_PAGE
            if is_full and change["seq"] < page[-1]["seq"]:
                return page, page[-1]["seq"]
            page.append(change)
            n_characters += len(change["rule"]["text"]) if change["rule"] else 0
    return page, None


def read_segment_at(connection: Connection, model: int, before: int, at: float) -> Segment | None:
    return next(read_segments(connection, model, before, history.c.time <= at), None)
