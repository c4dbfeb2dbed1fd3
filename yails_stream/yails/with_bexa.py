"""Start a model from BEXA's rules, or sum one up with them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from yails_stream.bexa import BEXAClassifier
from yails_stream.data.frames import Frame, Series
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.rules.conditions import COUNT
from yails_stream.rules.rule import Rule
from yails_stream.yails import removal
from yails_stream.yails.engine import Engine
from yails_stream.yails.reading import features


def rules_for(engine: Engine, X: Frame, y: Series) -> list[Rule]:
    bexa = BEXAClassifier(
        nominal_attributes=engine.schema.exact,
        max_conditions=engine.params["max_conditions"],
        post_prune=False,  # it would leave the commonest class without a rule
    )
    return bexa.fit(X, y).rules


def replace_foreground(
    engine: Engine, rules: Sequence[Rule], replace: Callable[[Sequence[Rule]], None]
) -> None:
    unusable = engine.schema.text | engine.schema.banned.keys()
    usable = [
        rule for rule in rules if not any(each.feature in unusable for each in rule.conditions)
    ]
    replace(usable)
    removal.remove_banned(engine)
    engine.recount()


def distill(engine: Engine) -> BEXAClassifier:
    nominal = engine.params["nominal_attributes"]
    vocabulary = Vocabulary(nominal)
    with engine.lock:
        (rows, labels), classes = features.window_examples(engine), list(engine.classes)
        for name, ranks in engine.schema.vocabulary.inferred.items():
            vocabulary.infer_nominal(name, ranks)
        for feature in features.describe(engine, max_categories=0):
            if feature.kind != "text" and feature.name in engine.schema.vocabulary.columns:
                vocabulary.add(feature.name, COUNT if feature.is_count else feature.unit)
    packed = b"".join(vocabulary.encode_plain(row, remember=True) for row in rows)
    cells = np.frombuffer(packed).reshape(len(rows), len(vocabulary.names))
    return BEXAClassifier(nominal_attributes=nominal).fit_cells(
        vocabulary, cells.T.copy(), labels, classes
    )
