"""What the service can do."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, cast

from yails_service.core import actions, fitting, monitoring, rule_views, validation
from yails_service.core.committer import Committer
from yails_service.core.forgetting import Purger
from yails_service.core.live_model import LiveModel
from yails_service.core.maintenance import Maintenance
from yails_service.core.manager import Manager
from yails_service.core.registry import Registry
from yails_service.core.state import State
from yails_service.core.tasks import Background
from yails_service.core.traffic import Traffic
from yails_service.errors import (
    ConflictError,
    InvalidError,
    ServiceError,
    StaleError,
    UnavailableError,
)
from yails_service.schemas.audit import Forgotten
from yails_service.schemas.metrics import TrafficInfo
from yails_service.schemas.releases import ReleaseDraft
from yails_service.schemas.rules import Distilled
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
        self.traffic = Traffic(database, registry, committer)
        self._purger = Purger(database, registry, settings)
        self._maintenance = Maintenance(database, registry, committer, self._purger, settings)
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
        self._maintenance.start(self._background)
        logger.info("Ready")

    async def stop(self) -> None:
        await self._background.cancel()
        await self.committer.close()
        await self.registry.close()
        with suppress(UnavailableError):
            await self.database.wipe()

    # Batches of events, labels and queries

    async def learn_batch(self, name: str, events: list[Event], id: Id | None = None) -> Receipt:
        return await self.traffic.write(name, Learn(events, is_batch=True, batch_id=id))

    async def label_batch(self, name: str, labels: list[LateLabel]) -> LabelReceipt:
        return cast(LabelReceipt, await self.traffic.write(name, GiveLabels(labels, is_batch=True)))

    async def predict_batch(
        self, name: str, queries: Sequence[Query], min_seq: int | None, may_write: bool
    ) -> list[Prediction]:
        newest = max((query.get("min_seq") or 0 for query in queries), default=0)
        live = await self.registry.get(name, max(newest, min_seq or 0))
        return await self.traffic.predict_many(live, queries, may_write)

    # Reading

    async def distill(self, live: LiveModel) -> Distilled:
        if not live.state.model.n_learned:
            return {"seq": live.state.seq, "rules": [], "n_conditions": 0, "default_label": None}
        return rule_views.distilled(*await self._fitter.run(live, fitting.distill))

    async def freeze(
        self, live: LiveModel, max_rules: int | None, monotone: dict[str, int] | None
    ) -> tuple[int, RuleSet]:
        """Returns the `seq` of the model that was frozen, and its rules."""
        if max_rules is None and monotone is None:
            state = live.state
            return await live.scheduler.in_thread(lambda: (state.seq, state.model.freeze()))
        with validation.refusing():
            return await self._fitter.run(live, fitting.Freeze(max_rules, monotone))

    async def traffic_summary(
        self, live: LiveModel, costs: dict[str, float] | None = None
    ) -> TrafficInfo:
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

    # Experts

    async def preview_rule(self, live: LiveModel, text: str) -> Rule:
        return await live.scheduler.in_thread(partial(live.state.preview_rule, text))

    async def act(self, name: str, action: Action, version: int | None = None) -> Changed:
        """With a `version`, the rule must still have that wording.

        It is checked now, so that a mistake is not logged, and again at its place in the log.
        """
        action["format"] = FORMAT
        if version is not None:
            action["version"] = version
        live = await self.registry.latest(name)
        actions.target_of(live.state.model, action)
        if action["type"] == "ban_feature":
            live.state.profiling.check_unbanned([action["feature"]])
        labels: list[Any] = []
        if "text" in action:
            labels = [(await self.preview_rule(live, action["text"])).label]
        if action["type"] in actions.REFUSABLE:
            await live.scheduler.in_thread(
                lambda: actions.perform(live.state.model, action, dry_run=True)
            )
        return await self._log(live, Act(action, labels))

    async def forget(self, name: str, feature: str, value: Value) -> Forgotten:
        """Returns once the value is gone from the store, for the model and for its followers."""
        live = await self.registry.latest(name)
        await live.save_queries()
        # These models share their events, so each one's reading of the value counts for all.
        trace = Trace(feature, value)
        for each in [live, *await self.registry.followers_of(live)]:
            trace = await each.scheduler.in_thread(partial(each.state.trace, trace))
        seq = (await self.committer.submit(live, Forget(trace), None))["seq"]
        live = await self.registry.get(name, seq)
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

    async def _log(self, live: LiveModel, act: Act, checked_at: Head | None = None) -> Changed:
        seq = (await self.committer.submit(live, act, checked_at))["seq"]
        return Changed(seq, _outcome(await self.registry.get(live.name, seq), seq))

    async def _load_models(self) -> None:
        names = {model["name"] for model in await self.database.read(catalog.list_models)}
        if DEFAULT_MODEL not in names:
            with suppress(InvalidError):  # the database is at its limit of models
                await self.models.store_new(DEFAULT_MODEL, State(YAILSClassifier()), {})
        self.registry.can_load.set()
        await self.registry.load_recent(first=DEFAULT_MODEL)


def _outcome(live: LiveModel, seq: int) -> Any:
    if seq not in live.state.outcomes:  # a snapshot from elsewhere has taken the model past it
        raise ConflictError(f"the change is logged at seq {seq}; see the history for its result")
    outcome = live.state.outcomes.pop(seq)
    if isinstance(outcome, ServiceError):
        raise outcome
    return outcome
