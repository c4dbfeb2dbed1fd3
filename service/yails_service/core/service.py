"""What the service can do."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, cast

from yails_service.core import actions, audit, fitting, rule_views, validation
from yails_service.core.committer import Committer
from yails_service.core.forgetting import Purger
from yails_service.core.live_model import LiveModel
from yails_service.core.manager import Manager
from yails_service.core.registry import Registry
from yails_service.core.state import State
from yails_service.core.tasks import Background
from yails_service.core.traffic import Traffic
from yails_service.core.upkeep import Upkeep
from yails_service.errors import ConflictError, InvalidError, ServiceError, UnavailableError
from yails_service.schemas.audit import Forgotten, PastForeground
from yails_service.schemas.rules import Distilled
from yails_service.schemas.traffic import (
    Event,
    LabelReceipt,
    LateLabel,
    Prediction,
    Query,
    Receipt,
)
from yails_service.schemas.values import Id, Label, Value
from yails_service.settings import Settings
from yails_service.store import catalog
from yails_service.store.database import Database
from yails_service.store.records import Act, Action, Forget, GiveLabels, Learn
from yails_stream import Rule, RuleSet, YAILSClassifier, compile_kernels, kernels_are_cached

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "default"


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

    async def give_label(self, name: str, id: Id, label: Label) -> Receipt:
        labels: list[LateLabel] = [{"id": id, "label": label}]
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
        return rule_views.distilled(*await self._fitter.run(live, fitting.distill))

    async def freeze(
        self, live: LiveModel, max_rules: int | None, monotone: dict[str, int] | None
    ) -> tuple[int, RuleSet]:
        """Returns the `seq` of the model that was frozen, and its rules."""
        if max_rules is None and monotone is None:
            state = live.state
            return await live.share.in_thread(lambda: (state.seq, state.model.freeze()))
        with validation.refusing():
            return await self._fitter.run(live, fitting.Freeze(max_rules, monotone))

    async def foreground_at(self, name: str, at: datetime) -> PastForeground:
        return await audit.foreground_at(self.database, await self.registry.get(name), at)

    # Experts. With a `version`, the rule must still have that wording.

    async def preview_rule(self, live: LiveModel, text: str) -> Rule:
        model = live.state.model
        with validation.refusing():
            return await live.share.in_thread(
                lambda: validation.checked_rule(model.preview_rule(text))
            )

    async def add_rule(self, name: str, text: str) -> Changed:
        return await self._act(name, {"type": "add_rule", "text": text})

    async def edit_rule(self, name: str, id: int, text: str, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "edit_rule", "id": id, "text": text}, version)

    async def pin_rule(self, name: str, id: int, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "pin_rule", "id": id}, version)

    async def remove_rule(self, name: str, id: int, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "remove_rule", "id": id}, version)

    async def ban_rule(self, name: str, id: int, version: int | None = None) -> Changed:
        return await self._act(name, {"type": "ban_rule", "id": id}, version)

    async def allow_rule(self, name: str, id: int) -> Changed:
        return await self._act(name, {"type": "allow_rule", "id": id})

    async def ban_feature(self, name: str, feature: str) -> Changed:
        return await self._act(name, {"type": "ban_feature", "feature": feature})

    async def allow_feature(self, name: str, feature: str) -> Changed:
        return await self._act(name, {"type": "allow_feature", "feature": feature})

    async def forget(self, name: str, feature: str, value: Value) -> Forgotten:
        """Returns once the value is gone from the store, for the model and for its followers."""
        live = await self._current(name)
        is_text = feature in (live.state.model.params["text_attributes"] or ())
        seq = (await self.committer.submit(live, Forget(feature, value, is_text), None))["seq"]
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
                await self.database.wipe()
        return {"seq": seq, **counts._asdict(), **purged._asdict(), "followers": followers}  # type: ignore[typeddict-item]

    async def _act(self, name: str, action: Action, version: int | None = None) -> Changed:
        """Checked now, so that a mistake is not logged, and again at its place in the log."""
        if version is not None:
            action["version"] = version
        live = await self._current(name)
        model, label = live.state.model, None
        actions.target_of(model, action)
        if "text" in action:
            label = (await self.preview_rule(live, action["text"])).label
        seq = (await self.committer.submit(live, Act(action, label), None))["seq"]
        return Changed(seq, _outcome(await self.model(name, seq), seq))

    async def _current(self, name: str) -> LiveModel:
        await self.registry.refresh(name)
        return await self.registry.get(name)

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
