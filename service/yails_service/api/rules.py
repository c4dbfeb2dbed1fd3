"""Routes that show a model's rules, export them, and let an expert change them."""

import asyncio
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Path, Query, Response
from pydantic import TypeAdapter

from yails_service.api.dependencies import Called, Caller, Model, Name, PathId
from yails_service.api.parsing import parse_object
from yails_service.api.responses import json_response
from yails_service.core import audit, rule_views
from yails_service.core.hiding import Hider, hide
from yails_service.core.live_model import LiveModel
from yails_service.errors import InvalidError
from yails_service.schemas.rules import (
    ChangedRule,
    Distilled,
    NewRule,
    RuleChange,
    RuleDraft,
    RulePlace,
    Rules,
)
from yails_service.schemas.values import MAX_TEXT, Seq
from yails_service.store.records import Action
from yails_stream.profiles import sql_comment
from yails_stream.yails.freezing import MAX_RULES

SQL_TYPE = "text/plain; charset=utf-8"
_TABLE = r"^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*$"
_SIGNS = TypeAdapter(dict[str, int])
_SOME_SIGNS = '{"amount": 1, "age": -1}'

Version = Annotated[Seq | None, Query(description="Refuse with 409 if the rule was reworded since")]
Draft = Annotated[RuleDraft, Body()]
FeatureName = Annotated[str, Path(max_length=MAX_TEXT, examples=["sex"])]

router = APIRouter(prefix="/models/{name}", tags=["rules"])


@router.get("/rules", response_model=Rules)
async def list_rules(
    live: Model,
    caller: Called,
    background: Annotated[
        Seq | None, Query(description="The most background rules to list")
    ] = None,
    at: Annotated[
        datetime | None, Query(description="Only the foreground, as it stood at this time")
    ] = None,
    at_seq: Annotated[
        Seq | None, Query(description="Only the foreground, just after this record")
    ] = None,
) -> Response:
    if at is not None and at_seq is not None:
        raise InvalidError("give at or at_seq, not both", field="at_seq")
    if at is not None:
        past = await audit.foreground_at(caller.service.database, live, at)
    elif at_seq is not None:
        live = await caller.service.registry.get(live.name, at_seq)
        past = await audit.foreground_after(caller.service.database, live, at_seq)
    else:
        return json_response(await rule_views.rules(live, background))
    if not caller.may_write:
        await hide(live, past["foreground"], Hider.rule)
    return json_response(rule_views.past_rules(past))


@router.get("/distill", response_model=Distilled)
async def distill(live: Model, caller: Called) -> Response:
    """Sum up the model's window in a few rules, with BEXA."""
    return json_response(await caller.service.distill(live))


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {"application/json": {}, SQL_TYPE: {}}}},
)
async def export_rules(
    live: Model,
    caller: Called,
    format: Literal["json", "sql"] = "json",
    dialect: Annotated[
        str | None,
        Query(
            max_length=40,
            description="sqlite (the default), postgres, duckdb or spark",
            examples=["postgres"],
        ),
    ] = None,
    probability_of: Annotated[
        str | None, Query(description="A class, whose probability the SQL gives instead")
    ] = None,
    table: Annotated[
        str | None,
        Query(pattern=_TABLE, max_length=400, description="Give a whole query on this table"),
    ] = None,
    max_rules: Annotated[
        int | None, Query(ge=1, le=MAX_RULES, description="Fit a scorecard of this size anew")
    ] = None,
    monotone: Annotated[
        str | None,
        Query(
            description="Fit one anew in which the rare or second class only rises (1) or only "
            "falls (-1) with these features, given as a JSON object",
            examples=[_SOME_SIGNS],
        ),
    ] = None,
    release: Annotated[Seq | None, Query(description="Export this release instead")] = None,
) -> Response:
    """The frozen rule set: as `RuleSet.to_json` writes it, or as an SQL expression or query."""
    if format != "sql" and (dialect, probability_of, table) != (None, None, None):
        raise InvalidError("dialect, probability_of and table go with format=sql", field="format")
    signs = parse_object(_SIGNS, monotone, "monotone", "features and signs", _SOME_SIGNS)
    if release is None:
        seq, rules = await caller.service.freeze(live, max_rules, signs)
        derived = live.state.profiling.definitions_in(rules.rules)
    elif max_rules is None and signs is None:
        found = live.state.releases.get(release, "release")
        seq, rules, derived = found.seq, found.rules, found.derived
    else:
        raise InvalidError(
            "a release never changes: leave out max_rules and monotone", field="release"
        )
    if format == "sql":
        text = sql_comment(derived) + await asyncio.to_thread(
            rule_views.to_sql, rules, dialect or "sqlite", probability_of, table
        )
    else:
        text = await asyncio.to_thread(rules.to_json)
    headers = {
        "Yails-Seq": str(seq),
        "Content-Disposition": f'attachment; filename="{live.name}.{format}"',
        "X-Content-Type-Options": "nosniff",
    }
    return Response(text, 200, headers, SQL_TYPE if format == "sql" else "application/json")


