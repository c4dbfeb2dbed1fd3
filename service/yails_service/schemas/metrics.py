"""Live metrics."""

from typing_extensions import TypedDict


class Scores(TypedDict):
    """Shares of `n` events, each scored before it was learned; null while `n` is 0."""

    n: int
    accuracy: float | None
    majority_accuracy: float | None
    last_label_accuracy: float | None
    foreground_share: float | None


class Metrics(TypedDict):
    """`history` holds past values of `recent`, oldest first; there `n` is the lifetime count."""

    recent: Scores
    lifetime: Scores
    history: list[Scores]
    n_promotions: int
    n_demotions: int


class Progress(TypedDict):
    """The data of the server-sent event `metrics`."""

    seq: int
    n_learned: int
    metrics: Metrics
