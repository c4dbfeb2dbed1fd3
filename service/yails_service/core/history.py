"""Notes how the foreground changes while a log is applied. Every replica notes the same."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from yails_service.schemas.audit import ChangeKind
from yails_service.store.erasure import Erasure
from yails_service.store.history import Change, Segment, foreground_after, masked
from yails_stream import YAILSClassifier
from yails_stream.rules.json_form import RuleJSON, rule_from_json, rule_to_json
from yails_stream.yails.changes import Mark

RULES_PER_STRIDE = 32


class Cause(NamedTuple):
    """Something that a person did."""

    kind: ChangeKind
    rule: RuleJSON | None = None
    feature: str | None = None
    detail: Mapping[str, Any] | None = None
    before: Mapping[str, Any] | None = None
    after: Mapping[str, Any] | None = None  # if it is not `rule`


class History:
    """`segment` holds what no snapshot has stored yet, and `foreground` is where it leads.

    `moves` counts the promotions and the demotions that were ever noted.
    """

    foreground: list[RuleJSON]

    def __init__(self, model: YAILSClassifier, foreground: list[RuleJSON] | None = None):
        self._model = model
        self.moves = 0, 0
        if foreground is None:
            foreground = [rule_to_json(rule) for rule in model.foreground]
        self.segment: Segment = {"foreground": foreground, "changes": []}
        # What was saved with an earlier release's model need not be that model's foreground today.
        saved = {rule["id"]: rule_from_json(rule) for rule in foreground}
        self._remember(foreground, model.mark()._replace(rules=saved))

    def note(self, seq: int, time: float, n_scored: int, cause: Cause | None = None) -> None:
        """Note what the model says has changed. A rule keeps the figures that it was noted with."""
        model, mark = self._model, self._model.mark()
        noted, found = {rule["id"]: rule for rule in self.foreground}, [cause] if cause else []
        if mark.n_recalls > self._mark.n_recalls:
            found.append(Cause("recall"))
        chosen = {cause.rule["id"]: cause.rule} if cause and cause.rule else {}
        for kind, id, _, after in mark.changes_since(self._mark):
            if id not in chosen and after:
                found.append(Cause(kind, rule := rule_to_json(after), before=noted.get(id)))
                noted[id] = rule
            elif id not in chosen:
                found.append(Cause(kind, noted[id]))
        foreground = [chosen.get(id) or noted[id] for id in mark.rules]

        place = {"seq": seq, "time": time, "n_learned": model.n_learned, "n_scored": n_scored}
        changes: list[Any] = [{**place, **item._asdict()} for item in found]
        if changes:
            kinds = [item.kind for item in found]
            self.moves = (
                self.moves[0] + kinds.count("promotion"),
                self.moves[1] + kinds.count("demotion"),
            )
            changes[-1]["order"] = [rule["id"] for rule in foreground]
            self.segment["changes"] += changes
        self._remember(foreground if changes else self.foreground, mark)

    def copy_segment(self) -> Segment:
        return {**self.segment, "changes": list(self.segment["changes"])}

    def drop_saved(self, n_changes: int) -> None:
        changes: list[Change] = self.segment["changes"]
        start = foreground_after(self.segment["foreground"], changes[:n_changes])
        self.segment = {"foreground": start, "changes": changes[n_changes:]}

    def mask(self, erasure: Erasure) -> None:
        self.segment = masked(self.segment, erasure)
        self.foreground = list(map(erasure.mask_rule, self.foreground))

    def _remember(self, foreground: list[RuleJSON], mark: Mark) -> None:
        self.foreground, self._mark, self.version = foreground, mark, mark.version
        # Reading a long foreground takes longer than learning, so it is not done at each record.
        self.stride = 1 + len(foreground) // RULES_PER_STRIDE
