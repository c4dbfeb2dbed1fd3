"""Replay an action of format 2, so that it does what its expert saw it do."""

from contextlib import suppress
from typing import Any

from yails_service.core.validation import refusing
from yails_service.store.records import Action
from yails_stream import UnknownRuleError, YAILSClassifier, parse_rule

CHANGED_SINCE = ("add_rule", "edit_rule", "pin_rule", "allow_rule", "ban_feature")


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
        conditions, label = parse_rule(wording, model.features, model.classes, strict=False)
        for rule in rules:
            if (set(rule.conditions), rule.label) == (set(conditions), label):
                return {**action, "id": rule.id}
        if kind in ("allow_rule", "remove_rule"):
            raise UnknownRuleError(action["id"])
        return {**action, "id": model.add_rule(wording, check=False).id}


def perform(model: YAILSClassifier, action: Action) -> Any:
    """No rule was refused for its sense, a pin made a rule an expert's, and bans deleted rules."""
    with refusing():
        match action["type"]:
            case "add_rule":
                return model.add_rule(action["text"], check=False)
            case "edit_rule":
                return model.edit_rule(action["id"], action["text"], check=False)
            case "pin_rule":
                rule = model.rule(action["id"])
                return rule if rule.expert else model.edit_rule(rule.id, str(rule), check=False)
            case "allow_rule":
                model.allow_rule(action["id"])
                if any(rule.id == action["id"] for rule in model.expert_rules):
                    model.remove_rule(action["id"])
            case "ban_feature":
                model.ban_feature(action["feature"])
                for rule in model.banned_rules:
                    if rule.asleep:
                        perform(model, {"type": "allow_rule", "id": rule.id})
                for rule in model.expert_rules:
                    if rule.asleep:
                        model.remove_rule(rule.id)
    return None
