"""Answers to queries, within the limits of a reply."""

from collections.abc import Sequence

from yails_service.core import validation, views
from yails_service.core.live_model import LiveModel
from yails_service.core.state import State
from yails_service.errors import TooLargeError
from yails_service.schemas.traffic import Prediction, Query
from yails_stream import InputError

MAX_PROBABILITIES = 2_000_000  # in one reply: queries times classes
MAX_EXPLANATIONS = 1000


def answer(state: State, query: Query, position: int | None = None) -> Prediction:
    try:
        if query.get("explain"):
            return views.explained_prediction(state, query["features"])
        return views.prediction(state, query["features"])
    except InputError as error:
        raise validation.refusal(error, position) from None


async def answer_batch(live: LiveModel, queries: Sequence[Query]) -> list[Prediction]:
    if len(queries) * len(live.state.model.classes) > MAX_PROBABILITIES:
        raise TooLargeError(f"a reply holds at most {MAX_PROBABILITIES} probabilities")
    if sum(query.get("explain", False) for query in queries) > MAX_EXPLANATIONS:
        raise TooLargeError(f"a reply holds at most {MAX_EXPLANATIONS} explanations")
    predictions: list[Prediction] = []

    def answer_part(part: Sequence[Query], start: int) -> None:
        predictions.extend(answer(live.state, query, i) for i, query in enumerate(part, start))

    await live.share.in_slices(queries, answer_part)
    return predictions
