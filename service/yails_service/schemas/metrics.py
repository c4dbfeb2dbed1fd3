"""Live metrics. A figure is null while there is nothing to compute it from."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from yails_service.schemas.values import Label


class Shares(TypedDict):
    """Shares of `n` events, each scored before it was learned."""

    n: int
    accuracy: float | None
    majority_accuracy: float | None
    last_label_accuracy: float | None
    foreground_share: float | None


class ClassScores(TypedDict):
    """One class against all others. `n` events had it as their label."""

    label: Label
    n: int
    precision: float | None
    recall: float | None
    roc_auc: float | None
    pr_auc: float | None


class ClassFigures(TypedDict):
    kappa: float | None
    macro_f1: float | None
    log_loss: float | None
    per_class: list[ClassScores]


class Scores(Shares, ClassFigures):
    """All figures of one span of events."""


class Metrics(TypedDict):
    """`history` holds past shares of `recent`, oldest first; there `n` is the lifetime count.

    `n_unscored` events were learned before `lifetime` began, as those of an imported model.
    """

    recent: Scores
    lifetime: Scores
    history: list[Shares]
    n_unscored: int
    n_promotions: int
    n_demotions: int


class ThresholdRow(TypedDict):
    """An event is flagged if the class's probability is at least `threshold`.

    The band runs from this threshold to the next. If probabilities are calibrated, its
    `observed_rate` is near its `mean_probability`.
    """

    threshold: float
    n_flagged: int
    share_flagged: float | None
    precision: float | None
    recall: float | None
    n_in_band: int
    mean_probability: float | None
    observed_rate: float | None


class Thresholds(TypedDict):
    """Of `n` events, `n_positive` had this label. The lowest threshold comes first."""

    label: Label
    span: Literal["recent", "lifetime"]
    n: int
    n_positive: int
    thresholds: list[ThresholdRow]


class BlockCounts(TypedDict):
    """Of `n` events, `n_positive` had the label, `n_flagged` were given it, and `n_caught` both.

    `n_scored` is the lifetime's count at the end of the block.
    """

    n_scored: int
    n: int
    n_positive: int
    n_flagged: int
    n_caught: int


class ClassTimeline(TypedDict):
    """Oldest first."""

    label: Label
    blocks: list[BlockCounts]


class Progress(TypedDict):
    """The data of the server-sent event `metrics`."""

    seq: int
    n_learned: int
    metrics: Metrics


class LabelShare(TypedDict):
    """`share` of the queries were given this label. `mean_probability` is its own, over all."""

    label: Label
    share: float
    mean_probability: float


class FeatureDrift(TypedDict):
    """`drift` is the population stability index beside the examples that the model remembers."""

    name: str
    drift: float
    unknown_share: float
    learned_unknown_share: float


class TrafficInfo(TypedDict):
    """Of the latest `n` queries. `what_if` is how the live model answers them at other costs."""

    n: int
    shares: list[LabelShare]
    features: list[FeatureDrift]
    what_if: NotRequired[list[LabelShare]]