@router.post("/rules", response_model=ChangedRule, status_code=201)
async def add_rule(live: Model, body: Annotated[NewRule, Body()], caller: Called) -> Response:
    """Add an expert's rule, which decides whenever it matches, unless an earlier one does."""
    action: Action = {"type": "add_rule", "ahead_of": body.get("before")}
    return json_response(await _write_rule(live, caller, action, body), 201)


@router.post("/rules/preview", response_model=ChangedRule)
async def preview_rule(live: Model, body: Annotated[NewRule, Body()], caller: Called) -> Response:
    """A rule's figures on the examples that the model remembers. Nothing changes."""
    rule = await caller.service.preview_rule(live, body["text"])
    novelty = rule_views.novelty(live, rule)
    return json_response(rule_views.changed_rule(live.state.seq, rule, novelty))


@router.put("/rules/{id}", response_model=ChangedRule)
async def edit_rule(
    live: Model, id: PathId, body: Draft, caller: Called, version: Version = None
) -> Response:
    """Reword a rule. A learned one becomes an expert's."""
    action: Action = {"type": "edit_rule", "id": id}
    return json_response(await _write_rule(live, caller, action, body, version))


@router.post("/rules/{id}/pin", response_model=ChangedRule)
async def pin_rule(live: Model, id: PathId, caller: Called, version: Version = None) -> Response:
    """Keep a learned rule in the scorecard as it is worded now. Its points are still learned."""
    seq, rule = await caller.service.act(live.name, {"type": "pin_rule", "id": id}, version)
    return json_response(rule_views.changed_rule(seq, rule, rule_views.novelty(live, rule)))


@router.delete("/rules/{id}/pin")
async def unpin_rule(name: Name, id: PathId, caller: Called, version: Version = None) -> RuleChange:
    """Let learning reword or demote a pinned rule again."""
    return await _act(name, caller, {"type": "unpin_rule", "id": id}, version)


@router.post("/rules/{id}/move")
async def move_rule(
    name: Name,
    id: PathId,
    body: Annotated[RulePlace, Body()],
    caller: Called,
    version: Version = None,
) -> RuleChange:
    """Give an expert's rule another place in the order."""
    action: Action = {"type": "move_rule", "id": id, "ahead_of": body.get("before")}
    return await _act(name, caller, action, version)


@router.delete("/rules/{id}")
async def remove_rule(
    name: Name, id: PathId, caller: Called, version: Version = None
) -> RuleChange:
    """Remove a rule. The model may learn it again."""
    return await _act(name, caller, {"type": "remove_rule", "id": id}, version)


@router.post("/rules/{id}/ban")
async def ban_rule(name: Name, id: PathId, caller: Called, version: Version = None) -> RuleChange:
    """Remove a rule, and keep it and its near copies from being learned again."""
    return await _act(name, caller, {"type": "ban_rule", "id": id}, version)


@router.delete("/rules/{id}/ban")
async def allow_rule(name: Name, id: PathId, caller: Called) -> RuleChange:
    """Lift a rule's ban."""
    return await _act(name, caller, {"type": "allow_rule", "id": id})


@router.put("/banned-features/{feature:path}")
async def ban_feature(name: Name, feature: FeatureName, caller: Called) -> RuleChange:
    """From now on, the feature affects no answer and is not stored. Rules on it sleep."""
    return await _act(name, caller, {"type": "ban_feature", "feature": feature})


@router.delete("/banned-features/{feature:path}")
async def allow_feature(name: Name, feature: FeatureName, caller: Called) -> RuleChange:
    """Lift a feature's ban. Its rules wake, and the model learns about it anew."""
    return await _act(name, caller, {"type": "allow_feature", "feature": feature})


async def _act(name: str, caller: Caller, action: Action, version: int | None = None) -> RuleChange:
    return {"seq": (await caller.service.act(name, action, version)).seq}


async def _write_rule(
    live: LiveModel, caller: Caller, action: Action, draft: RuleDraft, version: int | None = None
) -> ChangedRule:
    novelty = rule_views.novelty(live, await caller.service.preview_rule(live, draft["text"]))
    action.update({"text": draft["text"], "note": draft.get("note"), "author": draft.get("author")})
    seq, rule = await caller.service.act(live.name, action, version)
    return rule_views.changed_rule(seq, rule, novelty)
