"""What the service can do."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, Literal, NamedTuple, cast

from yails_service.core import actions, audit, fitting, monitoring, rule_views, validation
from yails_service.core.committer import Committer
from yails_service.core.forgetting import Purger
from yails_service.core.live_model import LiveModel
from yails_service.core.manager import Manager
from yails_service.core.registry import Registry
from yails_service.core.state import State
from yails_service.core.tasks import Background
from yails_service.core.traffic import Traffic
from yails_service.core.upkeep import Upkeep
from yails_service.errors import (
    ConflictError,
    InvalidError,
    ServiceError,
    StaleError,
    UnavailableError,
)
from yails_service.schemas.audit import Forgotten, PastForeground
from yails_service.schemas.metrics import TrafficInfo
from yails_service.schemas.releases import ReleaseDraft
from yails_service.schemas.rules import Distilled, NewRule, RuleDraft
from yails_service.schemas.traffic import (
    Event,
    LabelReceipt,
    LateLabel,
    Prediction,
    Query,
    Receipt,
)
from yails_service.schemas.values import Id, Value
from yails_service.settings import Settings
from yails_service.store import catalog
from yails_service.store.database import Database
from yails_service.store.records import Act, Action, Forget, GiveLabels, Head, Learn
from yails_service.store.tables import FORMAT
from yails_stream import Rule, RuleSet, Trace, YAILSClassifier, compile_kernels, kernels_are_cached

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "default"
READER_SECONDS = 5  # that `forget` waits for another process to stop reading an SQLite file


class Changed(NamedTuple):
    """The place of an expert's action in the log, and what the library returned for it."""

    seq: int
    result: Any


