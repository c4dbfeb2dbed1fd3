"""Events, queries and late labels: check them against the models that they reach, and log them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

from yails_service.core.admission import Items, admit, check_labels
from yails_service.core.answering import answer, answer_batch
from yails_service.core.audit import given_answer
from yails_service.core.committer import Committer
from yails_service.core.deriving import Derived, Deriver, peek
from yails_service.core.live_model import LiveModel
from yails_service.core.registry import Registry
from yails_service.core.validation import refusing
from yails_service.errors import ForbiddenError, InvalidError, ServiceError, StaleError
from yails_service.schemas.traffic import Prediction, Query, Receipt
from yails_service.store.database import Database
from yails_service.store.records import (
    Action,
    Ask,
    AskReceipt,
    GiveLabels,
    Learn,
    StoredQuery,
    as_stored,
)
from yails_stream import InputError

VALUES_PER_EVENT = 16  # in a queue, a wider event counts as several


class Traffic:
    """A write is checked against the options in memory. If the store has newer ones, it says so,
    and the write is checked again.
    """

    def __init__(self, database: Database, registry: Registry, committer: Committer):
        self._database, self._registry, self._committer = database, registry, committer
        self._deriver = Deriver(database, registry)

    async def write(self, name: str, write: Learn | GiveLabels) -> Receipt:
        items: Items = write.events if isinstance(write, Learn) else write.labels
        while True:
            live = await self._registry.get(name)
            head = live.head
            check_labels(live, items, write.is_batch)
            await admit(live, items, write.is_batch)
            followers = await self._registry.followers_of(live) if live.options.followers else []
            refusals: dict[str, str] = {}
            write.passed_over = passed_over = list[int]()
            for follower in followers:
                try:
                    await admit(follower, items, write.is_batch)
                except InvalidError as error:
                    refusals[follower.name] = str(error)
                    passed_over.append(follower.head.key)
            if isinstance(write, Learn) and write.is_batch:
                write.keeps_order = any(m.state.profiling.profiles for m in (live, *followers))
            try:
                receipt = await self._committer.submit(live, write, head, _size(items))
                if refusals:
                    receipt["passed_over"] = refusals
                return receipt
            except StaleError:
                await self._registry.refresh(name)

    async def predict(self, name: str, query: Query, may_write: bool) -> Prediction:
        live = await self._registry.get(name, query.get("min_seq"))
        if "id" in query or "explain" in query or live.state.model.queries_promote:
            (prediction,) = await self.predict_many(live, [query], may_write, is_batch=False)
            return prediction
        if live.state.profiling.profiles:
            query = _peeked(live, query)
        prediction = answer(live.state, query)
        live.unsaved_queries.append((query["features"], prediction))
        return prediction

    async def predict_many(
        self, live: LiveModel, queries: Sequence[Query], may_write: bool, is_batch: bool = True
    ) -> list[Prediction]:
        is_stored = any(query.get("id") is not None for query in queries)
        if is_stored and not may_write:
            raise ForbiddenError("a query with an id needs a read-write key", field="id")
        while is_stored:
            try:
                return await self._answer_and_store(live, queries, is_batch)
            except StaleError:
                live = await self._registry.latest(live.name)
        head = live.head
        if live.state.profiling.profiles:
            queries = await _all_peeked(live, queries, is_batch)
        predictions = await _answer(live, queries, is_batch)
        promotions = _promotions(live, queries, predictions) if may_write else []
        if promotions and self._database.is_up:
            with suppress(ServiceError):  # the answer matters more than the promotion
                await self._committer.submit(live, Ask([], promotions), head)
        _monitor(live, queries, predictions)
        return predictions

    async def _answer_and_store(
        self, live: LiveModel, sent: Sequence[Query], is_batch: bool
    ) -> list[Prediction]:
        """Store the queries that have an id, and log the promotions that queries cause."""
        head, followers = live.head, await self._registry.followers_of(live)
        kept: list[Mapping[str, Any]] = [q if q.get("id") is not None else {} for q in sent]
        async with self._deriver.deriving([live, *followers], sent, is_batch) as derived:
            queries = _with_derived(live, sent, derived)
            predictions = await _answer(live, queries, is_batch)
            stored = {at: _asked(query, predictions[at]) for at, query in enumerate(kept) if query}
            await admit(live, kept, is_batch)
            if released := [at for at, asked in stored.items() if "release" in asked]:
                await _ask_live(live, queries, released, stored)
            _keep_derived(live, derived, stored)
            for follower in followers:
                try:
                    own = _with_derived(follower, sent, derived)
                    await admit(follower, kept, is_batch)
                except InvalidError as error:
                    for at, asked in stored.items():
                        asked.setdefault("passed_over", []).append(follower.head.key)
                        predictions[at].setdefault("passed_over", {})[follower.name] = str(error)
                else:
                    await _ask_follower(follower, own, stored)
                    _keep_derived(follower, derived, stored)
            ask = Ask(
                [(at if is_batch else None, kept[at]["id"], asked) for at, asked in stored.items()],
                _promotions(live, queries, predictions),
            )
            receipt = await self._committer.submit(live, ask, head, _size(kept))
        for position, first in cast(AskReceipt, receipt)["repeats"].items():
            _repeat(predictions[position], first, sent[position].get("reasons"))
        _monitor(live, queries, predictions)
        return predictions


def _peeked(live: LiveModel, query: Query, position: int | None = None) -> Query:
    profiling, features = live.state.profiling, query["features"]
    derived = peek(profiling.profiles, features, position) if profiling.profiles else None
    return {**query, "features": profiling.model_input(features, derived)}


async def _all_peeked(live: LiveModel, queries: Sequence[Query], is_batch: bool) -> list[Query]:
    peeked: list[Query] = []

    def add(part: Sequence[Query], start: int) -> None:
        peeked.extend(
            _peeked(live, q, at if is_batch else None) for at, q in enumerate(part, start)
        )

    await live.scheduler.in_slices(queries, add)
    return peeked


def _with_derived(live: LiveModel, queries: Sequence[Query], derived: Derived) -> Sequence[Query]:
    own = derived.get(live.name)
    if isinstance(own, InvalidError):
        raise own
    if own is None:
        return queries
    join = live.state.profiling.model_input
    return [{**q, "features": join(q["features"], x)} for q, x in zip(queries, own, strict=True)]


def _keep_derived(live: LiveModel, derived: Derived, stored: dict[int, StoredQuery]) -> None:
    if isinstance(own := derived.get(live.name), list):
        for position, asked in stored.items():
            allowed = live.options.without_banned(own[position])
            asked.setdefault("derived", []).append((live.head.key, allowed))


async def _answer(live: LiveModel, queries: Sequence[Query], is_batch: bool) -> list[Prediction]:
    if is_batch:
        return await answer_batch(live, queries)
    if queries[0].get("explain"):  # it may take as long as many answers
        return [await live.scheduler.in_thread(partial(answer, live.state, queries[0]))]
    return [answer(live.state, queries[0])]


def _promotions(
    live: LiveModel, queries: Sequence[Query], predictions: Sequence[Prediction]
) -> list[Action]:
    """One query for each rule is enough to promote it."""
    if not live.state.model.queries_promote:
        return []
    by_rule = {
        prediction["rule"]["id"]: query["features"]
        for query, prediction in zip(queries, predictions, strict=True)
        if prediction["source"] == "background" and prediction["rule"]
    }
    return [{"type": "query", "features": x} for x in by_rule.values()]


def _monitor(live: LiveModel, queries: Sequence[Query], predictions: Sequence[Prediction]) -> None:
    features = (query["features"] for query in queries)
    live.unsaved_queries.extend(zip(features, predictions, strict=True))


async def _ask_live(
    live: LiveModel, queries: Sequence[Query], released: list[int], stored: dict[int, StoredQuery]
) -> None:
    """While a release is served, the live model is its challenger."""

    def ask(positions: Sequence[int], _: int) -> None:
        for at in positions:
            stored[at]["live"] = as_stored(live.state.model.answer_one(queries[at]["features"]))

    with refusing():
        await live.scheduler.in_slices(released, ask)


async def _ask_follower(
    follower: LiveModel, queries: Sequence[Query], stored: dict[int, StoredQuery]
) -> None:
    """Its answers are stored with the leader's, to be scored when the labels come."""
    name, key = follower.name, follower.head.key

    def ask(positions: Sequence[int], _: int) -> None:
        for at in positions:
            with suppress(InputError):
                given = as_stored(follower.state.model.answer_one(queries[at]["features"]))
                stored[at].setdefault("followers", []).append((name, key, given))

    await follower.scheduler.in_slices(list(stored), ask)


