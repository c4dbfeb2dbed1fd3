"""A value that is being forgotten, and the mark that takes its place in what must be kept."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from yails_service.schemas.rules import ReasonInfo
from yails_service.schemas.values import Value
from yails_service.store.records import Action, StoredQuery
from yails_stream import Condition, Contains, Interval, Trace, ValueSet
from yails_stream.rules.json_form import RuleJSON, rule_from_json, rule_to_json
from yails_stream.rules.literals import format_name, read_bare

MARK = "_forgotten_"  # stands where the value stood in a past rule; it is also one word
# A printed value after what introduces it. One without quotes may be several words.
_PRINTED = re.compile(
    r'(contains? |[ !]= |, |\{)("(?:[^"\\]|\\.)*"|[^,{}"]+?)(?=[,}]| AND | THEN |$)'
)


class Erasure(NamedTuple):
    """The place of the `forget` record, and then the fields of the library's `Trace`."""

    seq: int
    feature: str
    value: Value
    is_text: bool
    is_numeric: bool = False

    @property
    def trace(self) -> Trace:
        return _trace(*self[1:])

    @property
    def record(self) -> Action:
        return {
            "type": "forget",
            "feature": self.feature,
            "value": self.value,
            "is_text": self.is_text,
            "is_numeric": self.is_numeric,
        }

    def mask_note(self, note: str | None) -> str | None:
        return self.trace.mask(note, MARK)

    def mask_rule(self, rule: RuleJSON) -> RuleJSON:
        if note := rule.get("note"):
            rule = {**rule, "note": self.mask_note(note)}
        if all(condition["feature"] != self.feature for condition in rule["conditions"]):
            return rule
        past = rule_from_json(rule)
        return rule_to_json(replace(past, conditions=tuple(map(self._mask, past.conditions))))

    def mask_decision(self, asked: StoredQuery) -> StoredQuery:
        """For one whose features lack the value. Its rule and its reasons may still name it."""
        masked = asked.copy()
        if rule := asked["rule"]:
            masked["rule"] = {**rule, "text": self.mask_text(rule["text"])}
        if "reasons" in asked:
            masked["reasons"] = list(map(self._mask_reason, asked["reasons"]))
        return masked

    def mask_text(self, text: str) -> str:
        """For a decision's rule, which does not parse if a long list in it was cut short."""
        return _masked_text(self.trace, text) if format_name(self.feature) in text else text

    def _mask_reason(self, reason: ReasonInfo) -> ReasonInfo:
        """A reason names the query's own value, or a word that its text may lack."""
        text = self.mask_text(reason["text"])
        return reason if text == reason["text"] else {**reason, "value": MARK, "text": text}

    def _mask(self, condition: Condition) -> Condition:
        trace = self.trace
        if not trace.is_named_by(condition):
            return condition
        if isinstance(condition, Interval) and trace.is_alone_in(condition):
            return ValueSet(self.feature, (MARK,))
        return with_mark(condition, trace.is_named_by, MARK)


def trace_in(record: Action) -> Trace:
    """The test that a `forget` record stands for."""
    is_text, is_numeric = record.get("is_text", False), record.get("is_numeric", False)
    return Trace(record["feature"], record["value"], is_text, is_numeric)


def with_mark(condition: Condition, is_hidden: Callable[[Any], bool], mark: str) -> Condition:
    """`is_hidden` is asked about a condition on one word, or on one of the listed values."""
    if isinstance(condition, ValueSet):
        ones = ((value, ValueSet(condition.feature, (value,))) for value in condition.values)
        return replace(condition, values=tuple(mark if is_hidden(c) else v for v, c in ones))
    if isinstance(condition, Contains) and is_hidden(condition):
        return replace(condition, word=mark)
    return condition


_trace = lru_cache(maxsize=16, typed=True)(Trace)


@lru_cache(maxsize=1024)
def _masked_text(trace: Trace, text: str) -> str:
    def mask(found: re.Match[str]) -> str:
        lead, printed = found.groups()
        with suppress(ValueError):  # it only looked like a value
            value: Any = json.loads(printed) if printed[0] == '"' else read_bare(printed)
            name, is_word = trace.feature, lead.startswith("contain")
            if trace.is_named_by(
                Contains(name, str(value)) if is_word else ValueSet(name, (value,))
            ):
                return lead + MARK
        return found[0]

    return _PRINTED.sub(mask, text)
