"""What each typed record of the log does to a model."""

from contextlib import suppress
from typing import Any

from yails_service.core import former_actions
from yails_service.core.history import Cause
from yails_service.core.validation import refusing
from yails_service.errors import ConflictError
from yails_service.store.erasure import trace_in
from yails_service.store.records import Action
from yails_stream import Rule, UnknownRuleError, YAILSClassifier
from yails_stream.rules.json_form import rule_to_json

REFUSABLE = ("add_rule", "edit_rule", "move_rule", "pin_rule", "unpin_rule")


def target_of(model: YAILSClassifier, action: Action) -> Rule | None:
    """The rule that the action names, if it names one. Raises if the model has no such rule."""
    if "id" not in action:
        return None
    banned = model.banned_rules if action["type"] == "allow_rule" else []
    with refusing():
        rule = next((r for r in banned if r.id == action["id"]), None) or model.rule(action["id"])
    if action.get("version", rule.version) != rule.version:
        detail = f"rule {rule.id} has been reworded: its version {rule.version} reads {rule}"
        raise ConflictError(detail, field="version")
    return rule


def steer(model: YAILSClassifier, action: Action) -> tuple[Any, Cause]:
    """Perform an expert's action. Returns its result, and what the history tells of it."""
    kind: Any = action["type"]
    action = former_actions.with_present_id(model, action)
    target, was_banned = target_of(model, action), action.get("feature") in model.banned_features
    order = _order(model) if kind == "move_rule" else None
    is_former = "format" not in action and kind in former_actions.CHANGED_SINCE
    result = (former_actions.perform if is_former else perform)(model, action)
    before = rule_to_json(target) if target else None
    if order:
        return result, Cause(kind, before, before=order, after=_order(model))
    if target and kind == "allow_rule":
        with suppress(UnknownRuleError):  # it may be back in force
            before = rule_to_json(model.rule(target.id))
    if isinstance(result, Rule):
        return result, Cause(kind, rule_to_json(result), before=before)
    cause = Cause(kind, before, action.get("feature"))
    if kind in ("ban_feature", "allow_feature"):
        cause = cause._replace(
            before={"banned": was_banned}, after={"banned": kind == "ban_feature"}
        )
    return result, cause


def _order(model: YAILSClassifier) -> dict[str, list[int]]:
    return {"order": [rule.id for rule in model.expert_rules]}


def perform(model: YAILSClassifier, action: Action, dry_run: bool = False) -> Any:
    """Returns what the library does. If it raises a `ServiceError`, the model is unchanged.

    A `dry_run` is for the actions that are `REFUSABLE`.
    """
    with refusing():
        match action["type"]:
            case "query":
                model.predict_one(action["features"])
            case "promote":
                model.promote(action["id"])
            case "add_rule":
                return model.add_rule(
                    action["text"],
                    action["ahead_of"],
                    action["note"],
                    action["author"],
                    dry_run=dry_run,
                )
            case "edit_rule":
                return model.edit_rule(
                    action["id"], action["text"], action["note"], action["author"], dry_run=dry_run
                )
            case "move_rule":
                return model.move_rule(action["id"], action["ahead_of"], dry_run=dry_run)
            case "unpin_rule":
                return model.unpin(action["id"], dry_run=dry_run)
            case "pin_rule":
                return model.pin(action["id"], dry_run=dry_run)
            case "remove_rule":
                model.remove_rule(action["id"])
            case "ban_rule":
                model.ban_rule(action["id"])
            case "allow_rule":
                model.allow_rule(action["id"])
            case "ban_feature":
                model.ban_feature(action["feature"])
            case "allow_feature":
                model.allow_feature(action["feature"])
            case "forget":
                return model.forget(action["feature"], trace_in(action))
            case "configure":
                if params := action["changes"].get("params"):
                    # An earlier release may have logged some that this model no longer has.
                    model.mutate({name: params[name] for name in model.params if name in params})
    return None
