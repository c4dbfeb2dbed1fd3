"""Events, queries and late labels: check them against the models that they reach, and log them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

from yails_service.core.answering import answer, answer_batch
from yails_service.core.audit import given_answer
from yails_service.core.committer import Committer
from yails_service.core.live_model import LiveModel
from yails_service.core.registry import Registry
from yails_service.core.validation import refusing
from yails_service.errors import ForbiddenError, InvalidError, ServiceError, StaleError
from yails_service.schemas.traffic import Prediction, Query, Receipt
from yails_service.store.database import Database
from yails_service.store.records import Ask, Asked, AskReceipt, GiveLabels, Learn, as_stored
from yails_stream import InputError

VALUES_PER_EVENT = 16  # in a queue, a wider event counts as several


class Traffic:
    """A write is checked against the options in memory. If the store has newer ones, it says so,
    and the write is checked again.
    """

    def __init__(self, database: Database, registry: Registry, committer: Committer):
        self._database, self._registry, self._committer = database, registry, committer

    async def write(
        self, name: str, write: Learn | GiveLabels, items: Sequence[Mapping[str, Any]]
    ) -> Receipt:
        """`items` are the write's events or labels."""
        while True:
            live = await self._registry.get(name)
            head = live.head
            live.forecast.check_labels(items, write.is_batch)
            await _admit(live, items, write.is_batch)
            for follower in await self._followers(live) if live.options.followers else ():
                await _admit(follower, items, write.is_batch)
            try:
                return await self._committer.submit(live, write, head, _size(items))
            except StaleError:
                await self._registry.refresh(name)

    async def predict(self, live: LiveModel, query: Query, may_write: bool) -> Prediction:
        if "id" in query or "explain" in query or live.state.model.queries_promote:
            (prediction,) = await self.predict_many(live, [query], may_write, is_batch=False)
            return prediction
        prediction = answer(live.state, query)
        live.unsaved_queries.append((query["features"], prediction))
        return prediction

    async def predict_many(
        self, live: LiveModel, queries: Sequence[Query], may_write: bool, is_batch: bool = True
    ) -> list[Prediction]:
        predictions = await self._answer_and_store(live, queries, may_write, is_batch)
        features = (query["features"] for query in queries)
        live.unsaved_queries.extend(zip(features, predictions, strict=True))
        return predictions

    async def _answer_and_store(
        self, live: LiveModel, queries: Sequence[Query], may_write: bool, is_batch: bool
    ) -> list[Prediction]:
        """Store the queries that have an id, and log the promotions that queries cause."""
        kept: list[Mapping[str, Any]] = [
            query if query.get("id") is not None else {} for query in queries
        ]
        is_stored = any(kept)
        if is_stored and not may_write:
            raise ForbiddenError("a query with an id needs a read-write key", field="id")
        while True:
            head = live.head
            if is_batch:
                predictions = await answer_batch(live, queries)
            elif queries[0].get("explain"):  # it may take as long as many answers
                predictions = [await live.share.in_thread(partial(answer, live.state, queries[0]))]
            else:
                predictions = [answer(live.state, queries[0])]
            ask = Ask(stored=[], promotions=[])
            if may_write and live.state.model.queries_promote:
                # One query for each rule is enough to promote it.
                by_rule = {
                    prediction["rule"]["id"]: query["features"]
                    for query, prediction in zip(queries, predictions, strict=True)
                    if prediction["source"] == "background" and prediction["rule"]
                }
                ask.promotions = [{"type": "query", "features": x} for x in by_rule.values()]
            if not is_stored:
                if ask.promotions and self._database.is_up:
                    with suppress(ServiceError):  # the answer matters more than the promotion
                        await self._committer.submit(live, ask, head)
                return predictions

            ask.stored = [
                (position if is_batch else None, query["id"], _asked(query, prediction))
                for position, (query, prediction) in enumerate(zip(kept, predictions, strict=True))
                if query
            ]
            await _admit(live, kept, is_batch)
            await _ask_live(live, [asked for _, _, asked in ask.stored if "release" in asked])
            for follower in await self._followers(live):
                await _admit(follower, kept, is_batch)
                await _ask_follower(follower, [asked for _, _, asked in ask.stored])
            try:
                receipt = await self._committer.submit(live, ask, head, _size(kept))
            except StaleError:
                await self._registry.refresh(live.name)
                live = await self._registry.get(live.name)
            else:
                for position, first in cast(AskReceipt, receipt)["repeats"].items():
                    _repeat(predictions[position], first, queries[position].get("reasons"))
                return predictions

    async def _followers(self, live: LiveModel) -> list[LiveModel]:
        followers = []
        for name in live.options.followers:
            with suppress(ServiceError):  # one that cannot load must not stop its leader
                followers.append(await self._registry.get(name))
        return followers


async def _admit(live: LiveModel, items: Sequence[Mapping[str, Any]], is_batch: bool) -> None:
    try:
        if is_batch:
            await live.share.in_slices(items, live.forecast.admit)
        else:
            live.forecast.admit(items)
    except InvalidError:
        live.renew_forecast()
        raise


async def _ask_live(live: LiveModel, queries: list[Asked]) -> None:
    """While a release is served, the live model is its challenger."""

    def ask(part: Sequence[Asked], _: int) -> None:
        for asked in part:
            asked["live"] = as_stored(live.state.model.answer_one(asked["features"]))

    with refusing():
        await live.share.in_slices(queries, ask)


async def _ask_follower(follower: LiveModel, queries: list[Asked]) -> None:
    """Its answers are stored with the leader's, to be scored when the labels come."""
    name, key = follower.name, follower.head.key

    def ask(part: Sequence[Asked], _: int) -> None:
        for asked in part:
            with suppress(InputError):
                given = as_stored(follower.state.model.answer_one(asked["features"]))
                asked.setdefault("followers", []).append((name, key, given))

    await follower.share.in_slices(queries, ask)


def _asked(query: Mapping[str, Any], prediction: Prediction) -> Asked:
    classes = [item["label"] for item in prediction["probabilities"]]
    probabilities = [item["probability"] for item in prediction["probabilities"]]
    asked: Asked = {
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


def _repeat(prediction: Prediction, first: Asked, n_reasons: int | None) -> None:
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


def _size(items: Sequence[Mapping[str, Any]]) -> int:
    n_values = 0
    for item in items:
        n_values += len(item.get("features", ()))
    return max(1, len(items), n_values // VALUES_PER_EVENT)
