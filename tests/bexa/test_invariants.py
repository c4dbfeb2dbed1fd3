"""What holds for any table: the printed rules are the model."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yails_stream.bexa import BEXAClassifier
from yails_stream.bexa.specializations import NAMES

NUMBERS = st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1e-9, 1.00001, 1.00002, 2.0])
WORDS = st.sampled_from(["red", "green", "blue", "grey", "pink"])
VALUES = {"n": NUMBERS, "w": WORDS, "mixed": st.integers(0, 3) | WORDS, "flag": st.booleans()}
ROWS = st.fixed_dictionaries({name: values | st.none() for name, values in VALUES.items()})
QUERIES = st.fixed_dictionaries(
    {}, optional={name: NUMBERS | WORDS | st.sampled_from([None, "new"]) for name in VALUES}
)
PARAMETERS = st.fixed_dictionaries(
    {
        "specialization": st.sampled_from(NAMES),
        "beam_width": st.integers(1, 3),
        "stop_growth": st.sampled_from([0, 0, 0.5]),
        "post_prune": st.sampled_from([False, False, True]),
    }
)


def meets(text, x):
    """Apply a printed rule as a reader would, using nothing of the library's."""
    conditions = re.fullmatch("IF (.*) THEN .*", text)[1].split(" AND ")
    return all(meets_condition(condition, x) for condition in conditions)


def meets_condition(text, x):
    if found := re.fullmatch(r"(\w+) is a number", text):
        return isinstance(x.get(found[1]), int | float)
    if found := re.fullmatch(r"(\w+) (=|!=|in|not in) \{?(.*?)\}?", text):
        value, listed = x.get(found[1]), found[3].split(", ")
        spellings = {str(value), str(bool(value))} if value in (0, 1) else {str(value)}
        is_listed = not spellings.isdisjoint(listed)
        return value is not None and is_listed == (found[2] in ("=", "in"))
    lower, name, sign, bound = re.fullmatch(r"(?:(\S+) < )?(\w+) (<=|>) (\S+)", text).groups()
    value = x.get(name)
    if not isinstance(value, int | float) or (lower and value <= float(lower)):
        return False
    return value > float(bound) if sign == ">" else value <= float(bound)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(ROWS, st.sampled_from("abc")), min_size=8, max_size=20),
    st.lists(QUERIES, max_size=4),
    PARAMETERS,
)
def test_the_printed_rules_are_the_model(examples, queries, parameters):
    rows, labels = map(list, zip(*examples * 3, strict=True))
    model = BEXAClassifier(**parameters).fit(pd.DataFrame(rows, dtype=object), labels)
    for rule in model.rules:
        matched = [y for x, y in zip(rows, labels, strict=True) if meets(str(rule), x)]
        assert rule.support == len(matched)
        assert rule.consistency == matched.count(rule.label) / len(matched)
        assert len({condition.feature for condition in rule.conditions}) == len(rule.conditions)
    qualities = [rule.quality for rule in model.rules]
    assert qualities == sorted(qualities, reverse=True)

    queries = queries + rows[: len(examples)]
    frame, loaded = pd.DataFrame(queries, dtype=object), BEXAClassifier.from_bytes(model.to_bytes())
    batch = model.predict_many(frame), model.predict_proba_many(frame).to_dict("records")
    for x, label, probabilities in zip(queries, *batch, strict=True):
        matching = [rule for rule in model.rules if meets(str(rule), x)]
        assert matching == [rule for rule in model.rules if rule.matches(x)]
        explanation = model.explain_one(x)
        assert explanation == loaded.explain_one(x)
        assert explanation.rule == (matching[0] if matching else None)
        assert label == (matching[0].label if matching else model.default_label)
        assert label == explanation.label == model.predict_one(x)
        assert label == max(probabilities, key=probabilities.get)
        assert probabilities == explanation.probabilities == model.predict_proba_one(x)
        assert sum(probabilities.values()) == pytest.approx(1)
