"""What the service can do."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from yails_service.core import validation, views
from yails_service.core.answering import answer, answer_batch
from yails_service.core.committer import Committer
from yails_service.core.live_model import LiveModel
from yails_service.core.registry import Registry
from yails_service.core.state import State
from yails_service.core.tasks import Background
from yails_service.errors import (
    ConflictError,
    DamagedError,
    ForbiddenError,
    InvalidError,
    NoSuchModelError,
    ServiceError,
    UnavailableError,
)
from yails_service.schemas.models import ModelSummary
from yails_service.schemas.rules import Distilled
from yails_service.schemas.traffic import Event, Prediction, Query, Receipt
from yails_service.schemas.values import Id, Label, is_model_name
from yails_service.settings import Settings
from yails_service.store import catalog
from yails_service.store.database import Database
from yails_service.store.records import Ask, GiveLabel, Learn
from yails_stream import YAILSClassifier, compile_kernels, kernels_are_cached

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "default"


class Service:
    def __init__(self, database: Database, settings: Settings):
        self.settings = settings
        self.database = database
        self.registry = Registry(database, settings)
        self.committer = Committer(database, self.registry, settings)
        self.background = Background()
        self.ready = asyncio.Event()
        self.is_stopping = False
        self.n_streams = 0
        self._distilling = asyncio.Lock()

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
        self.background.start(self.registry.follow_replicas())
        self.background.start(self.registry.keep_tidy())
        logger.info("Ready")

    async def stop(self) -> None:
        await self.background.cancel()
        await self.committer.close()
        await self.registry.close()

    async def model(self, name: str, min_seq: int | None = None) -> LiveModel:
        live = await self.registry.get(name)
        if min_seq and min_seq > live.state.seq:
            with self.registry.watching(live):
                await live.catch_up(min_seq)
            if min_seq > live.state.seq:
                detail = f"min_seq is {min_seq}, but the model's log ends at {live.state.seq}"
                raise ConflictError(detail, field="min_seq")
        return live

    async def learn(self, name: str, event: Event) -> Receipt:
        live = await self.registry.get(name)
        events = [event]
        validation.check_events(events)
        return await self.committer.submit(live, Learn(events))

    async def learn_batch(self, name: str, events: list[Event], id: Id | None = None) -> Receipt:
        live = await self.registry.get(name)
        await live.share.in_slices(events, validation.check_events)
        return await self.committer.submit(
            live, Learn(events, is_batch=True, batch_id=id), len(events) or 1
        )

    async def give_label(self, name: str, id: Id, label: Label) -> Receipt:
        live = await self.registry.get(name)
        return await self.committer.submit(live, GiveLabel(id, label))

    async def predict(self, name: str, query: Query, may_write: bool) -> Prediction:
        live = await self.model(name, query.get("min_seq"))
        prediction = answer(live.state, query)
        if "id" in query or live.state.queries_promote:
            await self._remember(live, [(None, query, prediction)], may_write)
        return prediction

    async def predict_batch(
        self, name: str, queries: Sequence[Query], min_seq: int | None, may_write: bool
    ) -> list[Prediction]:
        newest = max((query.get("min_seq") or 0 for query in queries), default=0)
        live = await self.model(name, max(newest, min_seq or 0))
        predictions = await answer_batch(live, queries)
        if live.state.queries_promote or any("id" in query for query in queries):
            answered = list(zip(range(len(queries)), queries, predictions, strict=True))
            await self._remember(live, answered, may_write)
        return predictions

    async def distill(self, live: LiveModel) -> Distilled:
        async with self._distilling:  # one at a time leaves the processor to queries
            state, seq = live.state, live.state.seq
            if not state.model.n_learned:
                return {"seq": seq, "rules": [], "n_conditions": 0, "default_label": None}
            summary = await asyncio.to_thread(state.model.distill)
        rules = [views.rule_info(rule) for rule in summary.rules]
        n_conditions = sum(len(rule["conditions"]) for rule in rules)
        return {
            "seq": seq,
            "rules": rules,
            "n_conditions": n_conditions,
            "default_label": summary.default_label,
        }

    async def list_models(self) -> list[ModelSummary]:
        await self.ready.wait()
        try:
            return await self.database.read(catalog.list_models)
        except UnavailableError:
            loaded = sorted(self.registry.loaded.items())
            return [{"name": name, "seq": live.state.seq} for name, live in loaded]

    async def create_model(self, name: str, params: dict[str, Any]) -> bool:
        """Returns whether the model is new. One with the same parameters is left as it is."""
        await self.ready.wait()
        model = await asyncio.to_thread(validation.model_from_params, params, self.settings)
        is_new = await self._put(name, model, replace=False)
        if not is_new and (await self.model(name)).state.model.params != model.params:
            raise ConflictError(f"model {name!r} exists with other params; delete it first")
        return is_new

    async def import_model(self, name: str, file: bytes) -> bool:
        """Returns whether the model is new."""
        await self.ready.wait()
        model = await asyncio.to_thread(validation.model_from_file, file, self.settings)
        return await self._put(name, model, replace=True)

    async def delete_model(self, name: str) -> None:
        await self.ready.wait()
        if not is_model_name(name):
            raise NoSuchModelError(name)
        await self.database.write(catalog.delete_model, name)
        await self.registry.refresh(name)

    async def _load_models(self) -> None:
        names = {model["name"] for model in await self.database.read(catalog.list_models)}
        if DEFAULT_MODEL not in names:
            with suppress(InvalidError):  # the database is at its limit of models
                await self._store(DEFAULT_MODEL, YAILSClassifier(), replace=False)
        self.registry.can_load.set()
        with suppress(NoSuchModelError, DamagedError):
            await self.registry.get(DEFAULT_MODEL)
        await self.registry.load_recent()

    async def _put(self, name: str, model: YAILSClassifier, *, replace: bool) -> bool:
        is_new = await self._store(name, model, replace=replace)
        await self.registry.refresh(name)
        return is_new

    async def _store(self, name: str, model: YAILSClassifier, *, replace: bool) -> bool:
        snapshot = await asyncio.to_thread(State(model).to_snapshot)
        limit = self.settings.max_models
        return await self.database.write(
            catalog.put_model, name, snapshot, model.classes, replace=replace, max_models=limit
        )

    async def _remember(
        self,
        live: LiveModel,
        answered: Sequence[tuple[int | None, Query, Prediction]],
        may_write: bool,
    ) -> None:
        """Store the queries that have an id, and log the promotions that queries cause."""
        ask = Ask(stored=[], promotions=[])
        for position, query, prediction in answered:
            if (id := query.get("id")) is not None:
                given = (prediction["label"], prediction["source"])
                ask.stored.append((position, id, {"features": query["features"], "answer": given}))
        if may_write and live.state.queries_promote:
            used = (p["rule"] for _, _, p in answered if p["source"] == "background")
            ask.promotions = [{"promote": id} for id in dict.fromkeys(r["id"] for r in used if r)]
        if ask.stored:
            if not may_write:
                raise ForbiddenError("a query with an id needs a read-write key", field="id")
            await self.committer.submit(live, ask, len(ask.stored))
        elif ask.promotions and self.database.is_up:
            with suppress(ServiceError):  # the answer matters more than the promotion
                await self.committer.submit(live, ask)