class Service:
    def __init__(self, database: Database, settings: Settings):
        self.settings = settings
        self.database = database
        self.registry = registry = Registry(database, settings)
        self.committer = committer = Committer(database, registry, settings)
        self.models = Manager(database, registry, settings)
        self.ready = asyncio.Event()
        self.is_stopping = False
        self.n_streams = 0
        self._traffic = Traffic(database, registry, committer)
        self._purger = Purger(database, registry, settings)
        self._upkeep = Upkeep(database, registry, committer, self._purger, settings)
        self._fitter = fitting.Fitter(lambda: self.is_stopping)
        self._background = Background()

    async def start(self) -> None:
        """Load the kernels and the models. Requests that come early wait for them."""
        if not kernels_are_cached():
            logger.info("Compiling the kernels; later starts skip this")
        await asyncio.to_thread(compile_kernels)
        while not self.ready.is_set():
            try:
                await self._load_models()
                self.ready.set()
            except UnavailableError:
                await asyncio.sleep(1)
        self._upkeep.start(self._background)
        logger.info("Ready")

    async def stop(self) -> None:
        await self._background.cancel()
        await self.committer.close()
        await self.registry.close()
        with suppress(UnavailableError):
            await self.database.wipe()

    async def model(self, name: str, min_seq: int | None = None) -> LiveModel:
        live = await self.registry.get(name)
        if min_seq and min_seq > live.state.seq:
            with self.registry.watching(live):
                await live.catch_up(min_seq)
            if min_seq > live.state.seq:
                detail = f"min_seq is {min_seq}, but the model's log ends at {live.state.seq}"
                raise ConflictError(detail, field="min_seq")
        return live

    # Events, queries and labels

    async def learn(self, name: str, event: Event) -> Receipt:
        events = [event]
        return await self._traffic.write(name, Learn(events), events)

    async def learn_batch(self, name: str, events: list[Event], id: Id | None = None) -> Receipt:
        return await self._traffic.write(name, Learn(events, is_batch=True, batch_id=id), events)

    async def give_label(self, name: str, label: LateLabel) -> Receipt:
        labels = [label]
        return await self._traffic.write(name, GiveLabels(labels), labels)

    async def label_batch(self, name: str, labels: list[LateLabel]) -> LabelReceipt:
        write = GiveLabels(labels, is_batch=True)
        return cast(LabelReceipt, await self._traffic.write(name, write, labels))

    async def predict(self, name: str, query: Query, may_write: bool) -> Prediction:
        live = await self.model(name, query.get("min_seq"))
        return await self._traffic.predict(live, query, may_write)

    async def predict_batch(
        self, name: str, queries: Sequence[Query], min_seq: int | None, may_write: bool
    ) -> list[Prediction]:
        newest = max((query.get("min_seq") or 0 for query in queries), default=0)
        live = await self.model(name, max(newest, min_seq or 0))
        return await self._traffic.predict_many(live, queries, may_write)

    async def batch_seqs(self, name: str, ids: Sequence[Id]) -> list[int | None]:
        """For each batch id that the model remembers, the `seq` of its receipt."""
        live = await self.registry.get(name)
        return await self.database.read(catalog.batch_seqs, live.name, ids)

    # Reading

    async def distill(self, live: LiveModel) -> Distilled:
        if not live.state.model.n_learned:
            return {"seq": live.state.seq, "rules": [], "n_conditions": 0, "default_label": None}
        return rule_views.distilled(*await self._fitter.run(live, YAILSClassifier.distill))

    async def freeze(
        self, live: LiveModel, max_rules: int | None, monotone: dict[str, int] | None
    ) -> tuple[int, RuleSet]:
        """Returns the `seq` of the model that was frozen, and its rules."""
        if max_rules is None and monotone is None:
            state = live.state
            return await live.share.in_thread(lambda: (state.seq, state.model.freeze()))
        with validation.refusing():
            return await self._fitter.run(live, fitting.Freeze(max_rules, monotone))

    async def traffic(self, live: LiveModel, costs: dict[str, float] | None = None) -> TrafficInfo:
        queries = await monitoring.latest_queries(self.database, live)
        found = await monitoring.summary(live, queries)
        if costs is not None:
            for name in costs:
                validation.find_class(live.state.model.classes, name, "costs")
            with validation.refusing():
                _, found["what_if"] = await self._fitter.run(
                    live, monitoring.WhatIf(costs, queries)
                )
        return found

    async def foreground_at(self, name: str, at: datetime) -> PastForeground:
        return await audit.foreground_at(self.database, await self.registry.get(name), at)

    async def foreground_after(self, name: str, seq: int) -> PastForeground:
        return await audit.foreground_after(self.database, await self.model(name, seq), seq)

    # Releases

    async def add_release(self, name: str, draft: ReleaseDraft) -> Changed:
        """Its result is the release's id."""
        while True:
            live = await self.registry.latest(name)
            head = live.head  # a value that is forgotten meanwhile must not come back in a release
            if draft.get("rules") is None:
                _, rules = await self.freeze(live, draft.get("max_rules"), draft.get("monotone"))
            else:
                rules = await asyncio.to_thread(validation.uploaded_rules, draft)
            if not rules.classes:
                raise InvalidError("there is nothing to release: no label has been learned")
            action: Action = {
                "type": "release",
                "rules": await asyncio.to_thread(rules.to_json),
                "note": draft.get("note"),
                "author": draft.get("author"),
            }
            live.state.releases.check_room(action["rules"])
            labels: list[Any] = [] if draft.get("rules") is None else rules.classes
            with suppress(StaleError):
                return await self._log(live, Act(action, labels), head)

    async def delete_release(self, name: str, id: int) -> None:
        live = await self.registry.latest(name)
        live.state.releases.check_unserved(id)
        await self._log(live, Act({"type": "delete_release", "release": id}))

    # Experts. With a `version`, the rule must still have that wording.

    async def preview_rule(self, live: LiveModel, text: str) -> Rule:
        return await live.share.in_thread(partial(live.state.preview_rule, text))

    async def add_rule(self, name: str, rule: NewRule) -> Changed:
        return await self._act(name, {**_written("add_rule", rule), "ahead_of": rule.get("before")})

    async def edit_rule(
        self, name: str, id: int, rule: RuleDraft, version: int | None = None
    ) -> Changed:
        return await self._act(name, {**_written("edit_rule", rule), "id": id}, version)

    async def move_rule(
        self, name: str, id: int, before: int | None, version: int | None = None
    ) -> Changed:
        return await self._act(name, {"type": "move_rule", "id": id, "ahead_of": before}, version)

    async def unpin_rule(self, name: str, id: int, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "unpin_rule", "id": id}, version)

    async def pin_rule(self, name: str, id: int, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "pin_rule", "id": id}, version)

    async def remove_rule(self, name: str, id: int, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "remove_rule", "id": id}, version)

    async def ban_rule(self, name: str, id: int, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "ban_rule", "id": id}, version)

    async def allow_rule(self, name: str, id: int) -> Changed:
        return await self._act(name, {"type": "allow_rule", "id": id})

    async def ban_feature(self, name: str, feature: str) -> Changed:
        (await self.registry.latest(name)).state.profiling.check_unbanned([feature])
        return await self._act(name, {"type": "ban_feature", "feature": feature})

    async def allow_feature(self, name: str, feature: str) -> Changed:
        return await self._act(name, {"type": "allow_feature", "feature": feature})

    async def forget(self, name: str, feature: str, value: Value) -> Forgotten:
        """Returns once the value is gone from the store, for the model and for its followers."""
        live = await self.registry.latest(name)
        await live.save_queries()
        # These models share their events, so each one's reading of the value counts for all.
        trace = Trace(feature, value)
        for each in [live, *await self.registry.followers_of(live)]:
            trace = await each.share.in_thread(partial(each.state.trace, trace))
        seq = (await self.committer.submit(live, Forget(trace), None))["seq"]
        live = await self.model(name, seq)
        followers = sorted(live.options.followers)
        try:
            counts = _outcome(live, seq)
        finally:  # the record holds the value, so it has to go in any case
            purged = await self._purger.purge(name, seq)
            try:
                for follower in followers:
                    await self._purger.purge(follower)
            finally:
                await self.database.wipe(READER_SECONDS)
        return {"seq": seq, **counts._asdict(), **purged._asdict(), "followers": followers}  # type: ignore[typeddict-item]

    async def _act(self, name: str, action: Action, version: int | None = None) -> Changed:
        """Checked now, so that a mistake is not logged, and again at its place in the log."""
        action["format"] = FORMAT
        if version is not None:
            action["version"] = version
        live = await self.registry.latest(name)
        actions.target_of(live.state.model, action)
        labels: list[Any] = []
        if "text" in action:
            labels = [(await self.preview_rule(live, action["text"])).label]
        if action["type"] in actions.REFUSABLE:
            await live.share.in_thread(
                lambda: actions.perform(live.state.model, action, dry_run=True)
            )
        return await self._log(live, Act(action, labels))

    async def _log(self, live: LiveModel, act: Act, checked_at: Head | None = None) -> Changed:
        seq = (await self.committer.submit(live, act, checked_at))["seq"]
        return Changed(seq, _outcome(await self.model(live.name, seq), seq))

    async def _load_models(self) -> None:
        names = {model["name"] for model in await self.database.read(catalog.list_models)}
        if DEFAULT_MODEL not in names:
            with suppress(InvalidError):  # the database is at its limit of models
                await self.models.store_new(DEFAULT_MODEL, State(YAILSClassifier()), {})
        self.registry.can_load.set()
        await self.registry.load_recent(first=DEFAULT_MODEL)


def _written(kind: Literal["add_rule", "edit_rule"], rule: RuleDraft) -> Action:
    note, author = rule.get("note"), rule.get("author")
    return {"type": kind, "text": rule["text"], "note": note, "author": author}


def _outcome(live: LiveModel, seq: int) -> Any:
    if seq not in live.state.outcomes:  # a snapshot from elsewhere has taken the model past it
        raise ConflictError(f"the change is logged at seq {seq}; see the history for its result")
    outcome = live.state.outcomes.pop(seq)
    if isinstance(outcome, ServiceError):
        raise outcome
    return outcome
