"""Answers to queries, within the limits of a reply."""

from collections.abc import Sequence
from contextlib import nullcontext

from yails_service.core import validation, views
from yails_service.core.live_model import LiveModel
from yails_service.core.state import State
from yails_service.errors import TooLargeError
from yails_service.schemas.encoding import to_bytes
from yails_service.schemas.traffic import Prediction, Query
from yails_stream import InputError

MAX_PROBABILITIES = 2_000_000  # in one reply: queries times classes
MANY_PROBABILITIES = 20_000
MANY_REASONS = 10_000
MAX_EXPLANATIONS = 1000
MAX_REPLY_BYTES = 128 * 2**20
MAX_EXPLAINED_BYTES = 32 * 2**20


def answer(state: State, query: Query, position: int | None = None) -> Prediction:
    try:
        if query.get("explain") or query.get("reasons") is not None:
            return views.explained_prediction(state, query)
        return views.prediction(state, query["features"])
    except InputError as error:
        if error.field == "label" and query.get("target") is not None:  # the library's name for it
            error = InputError("target", error.problem)
        raise validation.refusal(error, position) from None


async def answer_batch(live: LiveModel, queries: Sequence[Query]) -> list[Prediction]:
    n_probabilities = len(queries) * len(live.state.answerable)
    n_explanations = sum(query.get("explain", False) for query in queries)
    n_reasons = sum(query.get("reasons") or 0 for query in queries)
    if n_probabilities > MAX_PROBABILITIES:
        raise TooLargeError(f"a reply holds at most {MAX_PROBABILITIES} probabilities")
    if n_explanations > MAX_EXPLANATIONS:
        raise TooLargeError(f"a reply holds at most {MAX_EXPLANATIONS} explanations")
    # An explanation may list every rule, and a label or a rule may be long.
    limit = MAX_EXPLAINED_BYTES if n_explanations else MAX_REPLY_BYTES
    predictions: list[Prediction] = []
    n_bytes = 0

    def answer_part(part: Sequence[Query], start: int) -> None:
        nonlocal n_bytes
        answers = [answer(live.state, query, i) for i, query in enumerate(part, start)]
        n_bytes += len(to_bytes(answers))
        if n_bytes > limit:
            raise TooLargeError(f"this reply would pass {limit} bytes; send fewer queries at once")
        predictions.extend(answers)

    # Until it is written, a reply takes several times its size. So large ones take turns.
    is_large = (
        n_explanations > 1 or n_probabilities > MANY_PROBABILITIES or n_reasons > MANY_REASONS
    )
    async with live.scheduler.large_reply if is_large else nullcontext():
        if n_explanations:
            await live.scheduler.in_threaded_slices(queries, answer_part)
        else:
            await live.scheduler.in_slices(queries, answer_part)
    return predictions
