"""The batch peers, which are fitted again as labels arrive. Their settings are fixed."""

from typing import Any

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.datasets import Dataset, FieldStream


def with_categories(stream: Dataset) -> pd.DataFrame:
    frame, _ = stream.frame()
    return frame.astype(dict.fromkeys(stream.nominal, "category"))


def lightgbm(stream: FieldStream) -> tuple[Any, pd.DataFrame]:
    from lightgbm import LGBMClassifier

    # Smaller steps suit rare classes. Elsewhere they would leave 100 trees underfitted.
    rate = 0.05 if stream.job == "rare" else 0.1
    model = LGBMClassifier(n_estimators=100, learning_rate=rate, reg_lambda=5, n_jobs=1, verbose=-1)
    return model, with_categories(stream)


def svm(stream: FieldStream) -> tuple[Any, pd.Series]:
    texts = [" ".join(x[name] or "" for name in stream.text) for x in stream.rows]
    model = make_pipeline(TfidfVectorizer(token_pattern=r"\w+"), LinearSVC(random_state=0))
    return model, pd.Series(texts)
