"""The features that a fraud team would make by hand from the `payments` log."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets

DAY, LABEL_DELAY = 86_400, 7
SPANS = (1, 7, 30)  # in days


def payments(data: Path) -> tuple[pd.DataFrame, pd.Series]:
    """Each row's features come from earlier rows, and from labels that are a week old."""
    log = pd.read_csv(datasets.field_file("payments", data), dtype={"user": str, "merchant": str})
    moments = pd.to_datetime(log["ts"])
    times = moments.astype("datetime64[s]").astype(np.int64).to_numpy()
    amounts, is_fraud = log["amount"].to_numpy(), (log["class"] == "fraud").to_numpy()

    def rolling(entity: str, values: np.ndarray, span: int, delay: int = 0) -> np.ndarray:
        """Return the count and the sum of an entity's values in a span that ended days ago."""
        found = np.zeros((2, len(log)))
        for rows in log.groupby(entity).indices.values():
            own, totals = times[rows], np.r_[0, np.cumsum(values[rows])]
            first, stop = (np.searchsorted(own, own - days * DAY) for days in (delay + span, delay))
            found[:, rows] = stop - first, totals[stop] - totals[first]
        return found

    X = log[["user", "merchant", "amount"]].copy()
    for span in SPANS:
        count, total = rolling("user", amounts, span)
        X[f"user_count_{span}d"] = count
        X[f"user_mean_{span}d"] = total / np.where(count, count, np.nan)
        count, n_frauds = rolling("merchant", is_fraud, span, LABEL_DELAY)
        X[f"merchant_count_{span}d"] = count
        X[f"merchant_fraud_rate_{span}d"] = n_frauds / np.maximum(count, 1)
    X["amount_over_mean"] = amounts / X["user_mean_30d"]
    X["user_chargebacks_14d"] = rolling("user", is_fraud, 14, LABEL_DELAY)[1]
    X["seconds_since_last"] = moments.groupby(log["user"]).diff().dt.total_seconds()
    X["hour"] = moments.dt.hour
    return X, log["class"]