def _asked(query: Mapping[str, Any], prediction: Prediction) -> StoredQuery:
    classes = [item["label"] for item in prediction["probabilities"]]
    probabilities = [item["probability"] for item in prediction["probabilities"]]
    asked: StoredQuery = {
        "features": query["features"],
        "answer": (prediction["label"], prediction["source"], classes, probabilities),
        "rule": prediction["rule"],
        "seq": prediction["seq"],
    }
    if "release" in prediction:
        asked["release"] = prediction["release"]
    if "reasons" in prediction:
        asked["target"], asked["reasons"] = prediction["target"], prediction["reasons"]
    return asked


def _repeat(prediction: Prediction, first: StoredQuery, n_reasons: int | None) -> None:
    """A customer is told the reasons that are on record, with the answer that they explain."""
    assert first["seq"] is not None
    given = given_answer(first["answer"])
    prediction["label"], prediction["probabilities"] = given["label"], given["probabilities"]
    prediction["source"], prediction["rule"] = given["source"], first["rule"]
    prediction["seq"] = first["seq"]
    prediction.pop("release", None)
    if "release" in first:
        prediction["release"] = first["release"]
    prediction["target"], prediction["reasons"] = first["target"], first["reasons"][:n_reasons]


def _size(items: Items) -> int:
    n_values = 0
    for item in items:
        n_values += len(item.get("features", ()))
    return max(1, len(items), n_values // VALUES_PER_EVENT)
