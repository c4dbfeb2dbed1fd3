"""What one value means, in both learners."""

import datetime as dt
import decimal
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from yails_stream import BEXAClassifier, InputError, YAILSClassifier
from yails_stream.data.decimals import shortest_decimal, shortest_decimals
from yails_stream.data.values import as_number, plain, unit_of

DAYS = [dt.date(2024, 1, 1) + dt.timedelta(days) for days in np.arange(600) * 37 % 100 * 1.0]
LATE = [day > dt.date(2024, 2, 20) for day in DAYS]
ODD_NAN = struct.unpack("d", b"\xff" * 8)[0]


def looped(rows, labels, **params):
    model = YAILSClassifier(**params)
    for x, y in zip(rows, labels, strict=True):
        model.learn_one(x, y)
    return model


@pytest.mark.parametrize(
    "text",
    [
        "2024-02-25T10:30",
        "2024-02-25 10:30:00",
        "2024-02-25T10:30:00.000Z",
        "2024-02-25T12:30:00+02:00",
        "2024-02-25 05:30:00 -0500",
        "2024-02-25 10:30:00 UTC",
        "2024/2/25 10:30",
    ],
)
def test_spellings_of_one_moment(text):
    assert unit_of(text) == "moment"
    assert as_number(text) == plain("at", dt.datetime(2024, 2, 25, 10, 30)) == 1_708_857_000


@pytest.mark.parametrize(
    "text", ["2024", "20240225", "2024-02", "2024-13-01", "01/02/2024", "2024-02-25x", "25:61"]
)
def test_what_is_not_a_whole_date_stays_text(text):
    assert unit_of(text) is None


def test_a_date_as_text_is_the_date():
    model = looped([{"day": day.isoformat()} for day in DAYS], LATE)
    assert model.to_bytes() == looped([{"day": day} for day in DAYS], LATE).to_bytes()
    assert model.predict_one({"day": "2031-01-01"}) is True
    assert model.predict_one({"day": "2020-01-01T08:00:00+01:00"}) is False
    assert all(" 2024-0" in str(rule) for rule in model.foreground)


def test_a_nominal_date_is_its_text():
    model = looped([{"day": day.isoformat()} for day in DAYS], LATE, nominal_attributes=["day"])
    assert model.features[0].kind == "nominal"
    assert model.predict_proba_one({"day": DAYS[1]}) == model.predict_proba_one(
        {"day": DAYS[1].isoformat()}
    )


def test_a_date_that_is_a_category_elsewhere_is_still_a_date():
    rows = [{"code": "2024-01-01", "day": None}, {"code": "2024-01-01", "day": "2024-01-01"}]
    model = looped(rows, "ab", nominal_attributes=["code"])
    assert {f.name: f.kind for f in model.features} == {"code": "nominal", "day": "numeric"}


@pytest.mark.parametrize(
    ("serial", "cause"),
    [
        (45347, "spreadsheet's serial"),
        (45347.5, "spreadsheet's serial"),
        ("45347", "spreadsheet's serial"),
        (20240225, "without its dashes"),
        (1_708_857_000_000, "milliseconds"),
    ],
)
def test_a_number_that_is_no_seconds_is_refused_on_a_date_feature(serial, cause):
    model = looped([{"day": day} for day in DAYS], LATE)
    bexa = BEXAClassifier().fit(pd.DataFrame({"day": DAYS}), LATE)
    before = model.to_bytes()
    frame = pd.DataFrame({"day": [None, serial]})
    for call in (
        lambda: model.learn_one({"new": 1, "day": serial}, "new class"),
        lambda: model.learn_many(frame, ["new class"] * 2),
        lambda: model.predict_one({"day": serial}),
        lambda: model.predict_many(frame),
        lambda: bexa.predict_one({"day": serial}),
        lambda: bexa.predict_many(frame),
        lambda: YAILSClassifier().learn_many(pd.DataFrame({"day": [DAYS[0], serial]}), [1, 2]),
    ):
        with pytest.raises(InputError, match=f"'day'.*{cause}"):
            call()
    assert model.to_bytes() == before
    assert model.predict_one({"day": 1_800_000_000}) is True


def test_a_float32_means_its_shortest_decimal():
    numbers = np.tile(np.arange(298, 306), 50) / 10
    labels = numbers >= 30.2
    narrow = numbers.astype(np.float32)
    model = looped([{"a": a, "b": 1.0} for a in narrow], labels)
    assert model.to_bytes() == looped([{"a": a, "b": 1.0} for a in numbers], labels).to_bytes()
    bexa = BEXAClassifier().fit(pd.DataFrame({"a": narrow}), labels)
    for fitted in (model, bexa):
        assert [fitted.predict_one({"a": a, "b": 1.0}) for a in (30.1, 30.2)] == [False, True]


def test_the_quick_way_to_shortest_decimals_agrees_with_printing():
    rng = np.random.default_rng(0)
    for numbers in (
        rng.integers(2**32, size=5000, dtype=np.uint32).view(np.float32),
        (rng.normal(size=20_000) * 10.0 ** rng.integers(-5, 9, 20_000)).astype(np.float32),
        (2.0 ** np.arange(-149, 128)).astype(np.float32),
        np.arange(2**20, 2**20 + 100, 0.125, np.float32),
        np.arange(0, 2**16, 13, np.uint16).view(np.float16),
    ):
        expected = list(map(shortest_decimal, numbers))
        np.testing.assert_array_equal(shortest_decimals(numbers), expected)


@pytest.mark.parametrize("nan", [ODD_NAN, np.float64(ODD_NAN), decimal.Decimal("sNaN")])
def test_any_nan_is_unknown(nan):
    def rows(unknown):
        return [{"a": unknown if row % 5 == 4 else row % 7 / 2, "b": 1.0} for row in range(100)]

    labels = [row % 7 > 3 for row in range(100)]
    batch = YAILSClassifier()
    batch.learn_many(pd.DataFrame(rows(nan)), labels)
    expected = looped(rows(None), labels).to_bytes()
    assert looped(rows(nan), labels).to_bytes() == batch.to_bytes() == expected


@pytest.mark.parametrize("learner", [YAILSClassifier, BEXAClassifier])
def test_a_format_1_model_whose_categories_are_dates_keeps_them(learner):
    """Both files were saved by 0.1.0, which took the texts for categories. Odd days are class 1."""
    suffix = "yails" if learner is YAILSClassifier else "bexa"
    model = learner.load(Path(__file__).parent / "stored" / f"date-texts-1.{suffix}")
    days, labels = [f"2024-02-{day:02}" for day in range(1, 11)], [1, 0] * 5
    if learner is YAILSClassifier:
        model.learn_one({"day": days[0]}, 1)
        model = learner.from_bytes(model.to_bytes())
        assert model.features[0].kind == "nominal"
    assert [model.predict_one({"day": day}) for day in days] == labels
    assert list(model.predict_many(pd.DataFrame({"day": days}))) == labels
