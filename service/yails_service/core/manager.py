"""Whole models: create, change, import, checkpoint, restore and delete them."""

import asyncio
from contextlib import suppress
from dataclasses import asdict
from typing import Literal

from yails_service.core import validation
from yails_service.core.classes import check_distinct
from yails_service.core.history import Cause, History
from yails_service.core.registry import Registry
from yails_service.core.state import State, checked_snapshot
from yails_service.core.writing import options as writing
from yails_service.errors import (
    ConflictError,
    DamagedError,
    InvalidError,
    NoSuchModelError,
    NotFoundError,
    ServiceError,
    StaleError,
    UnavailableError,
)
from yails_service.schemas.models import ModelOptions, ModelSummary
from yails_service.schemas.values import is_model_name
from yails_service.settings import Settings
from yails_service.store import catalog, checkpoints
from yails_service.store.catalog import Start
from yails_service.store.checkpoints import Checkpoint
from yails_service.store.database import Database
from yails_service.store.records import Head, encode


class Manager:
    def __init__(self, database: Database, registry: Registry, settings: Settings):
        self._database, self._registry, self._settings = database, registry, settings

    async def list_models(self) -> list[ModelSummary]:
        await self._registry.can_load.wait()
        try:
            return await self._database.read(catalog.list_models)
        except UnavailableError:
            loaded = sorted(self._registry.loaded.items())
            return [{"name": name, "seq": live.state.seq} for name, live in loaded]

    async def create(self, name: str, options: ModelOptions) -> bool:
        """Returns whether the model is new. One that is set up alike is left as it is."""
        await self._registry.can_load.wait()
        params = options.get("params", {})
        model = await asyncio.to_thread(validation.model_from_params, params, self._settings)
        validation.check_costs(model.params, options.get("classes"))
        state = State(model)
        state.profiling = validation.checked_profiling(options.get("profiles"), self._settings)
        if "profiles" in options:
            options = {**options, "profiles": state.profiling.options}
        if options.get("serve") is not None:  # only a model that exists has a release
            await self._check_serve(name, options["serve"])
        elif await self.store_new(name, state, options):
            await self._refresh(name, options.get("follows"))
            return True
        live = await self._registry.latest(name)
        held = asdict(live.options) | {"serve": live.state.releases.served_id}
        held["profiles"] = live.state.profiling.options
        differing = [
            key
            for key, value in options.items()
            if key != "params" and encode(held[key]) != encode(value)
        ]
        if not validation.has_params(live.state.model.params, model.params, params):
            differing.append("params")
        if differing:
            detail = (
                f"model {name!r} exists with other {differing[0]}; PATCH it, or delete it first"
            )
            raise ConflictError(detail, field=differing[0])
        return False

    async def store_new(
        self,
        name: str,
        state: State,
        options: ModelOptions,
        kind: Literal["create", "import"] = "create",
    ) -> bool:
        start = await asyncio.to_thread(_start, state, Cause(kind))
        return await self._database.write(writing.create, name, start, options, self._settings)

    async def configure(self, name: str, changes: ModelOptions) -> None:
        live = await self._registry.latest(name)
        leader, params = live.options.follows, live.state.model.params
        if "params" in changes:
            changed = validation.changed_params(live.state.model, changes["params"])
            changes = {**changes, "params": changed}
        declared = changes.get("classes", live.options.classes)
        validation.check_costs(params | changes.get("params", {}), declared)
        await self._check_serve(name, changes.get("serve"))
        if "profiles" in changes:  # with its defaults, which another release may change
            profiling = validation.checked_profiling(changes["profiles"], self._settings)
            changes = {**changes, "profiles": profiling.options}
        live.state.check_changes(changes)
        if (default := changes.get("default_label")) is not None:  # against experts' labels too
            check_distinct(default, {c: c for c in live.state.model.classes}, "default_label")
        seq = await self._database.write(writing.configure, name, changes, self._settings)
        await self._refresh(name, leader, changes.get("follows"))
        if isinstance(outcome := live.state.outcomes.pop(seq, None), ServiceError):
            raise outcome

    async def import_file(self, name: str, file: bytes) -> bool:
        """Returns whether the model is new."""
        await self._registry.can_load.wait()
        model = await asyncio.to_thread(validation.model_from_file, file, self._settings)
        try:
            await self._replace(name, State(model), Cause("import"))
        except StaleError:
            return await self.import_file(name, file)
        except NoSuchModelError:
            if not await self.store_new(name, State(model), {}, "import"):
                return await self.import_file(name, file)  # another request has just made it
            await self._refresh(name)
            return True
        return False

    async def delete(self, name: str) -> None:
        await self._require_name(name)
        options = await self._database.write(catalog.delete_model, name)
        await self._refresh(name, options.follows, *options.followers)

    async def list_checkpoints(self, name: str) -> list[Checkpoint]:
        await self._require_name(name)
        return await self._database.read(checkpoints.list_checkpoints, name)

    async def add_checkpoint(self, name: str) -> Checkpoint:
        await self._registry.snapshot_for_checkpoint(name)
        n_kept = self._settings.kept_checkpoints
        return await self._database.write(checkpoints.add_on_request, name, n_kept)

    async def restore(self, name: str, id: int) -> None:
        await self._require_name(name)
        row, content = await self._database.read(checkpoints.read_checkpoint, name, id)
        with validation.refusing():
            state = await asyncio.to_thread(State.from_checkpoint, content)
        await self._replace(name, state, Cause("restore", detail={"checkpoint": id}), row.head)

    async def _replace(
        self, name: str, state: State, cause: Cause, read_at: Head | None = None
    ) -> None:
        moves = state.history.moves
        with suppress(DamagedError, NoSuchModelError):  # a damaged model is replaced anyway
            live = await self._registry.latest(name)
            await self._registry.snapshot(live)  # this stores the history
            state.releases.take_over(live.state.releases)
            if not state.profiling.profiles:  # like the model's other options, they stay
                state.profiling = live.state.profiling
            read_at, moves = read_at or live.head, live.state.history.moves
        state.check_changes({"profiles": state.profiling.options})
        start = await asyncio.to_thread(_start, state, cause, moves)
        reason: Literal["import", "restore"] = "restore" if cause.kind == "restore" else "import"
        await self._database.write(writing.replace, name, start, reason, read_at, self._settings)
        await self._refresh(name)

    async def _check_serve(self, name: str, id: int | None) -> None:
        if id is not None:
            try:
                (await self._registry.latest(name)).state.releases.get(id)
            except NotFoundError as error:
                raise InvalidError(f"serve: {error}", field="serve") from None

    async def _refresh(self, *names: str | None) -> None:
        for name in filter(None, names):
            await self._registry.refresh(name)

    async def _require_name(self, name: str) -> None:
        await self._registry.can_load.wait()
        if not is_model_name(name):
            raise NoSuchModelError(name)


def _start(state: State, cause: Cause, moves: tuple[int, int] = (0, 0)) -> Start:
    model = state.model
    state.history = History(model)
    state.history.moves = moves  # the history stays when a model is replaced, and so do its counts
    state.note(cause)
    banned = [str(feature) for feature in model.banned_features]
    # A label that only experts have written is no class that events must agree with.
    written = {rule.label for rule in (*model.expert_rules, *model.banned_rules)}
    seen = {rule.label for rule in (*model.foreground, *model.banned_rules) if rule.consistency}
    classes = [label for label in model.classes if label in seen or label not in written]
    return Start(checked_snapshot(state.to_snapshot()), classes, banned, state.history.segment)
