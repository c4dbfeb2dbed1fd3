"""Notes how the foreground changes while a log is applied. Every replica notes the same."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from yails_service.schemas.audit import ChangeKind
from yails_service.store.erasure import Erasure
from yails_service.store.history import Change, Chapter, foreground_after, masked
from yails_stream import YAILSClassifier
from yails_stream.rules.json_form import RuleJSON, rule_to_json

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
    """`chapter` holds what no snapshot has stored yet, and `foreground` is where it leads.

    `moves` counts the promotions and the demotions that were ever noted.
    """

    foreground: list[RuleJSON]

    def __init__(self, model: YAILSClassifier, foreground: list[RuleJSON] | None = None):
        self._model = model
        self.moves = 0, 0
        if foreground is None:
            foreground = [rule_to_json(rule) for rule in model.foreground]
        self.chapter: Chapter = {"foreground": foreground, "changes": []}
        self._remember(foreground)

    def note(self, seq: int, time: float, n_scored: int, cause: Cause | None = None) -> None:
        """Compare the foreground with the one that was noted last."""
        model, before = self._model, {rule["id"]: rule for rule in self.foreground}
        found = [cause] if cause else []
        if model.n_recalls > self._n_recalls:
            found.append(Cause("recall"))
        chosen = cause.rule if cause else None
        foreground = []
        for rule in model.foreground:
            earlier = before.pop(rule.id, None)
            if chosen and chosen["id"] == rule.id:
                foreground.append(chosen)
            elif earlier and earlier["version"] == rule.version:
                foreground.append(earlier)
            else:
                foreground.append(rule_to_json(rule))
                is_promoted = model.n_promotions > self._n_promotions and not rule.expert
                entry: ChangeKind = "promotion" if is_promoted else "addition"
                if rule.expert and cause and cause.kind == "allow_feature":
                    entry = "wake"
                found.append(
                    Cause("rewording" if earlier else entry, foreground[-1], before=earlier)
                )
        for id, gone in before.items():
            if not chosen or chosen["id"] != id:
                is_demoted = model.n_demotions > self._n_demotions and not gone["expert"]
                departure: ChangeKind = "demotion" if is_demoted else "removal"
                if gone["expert"] and cause and cause.kind == "ban_feature":
                    departure = "sleep"
                found.append(Cause(departure, gone))

        place = {"seq": seq, "time": time, "n_learned": model.n_learned, "n_scored": n_scored}
        changes: list[Any] = [{**place, **item._asdict()} for item in found]
        if changes:
            kinds = [item.kind for item in found]
            self.moves = (
                self.moves[0] + kinds.count("promotion"),
                self.moves[1] + kinds.count("demotion"),
            )
            changes[-1]["order"] = [rule["id"] for rule in foreground]
            self.chapter["changes"] += changes
        self._remember(foreground if changes else self.foreground)

    def copy_chapter(self) -> Chapter:
        return {**self.chapter, "changes": list(self.chapter["changes"])}

    def drop_saved(self, n_changes: int) -> None:
        changes: list[Change] = self.chapter["changes"]
        start = foreground_after(self.chapter["foreground"], changes[:n_changes])
        self.chapter = {"foreground": start, "changes": changes[n_changes:]}

    def mask(self, erasure: Erasure) -> None:
        self.chapter = masked(self.chapter, erasure)
        self.foreground = list(map(erasure.mask_rule, self.foreground))

    def _remember(self, foreground: list[RuleJSON]) -> None:
        model = self._model
        self.foreground = foreground
        self.version = model.foreground_version
        # Reading a long foreground takes longer than learning, so it is not done at each record.
        self.stride = 1 + len(foreground) // RULES_PER_STRIDE
        self._n_promotions, self._n_demotions = model.n_promotions, model.n_demotions
        self._n_recalls = model.n_recalls
