"""A model, its metrics and its history at one place in the log. Only a record changes them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from yails_service.core import actions
from yails_service.core.history import Cause, History
from yails_service.errors import ServiceError
from yails_service.metrics import Scoreboard
from yails_service.store.erasure import Erasure
from yails_service.store.records import Action, decode, encode
from yails_stream import InputError, Rule, YAILSClassifier
from yails_stream.rules.json_form import RuleJSON, rule_to_json

logger = logging.getLogger(__name__)

KEPT_OUTCOMES = 256


class State:
    def __init__(
        self,
        model: YAILSClassifier,
        scoreboard: Scoreboard | None = None,
        foreground: list[RuleJSON] | None = None,
        seq: int = 0,
    ):
        self.model = model
        self.scoreboard = scoreboard or Scoreboard()
        self.history = History(model, foreground)
        self.seq = seq
        self.time = 0.0  # of the entry that is being applied
        self.outcomes: dict[int, Any] = {}  # of the latest actions, by seq: a result or an error
        self.summaries: dict[str, str] = {}  # of long rules that have answered, by their text

    def apply(self, records: Sequence[Any], _: int = 0) -> None:
        """Apply the next records of the log, each a `store.records.Record`."""
        model, history, classes = self.model, self.history, self.model.classes
        learn, score = model.answer_then_learn_one, self.scoreboard.add
        for record in records:
            if "type" in record:
                self._act(record)
                continue
            self.seq += 1
            label, weight = record["label"], record.get("weight", 1.0)
            try:
                answer, source, probabilities = learn(record["features"], label, w=weight)
            except InputError as error:
                # The release that logged it accepted it. One record must not shut out the rest.
                logger.error("Record %d is skipped: its %r cannot be read", self.seq, error.field)
                continue
            if "answer" in record:  # a late label scores the answer that was first given, if any
                if record["answer"]:
                    score(label, *record["answer"])
            elif weight:  # the model ignores an event of weight 0
                if len(classes) < len(probabilities):
                    classes = model.classes
                score(label, answer, source, classes, probabilities)
            if model.foreground_version != history.version and self.seq % history.stride == 0:
                self.note()

    def note(self, cause: Cause | None = None) -> None:
        """Bring the history up to date. Each entry of the log ends with this."""
        if cause or self.model.foreground_version != self.history.version:
            self.history.note(self.seq, self.time, self.scoreboard.n, cause)

    def to_snapshot(self) -> bytes:
        header = {**self.scoreboard.to_json(), "foreground": self.history.foreground}
        return encode(header) + b"\n" + self.model.to_bytes()

    @classmethod
    def from_snapshot(cls, body: bytes, seq: int) -> Self:
        line, _, file = body.partition(b"\n")
        header = decode(line)
        foreground = header.pop("foreground", None)  # format 1 kept no history
        return cls(YAILSClassifier.from_bytes(file), Scoreboard.from_json(header), foreground, seq)

    def _act(self, action: Action) -> None:
        self.note()  # what learning changed is not this action's doing
        self.seq += 1
        kind = action["type"]
        if kind == "query" or kind == "promote":
            with suppress(ServiceError):
                actions.perform(self.model, action)
            self.note()
            return
        try:
            action = actions.with_present_id(self.model, action)
            target = actions.target_of(self.model, action)
            outcome = actions.perform(self.model, action)
        except ServiceError as error:  # the model changed after the action was checked
            outcome = error
        else:
            rule = outcome if isinstance(outcome, Rule) else target
            shown = rule_to_json(rule) if rule else None
            self.note(Cause(kind, shown, action.get("feature"), action.get("changes")))
        if kind == "forget":
            self.history.mask(Erasure(self.seq, action["feature"], action["value"], False))
        self.outcomes[self.seq] = outcome
        if len(self.outcomes) > KEPT_OUTCOMES:
            del self.outcomes[min(self.outcomes)]
