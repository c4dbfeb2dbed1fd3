"""Errors and health."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict


class Health(TypedDict):
    status: Literal["ok"]
    store: Literal["up", "down"]


class Problem(TypedDict):
    """Every error. `position` counts from 0 within a batch."""

    detail: str
    field: NotRequired[str]
    position: NotRequired[int]
