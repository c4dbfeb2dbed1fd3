"""A model with its profiles, metrics, history and releases at one place in the log."""

import logging
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any, Self

from yails_service.core import actions
from yails_service.core.history import Cause, History
from yails_service.core.profiling import Profiling
from yails_service.core.releases import Releases
from yails_service.core.validation import checked_rule, must_load, refusing
from yails_service.errors import ServiceError
from yails_service.metrics import Scoreboard
from yails_service.schemas.models import ModelOptions
from yails_service.schemas.values import Features, Label
from yails_service.store.checkpoints import Content
from yails_service.store.erasure import Erasure, trace_in
from yails_service.store.records import Action, Answer, Correction, decode, encode
from yails_stream import (
    Answered,
    Contains,
    InputError,
    ProfiledClassifier,
    Rule,
    Trace,
    YAILSClassifier,
)
from yails_stream.profiles import read_model
from yails_stream.rules.json_form import RuleJSON

logger = logging.getLogger(__name__)

KEPT_OUTCOMES = KEPT_GAPS = 256


class State:
    def __init__(
        self,
        model: YAILSClassifier | ProfiledClassifier,
        scoreboard: Scoreboard | None = None,
        foreground: list[RuleJSON] | None = None,
        seq: int = 0,
    ):
        self.model, self.profiling = Profiling.split(model)
        self.scoreboard = scoreboard or Scoreboard()
        self.history = History(self.model, foreground)
        self.releases = Releases()
        self.seq = seq
        self.n_passed_over = 0  # examples of its leader's that it could not take
        self.gaps: list[tuple[int, int]] = []  # seqs, between which an import or a restore jumped
        self.time = 0.0  # of the entry that is being applied
        self.outcomes: dict[int, Any] = {}  # of the latest actions, by seq: a result or an error
        self.summaries: dict[str, str] = {}  # of long rules that have answered, by their text
        self._known_names: tuple[int, Set[str]] = -1, set()  # a seq, and a query's names at that

    @property
    def answerable(self) -> list[Any]:
        """The labels that an answer may have."""
        served = self.releases.served
        return list(dict.fromkeys([*self.model.classes, *(served.rules.classes if served else ())]))

    def unknown_features(self, x: Mapping[str, Any]) -> list[str]:
        """Those that may be misspelt. A derived name is not, even if it is new to the model."""
        seq, known = self._known_names
        if seq == self.seq and x.keys() <= known:  # most queries have the names of the last one
            return []
        knows, derived = self.model.knows_feature, self.profiling.definitions
        unknown = [name for name in x if not knows(name) and name not in derived]
        if not unknown:
            self._known_names = self.seq, x.keys()
        return unknown

    def apply(self, records: Sequence[Any], _: int = 0) -> None:
        """Apply the next records of the log, each a `store.records.Record`."""
        model, history, classes = self.model, self.history, self.model.classes
        learn, score, releases = model.answer_then_learn_one, self.scoreboard.add, self.releases
        for record in records:
            if "type" in record:
                (self._correct if record["type"] == "relabel" else self._act)(record)
                classes = model.classes  # an expert's label comes and goes with its rules
                continue
            self.seq += 1
            label, weight = record["label"], record.get("weight", 1.0)
            if self.profiling.profiles:
                record = {**record, "features": self.profiling.count(record)}
            try:
                answered = learn(record["features"], label, w=weight)
            except InputError:
                if not (readable := self._readable(record["features"], label, weight)):
                    continue
                record, answered = record | {"features": readable[0]}, readable[1]
            answer, source, probabilities = answered
            if "answer" in record:  # a late label scores the answer that was first given, if any
                given: Answer | None = record["answer"]
            else:
                if len(classes) < len(probabilities):
                    classes = model.classes
                given = answer, source, classes, probabilities
            if given and weight:  # the model ignores an event of weight 0
                score(label, *given, record.get("number"))
                for release in releases.scored:
                    release.score(record, given, self.seq)
            if model.foreground_version != history.version and self.seq % history.stride == 0:
                self.note()

    def note(self, cause: Cause | None = None) -> None:
        """Bring the history up to date. Each entry of the log ends with this."""
        if cause or self.model.foreground_version != self.history.version:
            self.history.note(self.seq, self.time, self.scoreboard.n, cause)

    def check_changes(self, changes: ModelOptions) -> Profiling:
        """Returns the profiles that the model would have. They must suit the rules in force."""
        profiling = self.profiling
        if "profiles" in changes:
            profiling = profiling.changed(changes["profiles"], self.seq)
            profiling.check_unbanned(self.model.banned_features)
            profiling.check_rules(self.model.expert_rules, "profiles")
        if (id := changes.get("serve", self.releases.served_id)) is not None:
            release = self.releases.get(id, "serve")
            release.check_derived(profiling.definitions)
            profiling.check_rules(release.rules.rules, "serve")
        return profiling

    def preview_rule(self, text: str) -> Rule:
        with refusing():
            rule = checked_rule(self.model.preview_rule(text))
        self.profiling.check_rules([rule], "text")
        return rule

    def trace(self, given: Trace) -> Trace:
        """Add the model's reading of a value. A release may read as text what it does not."""
        trace = self.model.trace(feature := given.feature, given)
        conditions = (c for each in self.releases for r in each.rules.rules for c in r.conditions)
        is_text = any(isinstance(c, Contains) and c.feature == feature for c in conditions)
        return replace(trace, is_text=trace.is_text or is_text)

    def to_file(self) -> bytes:
        return self.profiling.to_file(self.model)

    def to_snapshot(self) -> bytes:
        header = {**self.scoreboard.to_json(), "foreground": self.history.foreground}
        header |= {"moves": self.history.moves, "releases": self.releases.to_json()}
        header |= {"seq": self.seq, "gaps": self.gaps, "profiled_since": self.profiling.since}
        header |= {"n_passed_over": self.n_passed_over}
        return encode(header) + b"\n" + self.to_file()

    @classmethod
    def from_snapshot(cls, body: bytes, seq: int | None = None) -> Self:
        """With a `seq`, the state goes on from there, and not from where it was saved."""
        line, _, file = body.partition(b"\n")
        header = decode(line)
        foreground = header.pop("foreground", None)  # format 1 kept no history
        saved_at = header.get("seq", seq or 0)
        state = cls(read_model(file), Scoreboard.from_json(header), foreground, seq or saved_at)
        model, state.profiling.since = state.model, header.get("profiled_since", 0)
        state.n_passed_over = header.get("n_passed_over", 0)
        state.gaps = [(start, end) for start, end in header.get("gaps", ())][-KEPT_GAPS:]
        if saved_at < state.seq:
            state.gaps.append((saved_at, state.seq))
        state.history.moves = tuple(header.get("moves", (model.n_promotions, model.n_demotions)))
        state.releases = Releases.from_json(header.get("releases"))
        return state

    @classmethod
    def from_checkpoint(cls, content: Content) -> Self:
        state = cls.from_snapshot(content.body, content.seq)
        state.apply(content.records)
        return state

    def _readable(
        self, x: Features, label: Label, weight: float
    ) -> tuple[Features, Answered] | None:
        """Learn what was acknowledged, with each value that the model cannot read as unknown.

        Two replicas may each accept a feature's first value, of which one makes it a date.
        """
        while True:
            try:
                return x, self.model.answer_then_learn_one(x, label, w=weight)
            except InputError as error:
                logger.error("The %r of record %d cannot be read", error.field, self.seq)
                if x.get(name := str(error.field)) is None:  # an earlier release took it
                    return None
                x = x | {name: None}

    def _correct(self, change: Correction) -> None:
        self.seq += 1
        if any(start < (change["learned_at"] or 0) <= end for start, end in self.gaps):
            return  # this model has not learned the old label
        self.profiling.correct(change)
        change = {**change, "features": self.profiling.model_input(change["features"])}
        old, new, answer = change["old"], change["label"], change["answer"]
        try:
            self.model.relabel(change["features"], old, new)
        except InputError as error:
            logger.error("Record %d is skipped: its %r cannot be read", self.seq, error.field)
            return
        if answer:
            self.scoreboard.correct(old, new, *answer, change["number"])
            for release in self.releases.scored:
                release.score(change, answer, self.seq)

    def _act(self, action: Action) -> None:
        self.note()  # what learning changed is not this action's doing
        self.seq += 1
        kind = action["type"]
        if kind == "pass_over":
            self.n_passed_over += action["n_examples"]
            return
        if kind == "observe":
            self.profiling.observe(action["features"])
            return
        if kind == "query" or kind == "promote":
            with suppress(ServiceError):
                actions.perform(self.model, action)
            self.note()
            return
        # Asked first, as the feature may go with the value.
        trace = self.trace(trace_in(action)) if kind == "forget" else None
        try:
            outcome, cause = self._perform(action)
        except ServiceError as error:  # the model changed after the action was checked
            outcome = error
        else:
            self.note(cause)
        if trace:
            erasure = Erasure(self.seq, *astuple(trace))
            self.profiling.forget(action["feature"], action["value"])
            self.history.mask(erasure)
            self.releases.mask(erasure)
        self.outcomes[self.seq] = outcome
        if len(self.outcomes) > KEPT_OUTCOMES:
            del self.outcomes[min(self.outcomes)]

    def _perform(self, action: Action) -> tuple[Any, Cause]:
        """Returns the action's result, and what the history tells of it."""
        match action["type"]:
            case "release":
                note, author = action["note"], action["author"]
                id = self.releases.add(action["rules"], self.seq, self.time, note, author)
                release = self.releases.get(id)
                release.derived = self.profiling.definitions_in(release.rules.rules)
                return id, Cause("release", detail={"release": id, "note": note, "author": author})
            case "delete_release":
                self.releases.delete(action["release"])
                return None, Cause("delete_release", detail={"release": action["release"]})
            case "configure":
                return None, self._configure(action)
        self._check_profiled(action)
        return actions.steer(self.model, action)

    def _check_profiled(self, action: Action) -> None:
        """The profiles must let the model see what a rule tests, if the action puts it in force."""
        if not self.profiling.profiles:
            return
        if "text" in action:
            self.preview_rule(action["text"])
        elif action["type"] == "allow_rule":
            lifted = [rule for rule in self.model.banned_rules if rule.id == action["id"]]
            self.profiling.check_rules(lifted, "id")

    def _configure(self, action: Action) -> Cause:
        changes, before = action["changes"], dict(action.get("before", {}))
        profiling = self.check_changes(changes)
        if "profiles" in changes:
            before["profiles"], self.profiling = self.profiling.options, profiling
        if "serve" in changes:
            before["serve"] = self.releases.served_id
            self.releases.serve(changes["serve"])
        if "params" in changes:
            before["params"] = {name: self.model.params.get(name) for name in changes["params"]}
            actions.perform(self.model, action)
        return Cause("configure", detail=changes, before=before, after=changes)


def checked_snapshot(body: bytes) -> bytes:
    """Whatever takes the place of a good copy must open again."""
    with must_load():
        State.from_snapshot(body)
    return body
