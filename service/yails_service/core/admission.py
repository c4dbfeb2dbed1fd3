"""Ask a model, before a write is logged, whether it will take it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from yails_service.core.classes import check_distinct
from yails_service.core.live_model import LiveModel
from yails_service.core.profiling import Profiling
from yails_service.core.validation import refusal
from yails_service.errors import InvalidError
from yails_stream import MAX_FEATURES, InputError, check_example
from yails_stream.yails.screening import Screen

Items = Sequence[Mapping[str, Any]]  # events, queries that will be learned, or late labels


async def admit(live: LiveModel, items: Items, is_batch: bool) -> None:
    try:
        if is_batch:
            await live.scheduler.in_slices(
                items, partial(_admit, live.screen, live.state.profiling)
            )
        else:
            _admit(live.screen, live.state.profiling, items, None)
    except InvalidError:
        live.renew_screen()
        raise


def check_labels(live: LiveModel, items: Items, is_batch: bool) -> None:
    """The store does not know the labels that only experts' rules have."""
    held = {label: label for label in live.state.model.classes}
    for position, item in enumerate(items):
        try:
            check_distinct(item["label"], held)
        except InvalidError as error:
            error.position = position if is_batch else None
            raise


def _admit(screen: Screen, profiling: Profiling, items: Items, start: int | None) -> None:
    for position, item in enumerate(items, start or 0):
        features, label = item.get("features", {}), item.get("label")
        try:
            if profiling.profiles and "features" in item:
                features = profiling.placeholder_input(features)
            # The library takes every value and label that the schema does.
            if "weight" in item or len(features) > MAX_FEATURES:
                check_example(features, "", item.get("weight", 1.0))
            if item.get("weight") != 0:
                screen.admit(features, label)
        except InputError as error:
            raise refusal(error, None if start is None else position) from None
