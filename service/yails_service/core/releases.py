"""Releases: frozen rule sets that answer in the live model's place, and are scored beside it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from yails_service.errors import ConflictError, InvalidError, NotFoundError
from yails_service.metrics import Scoreboard
from yails_service.schemas.rules import LONGEST_RULE_TEXT
from yails_service.schemas.values import Features
from yails_service.store.erasure import Erasure
from yails_service.store.records import Answer, Correction, Labelled, as_stored
from yails_stream import Answer as Given
from yails_stream import Rule, RuleSet, RuleText
from yails_stream.rules.matcher import Matcher
from yails_stream.rules.validation import judged_on

MAX_RELEASES = 50
MAX_BYTES = 16 * 2**20  # of all their rules, as JSON
N_SCORED = 3  # the newest, beside the served one: each slows learning
MOST_ANSWERS = 1024
SCORED_AT_ONCE = 256


@dataclass
class Figures:
    """How a release and the live model have done on the same events. Counts are by rule.

    Every event from the record `since` on is among them. It is None while there is no such stretch.
    """

    n_matched: list[int]
    n_right: list[int]
    own: Scoreboard = field(default_factory=Scoreboard)
    live: Scoreboard = field(default_factory=Scoreboard)
    since: int | None = None

    @classmethod
    def empty(cls, n_rules: int) -> Self:
        return cls([0] * n_rules, [0] * n_rules)


@dataclass
class Release:
    id: int
    seq: int
    time: float
    note: str | None
    author: str | None
    text: str  # as `RuleSet.to_json` wrote it
    figures: Figures  # which lag, until `settle`
    redacted: bool = False  # whether a forgotten value was taken out
    derived: dict[str, str] = field(default_factory=dict)  # what it expects of the profiles

    def __post_init__(self) -> None:
        self._answers: dict[tuple[int, ...], Given] = {}
        self._unscored: list[tuple[Labelled | Correction, Answer, int]] = []

    @cached_property
    def rules(self) -> RuleSet:
        return RuleSet.from_json(self.text)

    @cached_property
    def features(self) -> set[Any]:
        return {condition.feature for rule in self.rules.rules for condition in rule.conditions}

    def answer(self, x: Features) -> Given:
        return self._answer(x, tuple(self._matcher.rules_met(x)))

    def check_derived(self, definitions: dict[str, str]) -> None:
        for name, definition in self.derived.items():
            if definitions.get(name) != definition:
                raise ConflictError(
                    f"release {self.id} cannot be served without profiles that derive {name!r} "
                    f"({definition}); serve another, or null for the live model",
                    field="serve",
                )

    def score(self, event: Labelled | Correction, live: Answer, seq: int) -> None:
        """`live` is what the live model answered. Rules are matched far quicker on many events."""
        self._unscored.append((event, live, seq))
        if len(self._unscored) == SCORED_AT_ONCE:
            self.settle()

    def settle(self) -> Figures:
        """Bring the figures up to date, and return them."""
        unscored, self._unscored = self._unscored, []
        if unscored:
            judged = judged_on(self.rules.rules, [event["features"] for event, _, _ in unscored])
            for (event, live, seq), positions in zip(unscored, judged, strict=True):
                self._count(event, positions, live, seq)
        return self.figures

    def without(self, erasure: Erasure) -> Self:
        self.settle()
        saved = json.loads(self.text)
        rules = [rule | erasure.mask_rule(rule) for rule in saved["rules"]]
        note = erasure.mask_note(self.note)
        if (rules, note) == (saved["rules"], self.note):
            return self
        return replace(self, text=json.dumps(saved | {"rules": rules}), note=note, redacted=True)

    def to_json(self) -> dict[str, Any]:
        figures = self.settle()
        boards = {"own": figures.own.to_json(), "live": figures.live.to_json()}
        saved = {name: getattr(self, name) for name in self.__match_args__}
        return saved | {"figures": vars(figures) | boards}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        boards = {name: Scoreboard.from_json(saved["figures"][name]) for name in ("own", "live")}
        fields: dict[str, Any] = saved | {"figures": Figures(**saved["figures"] | boards)}
        return cls(**fields)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.rules.rules)

    def _answer(self, x: Features, met: tuple[int, ...]) -> Given:
        """The rules that a row meets settle its answer, and most rows meet the same few."""
        if (known := self._answers.get(met)) is None:
            if len(self._answers) >= MOST_ANSWERS:
                self._answers.clear()
            found = self.rules.explain_one(x)
            known = Given(found.label, found.probabilities, found.source, _brief(found.rule))
            self._answers[met] = known
        return known

    def _count(self, event: Any, positions: tuple[int, ...], live: Answer, seq: int) -> None:
        figures, label, key = self.figures, event["label"], event.get("number")
        own = live if live[1] == "expert" else as_stored(self._answer(event["features"], positions))
        if "old" not in event:
            figures.since = figures.since or seq
            for position in positions:
                figures.n_matched[position] += 1
                figures.n_right[position] += self.rules.rules[position].label == label
            figures.own.add(label, *own, key)
            figures.live.add(label, *live, key)
        elif figures.since and figures.since <= (event["learned_at"] or 0):
            for position in positions:
                concluded = self.rules.rules[position].label
                figures.n_right[position] += (concluded == label) - (concluded == event["old"])
            figures.own.correct(event["old"], label, *own, key)
            figures.live.correct(event["old"], label, *live, key)


class Releases:
    """One model's. An id is never given twice."""

    def __init__(self) -> None:
        self.served: Release | None = None
        self.scored: list[Release] = []
        self._by_id: dict[int, Release] = {}
        self._last_id = 0

    def __iter__(self) -> Iterator[Release]:
        """Newest first."""
        return reversed(list(self._by_id.values()))

    @property
    def served_id(self) -> int | None:
        return self.served.id if self.served else None

    @property
    def n_bytes(self) -> int:
        return sum(len(r.text) + r.figures.own.n_bytes + r.figures.live.n_bytes for r in self)

    def get(self, id: int, field: str = "id") -> Release:
        if id not in self._by_id:
            ids = ", ".join(map(str, self._by_id)) or "none yet"
            raise NotFoundError(f"the model has no release {id}; it has {ids}", field=field)
        return self._by_id[id]

    def check_room(self, text: str) -> None:
        if len(self._by_id) >= MAX_RELEASES:
            raise InvalidError(f"a model keeps at most {MAX_RELEASES} releases; delete one first")
        if len(text) + sum(len(release.text) for release in self) > MAX_BYTES:
            raise InvalidError(
                f"a model's releases take at most {MAX_BYTES} bytes; use fewer rules, or delete one"
            )

    def add(self, text: str, seq: int, time: float, note: str | None, author: str | None) -> int:
        self.check_room(text)
        self._last_id = id = self._last_id + 1
        figures = Figures.empty(len(json.loads(text)["rules"]))
        self._by_id[id] = Release(id, seq, time, note, author, text, figures)
        self.serve(self.served_id)
        return id

    def check_unserved(self, id: int) -> None:
        if self.get(id) is self.served:
            raise ConflictError(f"release {id} is being served; serve another first", field="id")

    def delete(self, id: int) -> None:
        self.check_unserved(id)
        del self._by_id[id]
        self.serve(self.served_id)

    def serve(self, id: int | None) -> None:
        self.served = None if id is None else self.get(id, "serve")
        self.scored = []
        for age, release in enumerate(self):
            if age < N_SCORED or release is self.served:
                self.scored.append(release)
            else:
                release.settle().since = None

    def mask(self, erasure: Erasure) -> None:
        self._by_id = {id: release.without(erasure) for id, release in self._by_id.items()}
        self.serve(self.served_id)

    def take_over(self, present: "Releases") -> None:
        """Releases outlast an import or a restore. Only their figures go back with the model."""
        past, self._by_id, self._last_id = self._by_id, {}, present._last_id
        for id, release in present._by_id.items():
            empty = Figures.empty(len(release.figures.n_matched))
            self._by_id[id] = replace(release, figures=past[id].settle() if id in past else empty)
        self.serve(present.served_id)

    def to_json(self) -> dict[str, Any]:
        kept = [release.to_json() for release in self._by_id.values()]
        return {"kept": kept, "last_id": self._last_id, "served": self.served_id}

    @classmethod
    def from_json(cls, saved: dict[str, Any] | None) -> Self:
        releases = cls()
        if saved:  # formats 1 and 2 had none
            releases._by_id = {each["id"]: Release.from_json(each) for each in saved["kept"]}
            releases._last_id = saved["last_id"]
            releases.serve(saved["served"])
        return releases


def _brief(rule: Rule | None) -> RuleText | None:
    if rule is None:
        return None
    return RuleText(rule.id, text if len(text := str(rule)) <= LONGEST_RULE_TEXT else rule.summary)
