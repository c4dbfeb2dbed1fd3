"""The routes that carry the traffic.

FastAPI documents them, but `dispatch` calls them directly: FastAPI's own dispatch costs several
times as much as a prediction. So each takes exactly `(name, body, caller)`.
"""

from typing import Annotated

from fastapi import APIRouter, Body

from yails_service.api.dependencies import Called, Name
from yails_service.schemas.traffic import (
    BatchIds,
    BatchSeqs,
    Event,
    EventBatch,
    LabelBatch,
    LabelReceipt,
    LateLabel,
    Prediction,
    Predictions,
    Query,
    QueryBatch,
    Receipt,
)
from yails_service.store import catalog
from yails_service.store.records import GiveLabels, Learn

router = APIRouter(prefix="/models/{name}", tags=["learn and predict"])


@router.post("/learn")
async def learn(name: Name, body: Annotated[Event, Body()], caller: Called) -> Receipt:
    """Learn one event. The reply comes once it is on disk."""
    return await caller.service.traffic.write(name, Learn([body]))


@router.post("/learn-batch")
async def learn_batch(name: Name, body: Annotated[EventBatch, Body()], caller: Called) -> Receipt:
    """Learn events in order. One bad event refuses them all."""
    return await caller.service.learn_batch(name, body["events"], body.get("id"))


@router.post("/predict")
async def predict(name: Name, body: Annotated[Query, Body()], caller: Called) -> Prediction:
    """Answer one query."""
    return await caller.service.traffic.predict(name, body, caller.may_write)


@router.post("/predict-batch")
async def predict_batch(
    name: Name, body: Annotated[QueryBatch, Body()], caller: Called
) -> Predictions:
    """Answer queries, in order."""
    service, may_write = caller.service, caller.may_write
    queries, min_seq = body["queries"], body.get("min_seq")
    if (n_reasons := body.get("reasons")) is not None:
        for query in queries:
            query.setdefault("reasons", n_reasons)
    return {"predictions": await service.predict_batch(name, queries, min_seq, may_write)}


@router.post("/label")
async def label(name: Name, body: Annotated[LateLabel, Body()], caller: Called) -> Receipt:
    """Learn the query that was made with this id, now that its label is known."""
    return await caller.service.traffic.write(name, GiveLabels([body]))


@router.post("/label-batch")
async def label_batch(
    name: Name, body: Annotated[LabelBatch, Body()], caller: Called
) -> LabelReceipt:
    """Give many labels, in order. One bad label refuses them all, but an unknown id does not."""
    if body.get("correct"):
        for item in body["labels"]:
            item.setdefault("correct", True)
    return await caller.service.label_batch(name, body["labels"])


@router.post("/find-batches")
async def find_batches(name: Name, body: Annotated[BatchIds, Body()], caller: Called) -> BatchSeqs:
    """Tell which batches were learned, without sending them again."""
    live = await caller.service.registry.get(name)
    return {"seqs": await caller.service.database.read(catalog.batch_seqs, live.name, body["ids"])}
