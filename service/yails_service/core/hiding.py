"""What a read-only key sees of the past: no value that today's learned rules may not name.

A young model cannot yet tell that a feature holds ids, so its rules may have named one.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from yails_service.core.live_model import LiveModel
from yails_service.schemas.audit import DecisionInfo
from yails_service.store.erasure import MARK, with_mark
from yails_stream import Contains, Rule, ValueSet, YAILSClassifier, parse_rule
from yails_stream.rules.json_form import RuleJSON, rule_from_json, rule_to_json

HIDDEN = "_hidden_"


class Hider:
    def __init__(self, model: YAILSClassifier):
        self._may_show = cache(model.may_show)

    def rule(self, saved: RuleJSON) -> RuleJSON:
        rule = rule_from_json(saved)
        masked = rule if rule.expert else self._masked(rule)
        return saved if masked.conditions == rule.conditions else rule_to_json(masked)

    def change(self, change: Any) -> Any:
        sides = [key for key in ("rule", "before", "after") if "conditions" in (change[key] or ())]
        return change | {key: self.rule(change[key]) for key in sides}

    def decision(self, decision: DecisionInfo) -> DecisionInfo:
        shown: DecisionInfo = {**decision, "features": None, "reasons": None}
        if (rule := shown["rule"]) and shown["source"] != "expert" and not shown["release"]:
            shown["rule"] = {**rule, "text": self._text(rule["text"])}
        return shown

    def _text(self, text: str) -> str:
        try:
            rule = Rule(0, *parse_rule(text, strict=False), 0.0, 0.0, 0, 0.0)
        except ValueError:  # a long list was cut short; only frequent values come in long lists
            return text
        return text if (masked := self._masked(rule)).conditions == rule.conditions else str(masked)

    def _masked(self, rule: Rule) -> Rule:
        conditions = tuple(with_mark(each, self._is_hidden, HIDDEN) for each in rule.conditions)
        return replace(rule, conditions=conditions)

    def _is_hidden(self, one: Contains | ValueSet) -> bool:
        value = one.word if isinstance(one, Contains) else one.values[0]
        return value != MARK and not self._may_show(one.feature, value)


async def hide(live: LiveModel, items: list[Any], in_one: Callable[[Hider, Any], Any]) -> None:
    """Replace each of the items, by one of `Hider`'s methods."""
    hider = Hider(live.state.model)
    items[:] = await live.scheduler.in_thread(lambda: [in_one(hider, item) for item in items])
