"""What each typed record of the log does to a model."""

from contextlib import suppress
from typing import Any

from yails_service.core.validation import refusing
from yails_service.errors import ConflictError
from yails_service.store.records import Action
from yails_stream import Rule, UnknownRuleError, YAILSClassifier


def with_present_id(model: YAILSClassifier, action: Action) -> Action:
    """An action of an earlier release finds its rule by its wording. If the rule is gone, it is
    written anew, to be edited, pinned or banned."""
    if "wording" not in action:
        return action
    kind, wording = action["type"], action["wording"]
    rules = model.banned_rules if kind == "allow_rule" else model.expert_rules
    with suppress(UnknownRuleError):
        rules += [] if kind == "allow_rule" else [model.rule(action["id"])]
    if any((rule.id, str(rule)) == (action["id"], wording) for rule in rules):
        return action
    with refusing():
        meant = model.preview_rule(wording)
        for rule in rules:
            if (set(rule.conditions), rule.label) == (set(meant.conditions), meant.label):
                return {**action, "id": rule.id}
        if kind in ("allow_rule", "remove_rule"):
            raise UnknownRuleError(action["id"])
        return {**action, "id": model.add_rule(wording).id}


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


def perform(model: YAILSClassifier, action: Action) -> Any:
    """Returns what the library does. If it raises a `ServiceError`, the model is unchanged."""
    with refusing():
        match action["type"]:
            case "query":
                model.predict_one(action["features"])
            case "promote":
                model.promote(action["id"])
            case "add_rule":
                return model.add_rule(action["text"])
            case "edit_rule":
                return model.edit_rule(action["id"], action["text"])
            case "pin_rule":
                return model.pin(action["id"])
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
                return model.forget(action["feature"], action["value"])
            case "configure":
                if params := action["changes"].get("params"):
                    # An earlier release may have logged some that this model no longer has.
                    model.mutate({name: params[name] for name in model.params if name in params})
    return None
