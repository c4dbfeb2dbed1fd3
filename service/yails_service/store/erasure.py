"""A value that is being forgotten: how to tell it in a stored query, and take it out of a rule."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from yails_service.schemas.rules import ReasonInfo
from yails_service.schemas.values import Features, Value
from yails_service.store.records import Asked
from yails_stream import Condition, Contains, ValueSet
from yails_stream.data.text import words
from yails_stream.data.values import as_category
from yails_stream.rules.json_form import RuleJSON, rule_from_json, rule_to_json
from yails_stream.rules.literals import format_name, format_value, quote
from yails_stream.yails.forgetting import mask_note

MARK = "_forgotten_"  # stands where the value stood in a past rule; it is also one word
_BOOLEANS = {"1": "True", "0": "False"}


class Erasure(NamedTuple):
    """`seq` is the place of the `forget` record. On a text feature the value is some words."""

    seq: int
    feature: str
    value: Value
    is_text: bool

    @property
    def spelling(self) -> str:
        return _spelling(self.value)

    def may_be_in(self, bodies: list[bytes]) -> list[bool]:
        """A quick look at JSON: False means that the value is not there."""
        plain_parts = re.findall(r"[a-z0-9]+", self.spelling.lower())
        is_spelled_one_way = isinstance(self.value, str) and self.value.isascii()
        is_spelled_one_way &= self.value not in _BOOLEANS
        clue = max(plain_parts, key=len, default="").encode() if is_spelled_one_way else b""
        return [clue in body.lower() for body in bodies]

    def is_in(self, features: Features) -> bool:
        held = features.get(self.feature)
        if held is None:
            return False
        if self.is_text and (wanted := words(self.spelling)):
            return f" {' '.join(wanted)} " in f" {' '.join(words(_spelling(held)))} "
        return _key(held) == _key(self.value)

    def mask_note(self, note: str | None) -> str | None:
        return mask_note(note, self.spelling, MARK)

    def mask_rule(self, rule: RuleJSON) -> RuleJSON:
        if note := rule.get("note"):
            rule = {**rule, "note": self.mask_note(note)}
        if all(condition["feature"] != self.feature for condition in rule["conditions"]):
            return rule
        past = rule_from_json(rule)
        return rule_to_json(replace(past, conditions=tuple(map(self._mask, past.conditions))))

    def mask_decision(self, asked: Asked) -> Asked:
        """For one whose features lack the value. Its rule and its reasons may still name it."""
        masked = asked.copy()
        if rule := asked["rule"]:
            masked["rule"] = {**rule, "text": self.mask_text(rule["text"])}
        if "reasons" in asked:
            masked["reasons"] = list(map(self._mask_reason, asked["reasons"]))
        return masked

    def mask_text(self, text: str) -> str:
        """For a decision's rule, which does not parse if a long list in it was cut short."""
        if format_name(self.feature) not in text:
            return text
        return _printed(self.spelling, _key(self.value)).sub(MARK, text)

    def _mask_reason(self, reason: ReasonInfo) -> ReasonInfo:
        """A reason names the query's own value, or a word that its text may lack."""
        text = self.mask_text(reason["text"])
        return reason if text == reason["text"] else {**reason, "value": MARK, "text": text}

    def _mask(self, condition: Condition) -> Condition:
        if condition.feature != self.feature:
            return condition
        if isinstance(condition, ValueSet):
            key = _key(self.value)
            values = (MARK if _key(value) == key else value for value in condition.values)
            return replace(condition, values=tuple(values))
        if isinstance(condition, Contains) and condition.word in words(self.spelling):
            return replace(condition, word=MARK)
        return condition


def _spelling(value: Any) -> str:
    """A customer's number is the same as 21, 21.0 and "21"."""
    return str(as_category(value))


def _key(value: Any) -> str:
    """And True is the same as 1."""
    return _spelling(int(value) if isinstance(value, bool) else value)


@lru_cache(maxsize=16)
def _printed(spelling: str, key: str) -> re.Pattern[str]:
    """Finds the value in a rule's text: alone or in a list, or its words after `contains`."""
    value = "|".join(map(re.escape, (key, format_value(key), _BOOLEANS.get(key, key))))
    word = "|".join(re.escape(quote(word)) for word in words(spelling)) or "(?!)"
    listed = rf"(?:(?<=[ !]= )|(?<=, )|(?<={{))(?:{value})(?=[,}}]| AND | THEN )"
    return re.compile(rf"{listed}|(?:(?<=contains )|(?<=contain ))(?:{word})")
